//! The text of one commit's note.
//!
//! Every line has GHC's five fields and a number in the last, so that GHC's tools read these notes too.

use std::collections::HashMap;

use etalon_model::{Conditions, Digest, EngineIdentity, Event, Phase};
use etalon_support::one_line;
use serde::Serialize;

/// The metric that gives a benchmark's digest, for the lines that follow it.
const DIGEST: &str = "benchmark/digest";
/// The way of an engine that has no flags.
const NO_FLAGS: &str = "default";

/// Identifies a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Key<T = String> {
    pub env: T,
    pub benchmark: T,
    pub way: T,
    pub metric: T,
}

impl Key {
    /// The way is the engine's flags, and then any unusual conditions after a `/`. What would end a
    /// field or a line becomes a space.
    pub(crate) fn new(
        env: &str,
        benchmark: &str,
        engine: &EngineIdentity,
        conditions: &Conditions,
        phase: Phase,
        event: &Event,
    ) -> Self {
        let field = |text: &str| one_line(text).trim().to_owned();
        let mut way = field(engine.flags.as_deref().unwrap_or(NO_FLAGS));
        // The size of the code is the same however it was measured.
        if *conditions != Conditions::USUAL && *event != Event::CODE_BYTES {
            way = format!("{way}/{conditions}");
        }
        Self {
            env: field(env),
            benchmark: field(benchmark),
            way,
            metric: field(&format!("{phase}/{event}")),
        }
    }

    /// The last part of the metric.
    pub(crate) fn event(&self) -> Event {
        self.borrowed().event()
    }

    pub(crate) fn borrowed(&self) -> Key<&str> {
        Key {
            env: &self.env,
            benchmark: &self.benchmark,
            way: &self.way,
            metric: &self.metric,
        }
    }

    pub(crate) fn parts(&self) -> [&str; 4] {
        [&self.env, &self.benchmark, &self.way, &self.metric]
    }

    pub(crate) fn line(&self, value: f64) -> String {
        format!("{}\t{value}\n", self.parts().join("\t"))
    }

    /// The digest's first 48 bits, which a reader of floating-point numbers keeps whole.
    pub(crate) fn digest_line(&self, digest: Digest) -> String {
        let number = u64::from_str_radix(&digest.to_string()[..12], 16).unwrap_or_default();
        format!("{}\t{DIGEST}\t{number}\n", self.parts()[..3].join("\t"))
    }
}

impl Key<&str> {
    pub(crate) fn event(self) -> Event {
        Event::named(self.metric.rsplit('/').next().unwrap_or_default())
    }

    pub(crate) fn owned(self) -> Key {
        Key {
            env: self.env.into(),
            benchmark: self.benchmark.into(),
            way: self.way.into(),
            metric: self.metric.into(),
        }
    }
}

pub(crate) struct Line<'a> {
    pub(crate) key: Key<&'a str>,
    pub(crate) value: f64,
    /// GHC's tools write no digest.
    pub(crate) digest: Option<u64>,
}

/// Parses each line, and gives the text of any that is no metric.
pub(crate) fn lines(note: &str) -> impl Iterator<Item = Result<Line<'_>, &str>> {
    let mut digests = HashMap::new();
    let texts = note.trim_start_matches('\u{feff}').split(['\n', '\r']);
    texts
        .filter(|text| !text.trim().is_empty())
        .filter_map(move |text| {
            let Some((key, value)) = fields(text) else {
                return Some(Err(text));
            };
            let owner = (key.env, key.benchmark, key.way);
            if key.metric == DIGEST {
                digests.insert(owner, value as u64);
                return None;
            }
            let digest = digests.get(&owner).copied();
            Some(Ok(Line { key, value, digest }))
        })
}

fn fields(text: &str) -> Option<(Key<&str>, f64)> {
    let mut fields = text.trim_matches('\t').split('\t');
    let key = Key {
        env: fields.next()?,
        benchmark: fields.next()?,
        way: fields.next()?,
        metric: fields.next()?,
    };
    let value: f64 = fields.next()?.trim().parse().ok()?;
    (value.is_finite() && fields.next().is_none()).then_some((key, value))
}
