//! `run`, `report` and `doctor`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Sandbox, rows};

mod control;
mod denoise;
mod faults;
mod guests;
mod host;
mod reading;
mod runs;
mod sightglass;

/// A sandbox that holds the scripted engine as `fake.so`, and `ok.wasm` for it to ignore.
pub(crate) fn scripted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("scripted.c", include_str!("../../engine/scripted.c"));
    sandbox.shell("cc -O1 -shared -fPIC -pthread scripted.c -o fake.so");
    sandbox.write("ok.wasm", b"\0asm\x01\0\0\0");
    sandbox.write("ok.stdout.expected", "ok\n");
    sandbox
}

/// The summaries or comparisons of one event in the execution phase.
fn executions<'a>(array: &'a Value, event: &str) -> Vec<&'a Value> {
    rows(array, &[("phase", "execution"), ("event", event)])
}

/// The records of a run file that have this type.
fn records(path: &Path, kind: &str) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    let all = text
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|record| record["type"] == kind).collect()
}

/// The scripted engine's log: the process id, CPU count and CPU of each execution.
fn logged(sandbox: &Sandbox) -> Vec<Vec<usize>> {
    let text = fs::read_to_string(sandbox.path("log")).unwrap_or_default();
    text.lines()
        .map(|line| {
            line.split(' ')
                .map(|field| field.parse().unwrap())
                .collect()
        })
        .collect()
}
