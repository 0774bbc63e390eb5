//! A repository in the shape of Wasmtime's, made of its published crates.

use crate::runtime;
use crate::support::engines::code_sizes;
use crate::support::guests::split;
use crate::support::investigating::share;
use crate::support::{Sandbox, real_engine, repository, rows};

/// `main`, with a commit that makes the guest's code larger, and the tag `v48.0.0` on a branch from
/// before it. Gives that commit too.
fn checkout() -> (Sandbox, String) {
    let sandbox = Sandbox::with_image();
    sandbox.shell(&runtime::wasmtime_repository(&repository()));
    sandbox.shell("mkdir wasi-testsuite; head -c 50M /dev/urandom >wasi-testsuite/tests");
    sandbox.commit("wasi-testsuite");
    sandbox.commit("repo");
    sandbox.shell(
        "cd repo; git -c protocol.file.allow=always submodule -q add ../wasi-testsuite tests/wasi-testsuite
         git commit -qm 'Add the test suite'
         git switch -qc release-48.0.0; echo Backport >RELEASES.md; git add -A; git commit -qm Release; git tag v48.0.0
         git switch -q main
         sed -i 's/let fuel = arguments/config.epoch_interruption(true); &/' crates/bench-api/src/flags.rs",
    );
    let culprit = sandbox.commit("repo");
    sandbox.write("repo/README.md", "Later");
    sandbox.commit("repo");
    (sandbox, culprit)
}

#[test]
fn commits_and_the_working_tree_have_code_sizes_guest_names_pooling_and_a_bisection() {
    let (sandbox, culprit) = checkout();
    sandbox.write("ok.wasm", split(100_000_000));
    let run = "run ok.wasm --processes 1 --iterations-per-process 1 --format json";
    let pooling = "--engine-flags pooling";

    let words = format!("{run} -e wasmtime@v48.0.0 {pooling} -e wasmtime@main --repo repo");
    let report = sandbox
        .run(&words)
        .exits(0)
        .says("only tests use: tests/wasi-testsuite")
        .says("are likely to take about")
        .json();
    assert!(rows(&report["warnings"], &[("kind", "mixed-builders")]).is_empty());
    assert_eq!(
        report["engines"][0]["lineage"]["package"],
        "wasmtime-bench-api"
    );
    let adapter = real_engine("wasmtime");
    let by_adapter = sandbox.measure(&format!(
        "-e {adapter} {pooling} -e {adapter} --engine-flags epochs"
    ));
    assert_eq!(code_sizes(&report), code_sizes(&by_adapter));

    let words = format!(
        "bisect ok.wasm --repo repo --good v48.0.0 --bad main --measure code-bytes {pooling} --format json"
    );
    let found = sandbox.run(&words).exits(0).says("merge base").json();
    assert_eq!(found["culprits"][0]["commit"], culprit);

    for engine in [&format!("wasmtime@main --repo repo {pooling}"), "./repo"] {
        let words = format!("profile ok.wasm -e {engine} --format json");
        let profile = &sandbox.run(&words).exits(0).json()["profiles"][0];
        assert!((share(profile, "heavy") - 70.0).abs() < 10.0, "{profile}");
        assert_eq!(profile["functions"][0]["origin"], "guest");
    }
}
