//! What `hyperfine --export-json` writes. Each of its results is a benchmark.

use std::collections::{BTreeMap, HashMap, HashSet};

use etalon_model::{Event, Phase};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::run::{Measurement, Parsed, Run};

/// Times are in seconds.
#[derive(Deserialize)]
pub(super) struct Outcome {
    command: String,
    #[serde(default)]
    parameters: Option<BTreeMap<String, Value>>,
    mean: f64,
    times: Option<Vec<f64>>,
    user: Option<f64>,
    system: Option<f64>,
    /// `None` for a process that a signal ended.
    #[serde(default)]
    exit_codes: Vec<Option<f64>>,
}

impl Outcome {
    fn parameters(&self) -> impl Iterator<Item = (&str, String)> {
        self.parameters.iter().flatten().map(|(name, value)| {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), String::from);
            (name.as_str(), text)
        })
    }
}

/// Whether the value stands in the command, other than as a part of a longer word or number.
fn shows(command: &str, value: &str) -> bool {
    let joins = |left: &str, right: &str| {
        let pair = left.chars().next_back().zip(right.chars().next());
        pair.is_some_and(|(a, b)| {
            (a.is_alphabetic() && b.is_alphabetic()) || (a.is_numeric() && b.is_numeric())
        })
    };
    !value.is_empty()
        && command.match_indices(value).any(|(at, _)| {
            !joins(&command[..at], value) && !joins(value, &command[at + value.len()..])
        })
}

/// A distinct name for each result: its command, with the parameters that the command does not
/// tell, as in `make (mode = debug)`. Results that are still alike, as when only `--prepare`
/// differs, are numbered from the second on.
fn names(results: &[Outcome]) -> Vec<String> {
    let mut values = HashMap::<(&str, &str), HashSet<String>>::new();
    for result in results {
        for (name, value) in result.parameters() {
            values
                .entry((&result.command, name))
                .or_default()
                .insert(value);
        }
    }
    let mut counts = HashMap::<String, usize>::new();
    let mut names = Vec::new();
    for result in results {
        let command = result.command.as_str();
        let unshown = result
            .parameters()
            .filter(|(name, value)| !shows(command, value) || values[&(command, *name)].len() > 1)
            .map(|(name, value)| format!("{name} = {value}"))
            .join(", ");
        let mut name = command.to_owned();
        if !unshown.is_empty() {
            name = format!("{name} ({})", unshown);
        }
        while let Some(count) = counts.get_mut(&name) {
            *count += 1;
            name = format!("{name} #{count}");
        }
        counts.insert(name.clone(), 1);
        names.push(name);
    }
    names
}

pub(super) fn read(name: &str, results: Vec<Outcome>) -> Parsed {
    let mut measurements = Vec::new();
    let mut warnings = Vec::new();
    for (benchmark, result) in names(&results).into_iter().zip(results) {
        if result.exit_codes.iter().any(|code| *code != Some(0.0)) {
            warnings.push(format!("{name}: {benchmark:?} failed, and is left out"));
            continue;
        }
        let cpu = result
            .user
            .zip(result.system)
            .map(|(user, system)| user + system);
        for (event, seconds) in [
            (
                Event::NANOSECONDS,
                result.times.unwrap_or(vec![result.mean]),
            ),
            (Event::CPU_NANOSECONDS, cpu.into_iter().collect()),
        ] {
            let values = seconds.iter().map(|seconds| seconds * 1e9).collect();
            let measurement = Measurement::new(&benchmark, Phase::Execution, event, values);
            measurements.push(measurement);
        }
    }
    Parsed {
        format: "hyperfine",
        origin: None,
        runs: vec![Run {
            engine: "hyperfine".into(),
            measurements,
            ..Run::default()
        }],
        warnings,
    }
}
