//! Choosing what is measured, and how.

use serde_json::json;

use crate::support::measuring::{distinct, executions, scripted};
use crate::support::{Ran, in_repository};

#[test]
fn callgrind_gives_each_phase_an_exact_count_and_so_a_verdict_in_two_rounds() {
    let words = "run bzip2 --small-workload -e wasmi --engine-flags= --engine-flags= --engine-flags=--fuel=999999999999 -n a -n b -n fuel -m callgrind --format json";
    let report = in_repository(words).exits(0).json();
    assert_eq!(
        (
            distinct(&report["summaries"], "event"),
            distinct(&report["summaries"], "phase").len()
        ),
        (vec!["callgrind-instructions".to_owned()], 3)
    );
    let [same, fuel] = executions(&report["comparisons"], "callgrind-instructions")[..] else {
        panic!("{report}")
    };
    assert!(
        same["verdict"] == "same" && (same["ratio"].as_f64().unwrap() - 1.0).abs() < 0.001,
        "{same}"
    );
    assert_eq!(
        (&fuel["verdict"], &fuel["observations"]),
        (&json!("slower"), &json!(2))
    );

    let sandbox = scripted();
    Ran::of(
        sandbox
            .command("run ok.wasm -e fake.so -m callgrind")
            .env("PATH", "/nowhere"),
    )
    .exits(3)
    .says("valgrind");
    sandbox
        .run("run ok.wasm -e fake.so -m vtune")
        .exits(2)
        .says("VTune is not supported");
}
