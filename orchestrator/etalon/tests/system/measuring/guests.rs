//! Guests that misbehave, on a real engine. The slow tier runs these again on Wasmtime.

use crate::ENGINE;
use crate::support::guests::{END, START, guest};
use crate::support::measuring::executions;
use crate::support::{Sandbox, real_engine, rows};

/// The tier's engine and WAMR, so that a fault is seen to be named for each.
fn two_engines() -> String {
    let [first, second] = [ENGINE, "wamr"].map(real_engine);
    format!("-e {first} -n first -e {second} -n second")
}

#[test]
fn each_misbehaving_guest_is_named_and_gives_no_sample_while_the_others_run() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            "silent",
            String::new(),
            "markers",
            "never called `bench.start`",
        ),
        (
            "unended",
            START.into(),
            "markers",
            "never called `bench.end`",
        ),
        (
            "repeats",
            [START, END, START, END].concat(),
            "markers",
            "more than once",
        ),
        (
            "reorders",
            [END, START].concat(),
            "markers",
            "`bench.end` before `bench.start`",
        ),
        (
            "traps",
            format!("{START} (call $print (i32.const 2)) unreachable"),
            "error",
            "standard error:\n    hello",
        ),
        (
            "exits",
            format!("{START} {END} (call $exit (i32.const 7))"),
            "error",
            "status 7",
        ),
        (
            "wrong",
            format!("{START} (call $print (i32.const 1)) {END}"),
            "wrong-output",
            "- goodbye\n    + hello",
        ),
    ];
    cases
        .iter()
        .for_each(|(name, body, ..)| guest(&sandbox, name, body));
    guest(
        &sandbox,
        "good",
        &format!("{START} {END} (call $exit (i32.const 0))"),
    );
    sandbox.write("wrong.stdout.expected", "goodbye\n");
    sandbox.write(
        "all.suite",
        cases
            .iter()
            .map(|case| format!("{}.wasm\n", case.0))
            .collect::<String>(),
    );

    let words = format!(
        "run all.suite good.wasm {} --processes 2 --format json",
        two_engines()
    );
    let report = sandbox.run_without_docker(&words).exits(1).json();
    for (name, _, kind, text) in cases {
        for engine in ["first", "second"] {
            let failures = rows(
                &report["failures"],
                &[("benchmark", name), ("engine", engine), ("kind", kind)],
            );
            assert_eq!(failures.len(), 1, "{name}: {}", report["failures"]);
            let message = failures[0]["message"].as_str().unwrap();
            assert!(
                message.starts_with("execution: ") && message.contains(text),
                "{message}"
            );
        }
        assert!(rows(&report["summaries"], &[("benchmark", name)]).is_empty());
    }
    assert_eq!(
        executions(&report["comparisons"], "nanoseconds")[0]["observations"],
        2
    );
}

#[test]
fn a_guest_that_never_ends_or_never_stops_printing_is_stopped() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "spins", &format!("{START} (loop (br 0))"));
    sandbox
        .run(&format!("run spins.wasm {} --timeout 3", two_engines()))
        .exits(1)
        .says("spins on second: execution: it did not end within 3 s");
    guest(
        &sandbox,
        "floods",
        "(i32.store (i32.const 4) (i32.const 1000000)) (loop (call $print (i32.const 1)) (br 0))",
    );
    sandbox
        .run(&format!("run floods.wasm -e {}", real_engine(ENGINE)))
        .exits(1)
        .says("over the limit of 256 MiB");
}

#[test]
fn an_empty_region_gets_a_warning_and_a_file_that_is_no_module_a_failure() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "empty", &[START, END].concat());
    sandbox.write("text.wasm", "not a module");
    let words = format!(
        "run empty.wasm text.wasm -e {} --processes 5 --format json",
        real_engine(ENGINE)
    );
    let report = sandbox
        .run(&words)
        .exits(1)
        .says("compilation: ")
        .says("not a WebAssembly binary")
        .json();
    assert_eq!(
        rows(&report["warnings"], &[("kind", "too-short")]).len(),
        1,
        "{}",
        report["warnings"]
    );
}

#[test]
fn output_is_checked_against_a_hash_in_the_recipe() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    let hash = sandbox.shell("echo hi | sha256sum | cut -c-64");
    sandbox.shell(&format!(
        "echo 'stdout_sha256: {{default: {hash}, small: a{}b}}' >>benchmarks/hello/benchmark.yaml",
        "0".repeat(62)
    ));
    let words = format!("run hello -e {} --processes 1", real_engine(ENGINE));
    sandbox
        .run(&words)
        .exits(0)
        .never_says("no expected output");
    sandbox
        .run(&format!("{words} --small-workload"))
        .exits(1)
        .says(&format!("has SHA-256 {hash}"));
}
