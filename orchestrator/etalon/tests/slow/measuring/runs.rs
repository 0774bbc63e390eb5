//! Runs in which nothing goes wrong.

use crate::support::catalogue::{ONCE, column};
use crate::support::measuring::executions;
use crate::support::{Sandbox, in_repository, repository, rows};

#[test]
fn the_default_suite_gives_its_expected_output_on_both_real_engines() {
    for workload in ["", "--small-workload"] {
        let words = format!(
            "run -e wasmtime -e wasmi --processes 1 --iterations-per-process 1 --format json {workload}"
        );
        let report = in_repository(&words)
            .exits(0)
            .never_says("no checksums")
            .never_says("no expected output")
            .json();
        let compared = executions(&report["comparisons"], "nanoseconds");
        assert!(
            compared.len() >= 5 && compared.iter().all(|row| row["verdict"] == "unsure"),
            "{compared:?}"
        );
        let sizes = |engine| {
            rows(
                &report["summaries"],
                &[("engine", engine), ("event", "code-bytes")],
            )
            .len()
        };
        assert_eq!((sizes("wasmtime"), sizes("wasmi")), (compared.len(), 0));
    }
}

#[test]
fn a_runtimes_own_command_gives_the_expected_output_and_skips_what_it_lacks() {
    let command = format!(
        "cmd:{}/target/wasmer/bin/wasmer run --disable-cache --volume . {{wasm}}",
        repository().display()
    );
    let words = format!("run bzip2 wasm3-tail-call serde-json-component -e '{command}' {ONCE}");
    let sandbox = Sandbox::with_image();
    let report = sandbox
        .run(&words)
        .exits(0)
        .never_says("no expected output")
        .json();
    assert_eq!(
        column(&report["skipped"], "benchmark"),
        ["wasm3-tail-call", "serde-json-component"]
    );
    assert_eq!(column(&report["summaries"], "phase")[0], "process");
}
