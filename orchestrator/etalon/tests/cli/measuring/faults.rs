//! Engines that misbehave, bad arguments, and runs that are cut short.

use std::fs;

use crate::support::measuring::{executions, logged, records, scripted};
use crate::support::{Ran, rows, signal, wait_until};

#[test]
fn a_crash_on_the_seventh_execution_keeps_the_finished_rounds_and_the_other_engine() {
    let words = "run ok.wasm --schedule lock-step -e fake.so -n good -n bad --engine-flags '' --engine-flags 'log=log crash-at=7' \
                 --processes 5 --iterations-per-process 2 --format json";
    let report = scripted()
        .run(words)
        .exits(1)
        .says("ok on bad: execution: the engine's process crashed with SIGABRT")
        .json();
    let rounds: Vec<_> = executions(&report["summaries"], "nanoseconds")
        .iter()
        .map(|row| &row["observations"])
        .collect();
    assert_eq!(rounds, [5, 3]);
    assert_eq!(
        executions(&report["comparisons"], "nanoseconds")[0]["observations"],
        3
    );
}

#[test]
fn a_crash_while_unloading_is_reported_once_and_costs_no_sample() {
    let report = scripted()
        .run("run ok.wasm -e fake.so --engine-flags crash-on-free=1 --processes 3 --format json")
        .exits(1)
        .json();
    assert_eq!(rows(&report["failures"], &[("kind", "unload")]).len(), 1);
    assert_eq!(
        executions(&report["summaries"], "nanoseconds")[0]["observations"],
        3
    );
}

#[test]
fn an_engine_that_prints_harms_no_result() {
    let ran = scripted()
        .run("run ok.wasm -e fake.so --engine-flags chatter=1 --processes 2 --format json")
        .exits(0);
    assert_eq!(
        executions(&ran.json()["summaries"], "nanoseconds")[0]["observations"],
        2
    );
}

#[test]
fn bad_arguments_are_refused_before_measuring() {
    let sandbox = scripted();
    sandbox.shell("echo 'int other;' | cc -shared -xc - -o plain.so; echo text >text.so; echo '# none' >empty.suite");
    for (words, text) in [
        ("ok.wasm -e plain.so", "does not export `wasm_bench_create`"),
        ("ok.wasm -e text.so", "text"),
        ("ok.wasm -e missing.so", "missing.so"),
        ("ok.wasm -e wasmtim", "did you mean `wasmtime`?"),
        ("missing.wasm -e fake.so", "missing.wasm"),
        ("empty.suite -e fake.so", "lists no benchmark"),
        ("ok.wasm -e fake.so -n a -n b", "--name is given 2 times"),
        ("ok.wasm -e fake.so --processes 0", "--processes"),
        ("ok.wasm -e fake.so --time-limit NaN", "above zero"),
        ("ok.wasm -e fake.so --threshold=-1", "zero or more"),
        ("ok.wasm -e fake.so --cpus 1000", "cannot run on CPU 1000"),
        ("ok.wasm -e fake.so --event bogus", "choose among"),
        (
            "ok.wasm -e fake.so -o no/such/file",
            "folder does not exist",
        ),
        ("ok.wasm -e fake.so --save /dev/null", "regular file"),
    ] {
        sandbox.run(&format!("run {words}")).exits(2).says(text);
    }
    assert!(!sandbox.data().join("runs").exists());
}

#[test]
fn an_interrupted_or_killed_run_keeps_its_rounds_and_leaves_no_worker() {
    for (name, code) in [("INT", Some(130)), ("KILL", None)] {
        let sandbox = scripted();
        sandbox.write("out", "earlier results");
        let run = sandbox.spawn("run ok.wasm -e fake.so --engine-flags 'log=log hang-at=4' --processes 9 --iterations-per-process 1 --save run -o out");
        wait_until("the engine hangs", || logged(&sandbox).len() == 4);
        signal(&run, name);
        assert_eq!(Ran::wait(run).code, code);
        let status = format!("/proc/{}/stat", logged(&sandbox)[3][0]);
        wait_until("the worker is gone", || {
            fs::read_to_string(&status).map_or(true, |status| status.contains(") Z "))
        });
        assert_eq!(
            fs::read_to_string(sandbox.path("out")).unwrap(),
            "earlier results"
        );
        let report = sandbox.run("report run --format json").exits(0).json();
        assert_eq!(
            executions(&report["summaries"], "nanoseconds")[0]["observations"],
            3
        );
        assert_eq!(
            rows(&report["warnings"], &[("kind", "unfinished")]).len(),
            1
        );
    }
}

#[test]
fn a_library_or_module_replaced_during_a_run_is_not_measured() {
    for file in ["fake.so", "ok.wasm"] {
        let sandbox = scripted();
        let run = sandbox.spawn("run ok.wasm -e fake.so --processes 1000000 --save run");
        wait_until("a round ends", || {
            !records(&sandbox.path("run"), "round").is_empty()
        });
        sandbox.shell(&format!("cp {file} new; echo >>new; mv new {file}"));
        Ran::wait(run).exits(1).says(&format!("{file} changed"));
    }
}

#[test]
fn a_failure_names_its_round_and_iteration() {
    let words = "run ok.wasm -e fake.so --engine-flags 'log=log crash-at=5' --processes 3 --iterations-per-process 3";
    scripted()
        .run(words)
        .exits(1)
        .says("SIGABRT (round 2, iteration 2)");
}
