//! LNT's report format 1, which is turned into format 2 by the rules of LNT's own upgrade.

use std::collections::HashMap;

use etalon_support::{Failure, Result};
use serde::Deserialize;
use serde_json::Value;

use super::lnt::{self, Fields};
use super::run::Parsed;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Machine {
    name: Value,
    #[serde(default)]
    info: Fields,
}

#[derive(Deserialize)]
pub(super) struct Run {
    #[serde(rename = "Start Time")]
    start_time: Option<Value>,
    #[serde(rename = "Info", default)]
    info: Fields,
}

/// One metric of one test. Its name is `SUITE.TEST.METRIC`, and a status adds `.status`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Samples {
    name: String,
    #[serde(default)]
    info: Fields,
    data: Vec<Value>,
}

impl Samples {
    /// The test's name, and the metric's name in format 2.
    fn split(&self, suite: &str) -> Option<(&str, String)> {
        let name = self.name.strip_prefix(suite)?.strip_prefix('.')?;
        if let Some(name) = name.strip_suffix(".status") {
            let (test, metric) = name.rsplit_once('.').unwrap_or((name, "test"));
            let metric = if metric == "exec" {
                "execution"
            } else {
                metric
            };
            return Some((test, format!("{metric}_status")));
        }
        let (test, metric) = name.rsplit_once('.')?;
        let metric = match (suite, metric) {
            ("nts", "compile") => "compile_time",
            ("nts", "exec") => "execution_time",
            ("nts" | "compile", "mem") => "mem_bytes",
            ("compile", "size") => "size_bytes",
            ("compile", "sys") => "sys_time",
            ("compile", "user") => "user_time",
            ("compile", "wall") => "wall_time",
            _ => metric,
        };
        Some((test, metric.to_owned()))
    }
}

pub(super) fn read(name: &str, machine: Machine, run: Run, all: Vec<Samples>) -> Result<Parsed> {
    let suite = lnt::text(run.info.get("tag")).ok_or_else(|| {
        Failure::input("its run has no `tag`, which names the suite in LNT's format 1; add it")
    })?;
    let mut places = HashMap::new();
    let mut tests = Vec::new();
    for samples in &all {
        let refuse = |why: &str| Failure::input(format!("the test {:.60?} {why}", samples.name));
        if !samples.info.is_empty() {
            return Err(refuse(
                "has parameters in `Info`, which LNT refuses too; put them in its name",
            ));
        }
        let (test, metric) = samples.split(&suite).ok_or_else(|| {
            refuse(&format!(
                "is not named `{suite:.60}.TEST.METRIC`; rename it"
            ))
        })?;
        let place = *places.entry(test).or_insert_with(|| {
            tests.push(Fields::from([("name".into(), test.into())]));
            tests.len() - 1
        });
        let values = tests[place]
            .entry(metric)
            .or_insert(Value::Array(Vec::new()));
        if let Some(values) = values.as_array_mut() {
            values.extend(samples.data.iter().cloned());
        }
    }
    let tests = tests.into_iter().map(lnt::Test::try_from);
    let tests = tests.collect::<Result<_, _>>().map_err(Failure::input)?;

    let mut machine_fields = machine.info;
    if let Some(model) = machine_fields
        .remove("hw.model")
        .filter(|_| suite == "compile")
    {
        machine_fields.insert("hardware".into(), model);
    }
    machine_fields.insert("name".into(), machine.name);
    let mut run_fields = run.info;
    if let Some(order) = run_fields.remove("run_order") {
        run_fields.insert("llvm_project_revision".into(), order);
    }
    run_fields.extend(run.start_time.map(|time| ("start_time".into(), time)));
    lnt::read(
        name,
        Some(&suite.into()),
        &machine_fields,
        &run_fields,
        tests,
    )
}
