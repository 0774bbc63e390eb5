//! LNT's report format 2, which is also how its server gives out a run.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::{Event, Phase};
use etalon_support::{Failure, Result};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::run::{Failed, Measurement, Parsed, Run};
use crate::environment::Environment;

pub(super) type Fields = BTreeMap<String, Value>;

/// The fields that may hold a run's order, the likeliest first. Any other `*_revision` comes last.
const ORDERS: [&str; 6] = [
    "llvm_project_revision",
    "revision",
    "commit",
    "run_order",
    "order",
    "inferred_run_order",
];

/// Each test is converted as it is parsed, since its fields take many times the memory.
#[derive(Deserialize)]
#[serde(try_from = "Fields")]
pub(super) struct Test {
    measurements: Vec<Measurement>,
    /// The metrics of a custom suite whose values are not numbers, such as those of type `Hash`.
    text_metrics: Vec<Event>,
    has_failed: bool,
    /// There is none for a test that was expected to fail.
    failure: Option<Failed>,
}

/// These metrics of LNT's own suites are numbers, as are those that [`translate`] renames.
const NUMBERS: [&str; 3] = ["mem_bytes", "score", "size_bytes"];

/// Our name for a metric of LNT's own suites, and the factor to our unit.
fn translate(metric: &str) -> (Phase, Event, f64) {
    match metric {
        "compile_time" => (Phase::Compilation, Event::NANOSECONDS, 1e9),
        "code_size" => (Phase::Compilation, Event::CODE_BYTES, 1.0),
        "execution_time" => (Phase::Execution, Event::NANOSECONDS, 1e9),
        "wall_time" => (Phase::Execution, Event::named("wall-nanoseconds"), 1e9),
        "user_time" => (Phase::Execution, Event::named("user-nanoseconds"), 1e9),
        "sys_time" => (Phase::Execution, Event::named("system-nanoseconds"), 1e9),
        other => (Phase::Execution, Event::named(other), 1.0),
    }
}

fn listed(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl TryFrom<Fields> for Test {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        let name = fields.get("name").and_then(Value::as_str);
        let name = name.ok_or("a test has no `name`")?;
        let is_pass = |code: &Value| {
            text(Some(code))
                .is_none_or(|code| code.parse() == Ok(0.0) || code.eq_ignore_ascii_case("pass"))
        };
        let fails = |(key, value): &(&String, &Value)| {
            key.ends_with("_status") && *key != "hash_status" && !listed(value).iter().all(is_pass)
        };
        let failed: Vec<_> = fields.iter().filter(fails).map(|(key, _)| key).collect();
        // LNT's status 2 is XFAIL.
        let is_expected = |code: &Value| {
            text(Some(code))
                .is_some_and(|code| code.parse() == Ok(2.0) || code.eq_ignore_ascii_case("xfail"))
        };
        let failure = failed
            .iter()
            .find(|key| !listed(&fields[**key]).iter().all(is_expected))
            .map(|key| Failed::error(name, format!("its {key} is {}", fields[*key])));
        let mut measurements = Vec::new();
        let mut text_metrics = Vec::new();
        for (metric, value) in &fields {
            // A `hash` is of what the compiler made, and so is no benchmark's digest.
            if ["name", "hash", "profile", "id"].contains(&&**metric)
                || metric.ends_with("_status")
                || metric.ends_with("_id")
            {
                continue;
            }
            let (phase, event, factor) = translate(metric);
            let number = |value: &Value| match value {
                Value::String(text) => text.parse().ok(),
                value => value.as_f64(),
            };
            let values = listed(value).iter().filter(|value| !value.is_null());
            // A hash such as `12e45678` parses as a number, though not as a finite one.
            let is_text =
                |value: &Value| value.is_string() && !number(value).is_some_and(f64::is_finite);
            let is_custom = event.name() == metric && !NUMBERS.contains(&&**metric);
            if is_custom && values.clone().any(is_text) {
                text_metrics.push(event);
                continue;
            }
            let values: Option<Vec<f64>> =
                values.map(|value| Some(number(value)? * factor)).collect();
            let values = values.ok_or_else(|| format!("{metric:?} of {name:?} is not a number"))?;
            if failed
                .iter()
                .all(|key| phase == Phase::Compilation && *key == "execution_status")
            {
                measurements.push(Measurement {
                    higher_is_better: metric == "score",
                    ..Measurement::new(name, phase, event, values)
                });
            }
        }
        Ok(Self {
            measurements,
            text_metrics,
            has_failed: !failed.is_empty(),
            failure,
        })
    }
}

pub(super) fn text(value: Option<&Value>) -> Option<String> {
    match value? {
        Value::String(text) => Some(text.trim().to_owned()),
        // Tools that keep every number as a float write revision 1207 as `1207.0`.
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        _ => None,
    }
}

/// A custom suite may order its runs by several fields, which `order_by` lists.
fn revision(run: &Fields) -> Result<Option<String>> {
    if let Some(keys) = text(run.get("order_by")) {
        let value = |key: &str| {
            text(run.get(key.trim())).ok_or_else(|| {
                Failure::input(format!(
                    "its run is ordered by {key:.60?}, which it lacks; add that"
                ))
            })
        };
        let values: Vec<_> = keys.split(',').map(value).collect::<Result<_>>()?;
        return Ok(Some(values.join("-")));
    }
    let others = run
        .keys()
        .map(String::as_str)
        .filter(|key| key.ends_with("_revision"));
    Ok(ORDERS
        .into_iter()
        .chain(others)
        .find_map(|key| text(run.get(key))))
}

pub(super) fn read(
    name: &str,
    schema: Option<&Value>,
    machine: &Fields,
    run: &Fields,
    mut tests: Vec<Test>,
) -> Result<Parsed> {
    let started = text(run.get("start_time")).map(|time| time.parse());
    let mut warnings = Vec::new();
    let failed = tests.iter().filter(|test| test.has_failed).count();
    if failed > 0 {
        warnings.push(format!(
            "{name}: {failed} of its tests failed, and what failed is left out"
        ));
    }
    // One test's hash may happen to be all digits, so a metric is text if any test's value is.
    let text_metrics: BTreeSet<_> = tests
        .iter()
        .flat_map(|test| test.text_metrics.clone())
        .collect();
    if !text_metrics.is_empty() {
        let names = text_metrics.iter().join(", ");
        warnings.push(format!(
            "{name}: these metrics hold text, and are left out: {names:.200}"
        ));
    }
    let failures = tests.iter_mut().filter_map(|test| test.failure.take());
    let failures = failures.collect();
    let measurements = tests.into_iter().flat_map(|test| test.measurements);
    Ok(Parsed {
        format: "lnt",
        origin: None,
        warnings,
        runs: vec![Run {
            machine: text(machine.get("name")).unwrap_or_default(),
            processor: text(machine.get("hardware")).unwrap_or_default(),
            engine: text(schema).unwrap_or_else(|| "nts".into()),
            revision: revision(run)?.unwrap_or_default(),
            started: started.transpose().map_err(Failure::input)?,
            measurements: measurements
                .filter(|measurement| !text_metrics.contains(&measurement.event))
                .collect(),
            failures,
            environment: Environment {
                system: text(machine.get("os")),
                ..Environment::default()
            },
            ..Run::default()
        }],
    })
}
