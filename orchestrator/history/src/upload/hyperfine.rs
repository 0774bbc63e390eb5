//! What `hyperfine --export-json` writes. Each of its results is a benchmark.

use std::collections::{BTreeMap, HashMap, HashSet};

use etalon_model::{Event, Phase};
use etalon_support::{Failure, Result};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::lnt::text;
use super::run::{Failed, Measurement, Parsed, Run};

/// The metrics of schema 2: hyperfine's name and unit, ours, and the factor between the units.
const METRICS: [(&str, Option<&str>, &str, f64); 8] = [
    ("time_wall_clock", Some("second"), "nanoseconds", 1e9),
    ("time_cpu", Some("second"), "cpu-nanoseconds", 1e9),
    (
        "memory_peak_resident",
        Some("byte"),
        "peak-memory-bytes",
        1.0,
    ),
    ("cpu_cycles", None, "cpu-cycles", 1.0),
    ("instructions", None, "instructions-retired", 1.0),
    ("cache_references", None, "cache-accesses", 1.0),
    ("cache_misses", None, "cache-misses", 1.0),
    ("branch_misses", None, "branch-misses", 1.0),
];

/// Schema 1 has the fields from `mean` on, in seconds. Schema 2 has `name` and `measurements`.
#[derive(Deserialize)]
pub(super) struct Outcome {
    command: String,
    name: Option<String>,
    #[serde(default)]
    parameters: Option<BTreeMap<String, Value>>,
    measurements: Option<Vec<Execution>>,
    mean: Option<f64>,
    times: Option<Vec<f64>>,
    user: Option<f64>,
    system: Option<f64>,
    /// `None` for a process that a signal ended.
    #[serde(default)]
    exit_codes: Vec<Option<f64>>,
}

/// Each run is converted as it is parsed, since its fields take many times the memory.
#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
struct Execution {
    /// They are in our units, and in the order of [`METRICS`].
    values: [Option<f64>; METRICS.len()],
    has_failed: bool,
}

impl TryFrom<BTreeMap<String, Value>> for Execution {
    type Error = String;

    fn try_from(fields: BTreeMap<String, Value>) -> Result<Self, String> {
        let mut values = [None; METRICS.len()];
        for (slot, (metric, unit, _, factor)) in values.iter_mut().zip(METRICS) {
            let Some(quantity) = fields.get(metric).filter(|quantity| !quantity.is_null()) else {
                continue;
            };
            let value = quantity["value"]
                .as_f64()
                .filter(|_| quantity["unit"].as_str() == unit);
            let unit = unit.unwrap_or("count");
            *slot = Some(
                factor * value.ok_or_else(|| format!("`{metric}` is not a number of {unit}s"))?,
            );
        }
        let has_failed = fields
            .get("exit_code")
            .is_some_and(|code| code.as_f64() != Some(0.0));
        Ok(Self { values, has_failed })
    }
}

impl Outcome {
    /// Schema 1 writes a command's given name in its place.
    fn command(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.command)
    }

    fn has_failed(&self) -> bool {
        self.exit_codes.iter().any(|code| *code != Some(0.0))
            || self.measurements.iter().flatten().any(|run| run.has_failed)
    }

    /// Gives `None` if it has no timing in either schema.
    fn into_values(self) -> Option<Vec<(Event, Vec<f64>)>> {
        if let Some(runs) = self.measurements {
            let metric = |(index, (_, _, event, _)): (usize, (_, _, &str, _))| {
                let values = runs.iter().filter_map(|run| run.values[index]);
                (Event::named(event), values.collect())
            };
            return Some(METRICS.into_iter().enumerate().map(metric).collect());
        }
        let wall = self.times.or(self.mean.map(|mean| vec![mean]))?;
        let cpu = self
            .user
            .zip(self.system)
            .map(|(user, system)| user + system);
        let nanoseconds = |seconds: &[f64]| seconds.iter().map(|seconds| seconds * 1e9).collect();
        Some(vec![
            (Event::NANOSECONDS, nanoseconds(&wall)),
            (Event::CPU_NANOSECONDS, nanoseconds(cpu.as_slice())),
        ])
    }

    fn parameters(&self) -> impl Iterator<Item = (&str, String)> {
        self.parameters.iter().flatten().map(|(name, value)| {
            let value = value.get("value").unwrap_or(value);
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
                .entry((result.command(), name))
                .or_default()
                .insert(value);
        }
    }
    let mut counts = HashMap::<String, usize>::new();
    let mut names = Vec::new();
    for result in results {
        let command = result.command();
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

pub(super) fn read(
    name: &str,
    schema_version: Option<&Value>,
    metadata: Option<&Value>,
    results: Vec<Outcome>,
) -> Result<Parsed> {
    if let Some(version) = text(schema_version).filter(|version| !["1", "2"].contains(&&**version))
    {
        return Err(Failure::input(format!(
            "its `schema_version` is {version:.20?}, and only hyperfine's schemas 1 and 2 are read; upgrade Etalon"
        )));
    }
    let started = text(metadata.and_then(|metadata| metadata.get("start_time")));
    let started = started.map(|time| time.parse()).transpose();
    let mut measurements = Vec::new();
    let mut failures = Vec::new();
    let mut warnings = Vec::new();
    for (benchmark, result) in names(&results).into_iter().zip(results) {
        if result.has_failed() {
            warnings.push(format!("{name}: {benchmark:?} failed, and is left out"));
            let message = "its command did not exit with 0".into();
            failures.push(Failed::error(&benchmark, message));
            continue;
        }
        let all = result.into_values().ok_or_else(|| {
            Failure::input(format!(
                "{benchmark:.60?} has no `measurements`, `times` or `mean`; export it again"
            ))
        })?;
        for (event, values) in all {
            measurements.push(Measurement::new(
                &benchmark,
                Phase::Execution,
                event,
                values,
            ));
        }
    }
    Ok(Parsed {
        format: "hyperfine",
        origin: None,
        runs: vec![Run {
            engine: "hyperfine".into(),
            started: started.map_err(Failure::input)?,
            measurements,
            failures,
            ..Run::default()
        }],
        warnings,
    })
}
