//! Pinning, host checks, and keeping the machine to one run.

use std::process::Command;

use crate::support::measuring::{logged, records, scripted};
use crate::support::rows;

#[test]
fn workers_are_pinned_to_one_core_unless_told_otherwise() {
    let sandbox = scripted();
    let placed = |option: &str| {
        let words = format!("run ok.wasm -e fake.so --engine-flags log=log --processes 1 {option}");
        sandbox.run(&words).exits(0);
        logged(&sandbox).pop().unwrap()[1..].to_vec()
    };
    let chosen = sandbox.run("doctor --format json").exits(0).json()["cpus"][0]
        .as_u64()
        .unwrap();
    assert_eq!(placed(""), [1, chosen as usize]);
    assert_eq!(placed("--cpus 0"), [1, 0]);
    assert_eq!(placed("--no-pin")[0].to_string(), sandbox.shell("nproc"));
}

#[test]
fn doctor_and_run_make_the_same_checks_and_each_warning_has_a_fix() {
    let sandbox = scripted();
    let doctor = sandbox
        .run_without_docker("doctor --format json")
        .exits(0)
        .json();
    sandbox
        .run("run ok.wasm -e fake.so --processes 1 --save run")
        .exits(0);
    let header = &records(&sandbox.path("run"), "header")[0];
    for (findings, docker) in [
        (&doctor["findings"], "limited"),
        (&header["findings"], "ok"),
    ] {
        let checks = Vec::from_iter(rows(findings, &[]).iter().map(|finding| &finding["check"]));
        assert_eq!(
            checks,
            [
                "governor",
                "boost",
                "smt",
                "load",
                "virtualisation",
                "perf",
                "docker"
            ]
        );
        assert_eq!(findings[6]["status"], docker);
        let warnings = ["noisy", "limited"]
            .map(|status| rows(findings, &[("status", status)]))
            .concat();
        assert!(warnings.iter().all(|finding| finding["fix"].is_string()));
    }
}

#[test]
fn strict_refuses_a_busy_host() {
    let sandbox = scripted();
    let mut busy = Command::new("sh")
        .args(["-c", "while :; do :; done"])
        .spawn()
        .unwrap();
    let ran = sandbox.run("run ok.wasm -e fake.so --strict --save run");
    busy.kill().and_then(|()| busy.wait()).unwrap();
    ran.exits(3).says("CPUs busy").says("--strict refuses");
    assert!(!sandbox.path("run").exists());
}
