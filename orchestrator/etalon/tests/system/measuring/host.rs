//! Pinning, host checks, and keeping the machine to one run.

use std::io::{BufRead, BufReader};

use crate::support::measuring::{logged, scripted};
use crate::support::{Ran, Sandbox, signal, wait_until};

#[test]
fn builds_and_other_runs_wait_while_a_run_measures() {
    Sandbox::with_image();
    let sandbox = scripted();
    sandbox.recipe("quick", &["echo >$OUT/benchmark.wasm"], "");
    for words in ["build quick", "run ok.wasm -e fake.so --processes 1"] {
        sandbox.write("log", "");
        let first = sandbox.spawn("run ok.wasm -e fake.so --engine-flags 'log=log hang-at=1'");
        wait_until("the first run measures", || !logged(&sandbox).is_empty());
        let mut second = sandbox.spawn(words);
        let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
        assert!(said.any(|line| line.unwrap().contains("waiting for")));
        assert!(second.try_wait().unwrap().is_none() && sandbox.containers().is_empty());
        signal(&first, "INT");
        Ran::wait(first).exits(130);
        Ran::wait(second).exits(0);
    }
}

#[test]
fn doctor_finds_a_docker_that_answers() {
    let doctor = crate::support::Sandbox::new()
        .run("doctor --format json")
        .exits(0)
        .json();
    let docker = crate::support::rows(&doctor["findings"], &[("check", "docker")]);
    assert_eq!(docker[0]["status"], "ok");
}

#[test]
fn callgrind_refuses_an_engine_that_works_in_a_child() {
    scripted()
        .run("run ok.wasm -e fake.so --engine-flags child-us=1000 --measure callgrind --phase execution")
        .exits(1)
        .says("which Callgrind does not follow");
}
