//! Pinning, host checks, and keeping the machine to one run.

use std::process::Command;

use serde_json::json;

use crate::support::measuring::{edit_records, logged, plant, records, scripted};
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
    for findings in [&doctor["findings"], &header["findings"]] {
        let checks: Vec<_> = rows(findings, &[])
            .iter()
            .map(|finding| &finding["check"])
            .collect();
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
        assert_eq!(findings[6]["status"], "limited");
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
    ran.exits(3).says("load").says("--strict refuses");
    assert!(!sandbox.path("run").exists());
}

#[test]
fn each_warning_is_printed_once_and_the_hosts_findings_take_one_line() {
    let sandbox = scripted();
    sandbox.write("unchecked.wasm", b"\0asm\x01\0\0\0");
    let ran = sandbox
        .run("run unchecked.wasm -e fake.so --processes 2 --save run")
        .exits(0);
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    assert_eq!(
        printed.matches("has no expected output").count(),
        1,
        "{printed}"
    );
    // On a very slow machine, an empty execution is not too short.
    assert!(printed.matches("execution takes").count() <= 1, "{printed}");
    assert!(!printed.contains("left out"), "{printed}");

    plant(&sandbox.path("run"), "nanoseconds", |_, _| 100);
    let ran = sandbox.run("report run").exits(0);
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    assert_eq!(printed.matches("execution takes").count(), 1, "{printed}");

    edit_records(&sandbox.path("run"), |record| {
        if record["type"] == "header" {
            let noisy =
                |check| json!({"check": check, "status": "noisy", "message": check, "fix": "true"});
            record["findings"] = json!([noisy("governor"), noisy("boost")]);
        }
    });
    let ran = sandbox.run("report run").exits(0).never_says("try `true`");
    let line = "the host is noisy (boost, governor); `etalon doctor`";
    assert_eq!((ran.stdout.matches(line).count(), &*ran.stderr), (1, ""));
    let report = sandbox.run("report run --format json").json();
    assert_eq!(rows(&report["warnings"], &[("kind", "boost")]).len(), 1);
}
