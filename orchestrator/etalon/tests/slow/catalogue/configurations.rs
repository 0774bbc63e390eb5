//! Named flags, and engines that lack a feature.

use crate::support::catalogue::{ONCE, column};
use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, in_repository, real_engine, rows};

#[test]
fn every_configuration_runs_under_its_name_and_is_recorded_by_its_flags() {
    let list = in_repository("list --format json").exits(0).json();
    for engine in ["wasmtime", "wasmi", "wazero", "v8", "spidermonkey"] {
        let configurations = rows(&list["configurations"], &[("engine", engine)]);
        let flags: String = configurations
            .iter()
            .map(|row| format!(" --engine-flags {}", row["name"].as_str().unwrap()))
            .into_iter()
            .collect();
        let report = in_repository(&format!(
            "run kernels/gemm -e {engine} {flags} --engine-flags= --small-workload {ONCE}"
        ))
        .exits(0)
        .json();
        assert!(!configurations.is_empty() && report["skipped"] == serde_json::json!([]));
        for (wanted, found) in configurations
            .iter()
            .zip(report["engines"].as_array().unwrap())
        {
            assert_eq!(found["flags"], wanted["flags"]);
            assert_eq!(
                found["label"],
                format!("{engine} {}", wanted["name"].as_str().unwrap())
            );
        }
    }
    in_repository("run bzip2 --engine-flags wnich")
        .exits(2)
        .says("did you mean `winch`");
}

#[test]
fn a_workspaces_own_configuration_joins_the_catalogues_and_flags() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "empty", &format!("{START} {END}"));
    sandbox.write(
        "engines/configurations.yaml",
        include_str!("../../fixtures/v1/configurations.yaml"),
    );
    let words = format!(
        "run empty.wasm -e {} --engine-flags 'mine opt-level-0 -W tail-call=n' {ONCE}",
        real_engine("wasmtime")
    );
    let report = sandbox.run(&words).exits(0).json();
    assert_eq!(
        report["engines"][0]["flags"],
        "-W nan-canonicalization=y -O opt-level=0 -W tail-call=n"
    );
}

#[test]
fn flags_that_take_a_feature_away_skip_its_benchmarks_but_a_trap_with_it_still_fails() {
    let sandbox = Sandbox::new();
    let body = format!("{START} (drop (i32x4.splat (i32.const 1))) {END}");
    guest(&sandbox, "vector", &body);
    guest(&sandbox, "traps", &format!("{body} unreachable"));
    let engines = format!(
        "-e {} -n full -n scalar --engine-flags '' --engine-flags '-W simd=n,relaxed-simd=n' --processes 2",
        real_engine("wasmtime")
    );
    let ran = sandbox.run(&format!("run vector.wasm {engines}")).exits(0);
    ran.says("scalar skips vector: it needs simd")
        .never_says("is left out");
    guest(&sandbox, "plain", &format!("{START} {END}"));
    sandbox
        .run(&format!(
            "run plain.wasm vector.wasm {engines} --fail-on slower"
        ))
        .exits(1)
        .says("error: scalar skips vector");
    let report = sandbox
        .run(&format!("run traps.wasm {engines} --format json"))
        .exits(1)
        .json();
    assert_eq!(column(&report["failures"], "engine"), ["full"]);
    assert_eq!(column(&report["skipped"], "engine"), ["scalar"]);
}
