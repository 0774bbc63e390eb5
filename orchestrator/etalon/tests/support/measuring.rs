//! The scripted engine, and reading what a run of it leaves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Sandbox, rows};

/// A sandbox that holds the scripted engine as `fake.so`, and `ok.wasm` for it to ignore.
pub(crate) fn scripted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("scripted.c", include_str!("../engine/scripted.c"));
    sandbox.shell("cc -O1 -shared -fPIC -pthread scripted.c -o fake.so");
    sandbox.write("ok.wasm", b"\0asm\x01\0\0\0");
    sandbox.write("ok.stdout.expected", "ok\n");
    sandbox
}

/// The summaries or comparisons of one event in the execution phase.
pub(crate) fn executions<'a>(array: &'a Value, event: &str) -> Vec<&'a Value> {
    rows(array, &[("phase", "execution"), ("event", event)])
}

/// The records of a run file that have this type.
pub(crate) fn records(path: &Path, kind: &str) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    let all = text
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|record| record["type"] == kind).collect()
}

/// The command line in each run file of the data folder.
pub(crate) fn recorded_commands(sandbox: &Sandbox) -> Vec<String> {
    let files = fs::read_dir(sandbox.data().join("runs")).unwrap();
    let headers = files.flat_map(|file| records(&file.unwrap().path(), "header"));
    headers
        .map(|header| header["command"].as_str().unwrap().into())
        .collect()
}

/// The scripted engine's log: the process id, CPU count and CPU of each execution.
pub(crate) fn logged(sandbox: &Sandbox) -> Vec<Vec<usize>> {
    let text = fs::read_to_string(sandbox.path("log")).unwrap_or_default();
    text.lines()
        .map(|line| {
            line.split(' ')
                .map(|field| field.parse().unwrap())
                .collect()
        })
        .collect()
}

pub(crate) fn distinct(array: &Value, field: &str) -> Vec<String> {
    let all = rows(array, &[])
        .into_iter()
        .map(|row| row[field].as_str().unwrap().to_owned());
    all.into_iter()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Rewrites each record of a run file, and drops those that become null.
pub(crate) fn edit_records(path: &Path, mut edit: impl FnMut(&mut Value)) {
    let mut text = String::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let mut record = serde_json::from_str(line).unwrap();
        edit(&mut record);
        if !record.is_null() {
            text += &format!("{record}\n");
        }
    }
    fs::write(path, text).unwrap();
}

/// Gives every iteration in a run file a count of this event, by its round and its engine's place.
pub(crate) fn plant(path: &Path, event: &str, count: impl Fn(u64, u64) -> u64) {
    let mut rounds = 0..;
    edit_records(path, |record| {
        let Some(trials) = record.get_mut("trials").and_then(Value::as_array_mut) else {
            return;
        };
        let round = rounds.next().unwrap();
        for (engine, trial) in (0..).zip(trials) {
            for events in trial["samples"].as_object_mut().unwrap().values_mut() {
                let iterations = events["nanoseconds"].as_array().unwrap().len();
                events[event] = vec![count(round, engine); iterations].into();
            }
        }
    });
}
