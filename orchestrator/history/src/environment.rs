//! What a run was measured on and with, and where that changes along a series.

use etalon_model::Event;

use crate::{Cause, SeriesKind, record};

/// A value that was met this few points ago is no news, as when two hosts take turns.
const MEMORY: usize = 5;

record! {
    /// What a file does not say is `None`, and differs from nothing.
    #[derive(Clone, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Environment {
        pub(crate) processor: Option<String>,
        /// The host's kernel and CPU count.
        pub(crate) system: Option<String>,
        /// The image that built the engine.
        pub(crate) image: Option<String>,
        pub(crate) method: Option<String>,
        pub(crate) reference: Option<String>,
    }
}

/// A place where the environment changes.
pub(crate) struct Boundary<'a> {
    /// The first point with the new value.
    pub(crate) index: usize,
    pub(crate) cause: Cause,
    pub(crate) old: &'a str,
    pub(crate) new: &'a str,
    /// Whether the new value is not one that was met just before.
    pub(crate) is_news: bool,
}

impl Environment {
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let mut pairs = self.parts().into_iter().zip(other.parts());
        pairs.any(|((_, ours), (_, theirs))| ours.zip(theirs).is_some_and(|(a, b)| a != b))
    }

    fn parts(&self) -> [(Cause, Option<&str>); 5] {
        [
            (Cause::Host, self.processor.as_deref()),
            (Cause::Host, self.system.as_deref()),
            (Cause::Image, self.image.as_deref()),
            (Cause::Method, self.method.as_deref()),
            (Cause::Reference, self.reference.as_deref()),
        ]
    }
}

/// `all` has the environment of each point of a series.
pub(crate) fn boundaries<'a>(all: &[&'a Environment]) -> Vec<Boundary<'a>> {
    let mut found = Vec::new();
    for index in (1..all.len()).filter(|&index| !std::ptr::eq(all[index - 1], all[index])) {
        let recent = &all[index.saturating_sub(MEMORY)..index];
        for (part, (cause, new)) in all[index].parts().into_iter().enumerate() {
            let mut earlier = recent.iter().filter_map(|other| other.parts()[part].1);
            if let Some((old, new)) = earlier.clone().next_back().zip(new)
                && old != new
            {
                found.push(Boundary {
                    index,
                    cause,
                    old,
                    new,
                    is_news: earlier.all(|value| value != new),
                });
            }
        }
    }
    found
}

impl Cause {
    /// Whether it can move such a series by itself.
    pub(crate) fn affects(self, kind: SeriesKind, event: &Event) -> bool {
        match self {
            Self::Host => kind != SeriesKind::Ratio && !event.is_exact(),
            Self::Image | Self::Method => true,
            // Ratios to different references are chained.
            Self::Reference => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_that_take_turns_are_news_once_and_an_unknown_one_is_no_boundary() {
        let hosts = [
            None,
            Some("a"),
            Some("b"),
            Some("a"),
            None,
            Some("b"),
            Some("c"),
        ];
        let all = hosts.map(|system| Environment {
            system: system.map(String::from),
            ..Environment::default()
        });
        let found = boundaries(&all.each_ref());
        let found: Vec<_> = (found.iter().map(|it| (it.index, it.new, it.is_news))).collect();
        assert_eq!(
            found,
            [
                (2, "b", true),
                (3, "a", false),
                (5, "b", false),
                (6, "c", true)
            ]
        );
    }
}
