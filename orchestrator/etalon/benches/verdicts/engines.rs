//! What each adapter adds to a measured region.

use std::collections::BTreeSet;

use crate::support::{Usage, etalon, report};

const EMPTY: &str = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func))
    (memory (export "memory") 1) (func (export "_start") (call 0) (call 1)))"#;

pub(crate) fn empty_regions() {
    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("empty.wasm");
    std::fs::write(&module, wat::parse_str(EMPTY).unwrap()).unwrap();
    let list = Usage::of(&mut etalon("list --format json")).json();
    let releases = list["engines"].as_array().unwrap().iter();
    let names: BTreeSet<_> = releases
        .map(|engine| engine["name"].as_str().unwrap())
        .collect();
    for name in names {
        let words = format!(
            "run -e {name} --phase execution --processes 15 --event nanoseconds --format json"
        );
        let run = Usage::of(
            etalon(&words)
                .arg(&module)
                .env("ETALON_DATA_DIR", folder.path()),
        )
        .json();
        let median = run["summaries"][0]["median"].as_f64().unwrap();
        report(
            &format!("an empty region on {name}"),
            median / 1e3,
            "µs",
            Some(1.0),
        );
    }
}
