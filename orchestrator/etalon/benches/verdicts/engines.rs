//! What each adapter, and the wrapper of an ordinary program, adds to a measured region.

use std::collections::BTreeSet;

use crate::support::{Usage, etalon, report};

const EMPTY: &str = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func))
    (memory (export "memory") 1) (func (export "_start") (call 0) (call 1)))"#;

const ORDINARY: &str = r#"(module (memory (export "memory") 1) (func (export "_start")))"#;

pub(crate) fn empty_regions() {
    for name in engine_names() {
        let median = microseconds(&name, EMPTY);
        report(
            &format!("an empty region on {name}"),
            median,
            "µs",
            Some(1.0),
        );
    }
}

/// An empty `_start` that is given markers, against markers with nothing between them.
pub(crate) fn wrapper() {
    for name in engine_names() {
        let added = microseconds(&name, ORDINARY) - microseconds(&name, EMPTY);
        report(
            &format!("what the wrapper adds on {name}"),
            added,
            "µs",
            Some(1.0),
        );
    }
}

/// Those of `ENGINES`, or else all.
fn engine_names() -> BTreeSet<String> {
    if let Ok(names) = std::env::var("ENGINES") {
        return names.split_whitespace().map(String::from).collect();
    }
    let list = Usage::of(&mut etalon("list --format json")).json();
    let releases = list["engines"].as_array().unwrap().iter();
    releases
        .map(|engine| engine["name"].as_str().unwrap().into())
        .collect()
}

fn microseconds(engine: &str, text: &str) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("empty.wat");
    std::fs::write(&module, text).unwrap();
    let words = format!(
        "run -e {engine} --phase execution --processes 15 --event nanoseconds --format json"
    );
    let run = Usage::of(
        etalon(&words)
            .arg(&module)
            .env("ETALON_DATA_DIR", folder.path()),
    )
    .json();
    run["summaries"][0]["median"].as_f64().unwrap() / 1e3
}
