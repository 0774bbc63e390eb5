//! Files as each released version stored them. A fixture is never edited: a new version adds one.

use crate::support::{RUN_V1, Sandbox, rows};

#[test]
fn a_version_1_run_file_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("run", RUN_V1);
    let report = sandbox
        .run("report run --format json")
        .exits(0)
        .never_says(" cut ")
        .json();
    let row = rows(
        &report["comparisons"],
        &[("phase", "compilation"), ("event", "nanoseconds")],
    )[0];
    assert_eq!(
        (&row["benchmark"], &row["verdict"], &row["observations"]),
        (&"bzip2".into(), &"faster".into(), &3.into())
    );
    assert_eq!(report["engines"][1]["rev"], "2.0.6");
}

#[test]
fn a_version_1_run_of_a_cluster_keeps_its_nodes_and_its_lost_shard() {
    let sandbox = Sandbox::new();
    sandbox.write("run", include_str!("../fixtures/v1/cluster.jsonl"));
    let report = sandbox.run("report run --format json").exits(1).json();
    assert_eq!(
        rows(&report["nodes"], &[("name", "n2")])[0]["benchmarks"][0],
        "b"
    );
    assert_eq!(
        rows(&report["failures"], &[("kind", "lost")])[0]["benchmark"],
        "a"
    );
}

#[test]
fn a_version_1_run_of_whole_processes_keeps_its_command_tier_and_pinned_build() {
    let sandbox = Sandbox::new();
    sandbox.write("run", include_str!("../fixtures/v1/processes.jsonl"));
    let report = sandbox.run("report run --format json").exits(0).json();
    let engines = &report["engines"];
    assert_eq!(
        engines[1]["name"],
        "cmd:wasmer run --disable-cache --volume . {wasm}"
    );
    assert_eq!(engines[2]["tier"], "TurboFan alone, compiled eagerly");
    assert_eq!(engines[2]["lineage"]["builder"], "prebuilt");
    let ranking = rows(
        &report["rankings"],
        &[("phase", "process"), ("event", "nanoseconds")],
    )[0];
    assert_eq!(ranking["engines"][0]["engine"], "cmd:wasmer");
    sandbox.run("import run").exits(0).says("12 points");
}

#[test]
fn a_version_2_run_file_keeps_its_variants_their_digests_and_their_code() {
    let sandbox = Sandbox::new();
    sandbox.write("run", include_str!("../fixtures/v2/variants.jsonl"));
    let report = sandbox.run("report run --format json").exits(0).json();
    let row = rows(
        &report["comparisons"],
        &[("phase", "execution"), ("event", "nanoseconds")],
    )[0];
    assert_eq!(
        [&row["baseline"], &row["candidate"]],
        ["slow.wat", "fast.wat"]
    );
    assert_eq!(
        rows(&report["sizes"], &[("candidate", "slow.wat #2")])[0]["identical"],
        true
    );
    assert!(report["modules"][1]["rewritten_sha256"].is_string());
    sandbox
        .run("profile --from run --function spin")
        .exits(0)
        .says("imul");
}
