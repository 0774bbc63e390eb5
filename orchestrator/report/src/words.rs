//! Verdicts and intervals in words. Each says how the candidate stands to the baseline.

use std::fmt::Display;

use etalon_model::Event;
use etalon_stats::{Interval, Judgement, Verdict};

use crate::document::Comparison;
use crate::units::digits;

/// An interval whose ends are this many times apart says only that there were too few rounds.
pub(crate) const TOO_WIDE: f64 = 1e4;

pub fn title(event: &Event) -> &str {
    match event.name() {
        "nanoseconds" => "Wall time",
        "cpu-nanoseconds" => "CPU time",
        other => other,
    }
}

pub fn name(verdict: Verdict, event: &Event) -> &'static str {
    match (verdict, event.is_size()) {
        (Verdict::Slower, false) => "slower",
        (Verdict::Faster, false) => "faster",
        (Verdict::Slower, true) => "larger",
        (Verdict::Faster, true) => "smaller",
        (Verdict::Same, _) => "same",
        (Verdict::Unsure, _) => "unsure",
    }
}

/// Both directions get a factor above 1, so that equal changes read as equal.
pub(crate) fn factor(ratio: f64) -> String {
    match ratio.max(ratio.recip()) {
        factor if factor < 1.005 => format!("{factor:.3}x"),
        factor => format!("{}x", digits(factor)),
    }
}

/// A ratio as a signed change, or nothing if there is none.
pub fn percent(ratio: f64) -> String {
    if ratio.is_finite() {
        format!("{:+.1}%", 100.0 * (ratio - 1.0))
    } else {
        String::new()
    }
}

pub fn verdict(judgement: Judgement, event: &Event) -> String {
    let name = name(judgement.verdict, event);
    match (judgement.verdict, judgement.ratio) {
        (Verdict::Slower | Verdict::Faster, None) => format!("{name}, from 0"),
        (Verdict::Slower | Verdict::Faster, Some(0.0)) => format!("{name}, to 0"),
        (Verdict::Slower | Verdict::Faster, Some(ratio)) => format!("{} {name}", factor(ratio)),
        _ => name.into(),
    }
}

/// What to put after `unsure`.
pub(crate) fn wait(row: &Comparison) -> String {
    match (row.more_seconds, row.more_rounds) {
        (Some(seconds @ ..100.0), _) => format!(" (+{seconds} s)"),
        (Some(seconds @ ..5940.0), _) => format!(" (+{} min)", (seconds / 60.0).ceil()),
        (Some(_), _) => " (hours)".into(),
        (None, Some(rounds @ ..1000)) => format!(" (N+{rounds})"),
        _ => String::new(),
    }
}

pub fn interval(judgement: Judgement) -> String {
    let Some(Interval { low, high }) = judgement.estimate().interval else {
        return "too few rounds".into();
    };
    let widest = high.max(low.recip());
    let bound = 100.0 * (widest - 1.0);
    match judgement.verdict {
        Verdict::Slower | Verdict::Faster if low == high => "exact".into(),
        Verdict::Slower if high.is_infinite() => format!("at least {}", factor(low)),
        Verdict::Faster if low == 0.0 => format!("at least {}", factor(high)),
        Verdict::Slower => format!("{} to {}", factor(low), factor(high)),
        Verdict::Faster => format!("{} to {}", factor(high), factor(low)),
        // Rounded up, since it is a bound.
        _ if bound < 10.0 => format!("within ±{:.1}%", (bound * 10.0).ceil() / 10.0),
        _ if bound < 100.0 => format!("within ±{:.0}%", bound.ceil()),
        _ if low == 0.0 || high.is_infinite() => "unbounded".into(),
        _ if high / low >= TOO_WIDE => "too few rounds".into(),
        _ => format!("within {}", factor(widest)),
    }
}

pub(crate) fn no_code(engine: &str) -> String {
    format!(
        "{engine} cannot give the guest's machine code: it interprets, or does not name what it generates"
    )
}

pub(crate) fn left_out(phase: impl Display, names: &[String]) -> Option<String> {
    Some(format!(
        "The geomean of {phase} leaves out {}.",
        list(names)?
    ))
}

/// Names the first few, unless there are none.
pub fn list(names: &[String]) -> Option<String> {
    const NAMED: usize = 10;
    let named = names[..names.len().min(NAMED)].join(", ");
    let more = match names.len() {
        0 => return None,
        1..=NAMED => String::new(),
        count => format!(" and {} more", count - NAMED),
    };
    Some(named + &more)
}

/// Takes off what all these paths share, so that `benchmarks/bz2/benchmark.wasm` reads as `bz2`.
pub(crate) fn shortener(names: &[String]) -> impl Fn(&str) -> String {
    const FILE: &str = "/benchmark.wasm";
    let end = if names.iter().all(|name| name.ends_with(FILE)) {
        FILE.len()
    } else {
        0
    };
    let first = names.first().map_or("", |name| &name[..name.len() - end]);
    let is_shared = |&length: &usize| {
        names.iter().all(|name| {
            name.ends_with(".wasm") && name[..name.len() - end].starts_with(&first[..length])
        })
    };
    let start = first
        .rmatch_indices('/')
        .map(|(at, _)| at + 1)
        .find(is_shared)
        .unwrap_or(0);
    move |name| name[start..name.len() - end].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_only_what_they_all_share() {
        for (names, wanted) in [
            (["b/é/x/benchmark.wasm", "b/é/y/benchmark.wasm"], ["x", "y"]),
            (
                ["b/x/benchmark.wasm", "b/xy.wasm"],
                ["x/benchmark.wasm", "xy.wasm"],
            ),
            (["kernels/a", "kernels/b"], ["kernels/a", "kernels/b"]),
        ] {
            let names = names.map(String::from);
            let short = shortener(&names);
            assert_eq!(names.each_ref().map(|name| short(name)), wanted);
        }
    }
}
