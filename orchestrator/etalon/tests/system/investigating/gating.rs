//! The gate, on notes that git itself wrote.

use crate::support::investigating::work;
use crate::support::measuring::recorded_commands;
use crate::support::{Ran, Sandbox};

#[test]
fn the_baseline_is_built_at_its_anchor_and_measured_beside_the_commit() {
    let sandbox = Sandbox::with_c_engine();
    let gate = "gate --repo repo --measure-baseline -e plain ok.wasm --format json";
    let sizes = format!("{gate} --measure code-bytes --phase compilation --tolerance 5");
    sandbox.write("repo/work.c", work(&[("slow", 1)]));
    sandbox.change("", "First");
    sandbox.run(&sizes).exits(3).says("baseline is missing");
    let declared = sandbox.change("A=200", "Metric Increase: ok");
    assert_eq!(
        sandbox.run(&sizes).exits(0).json()["rows"][0]["status"],
        "declared"
    );
    sandbox.change("A=240", "Creep");
    sandbox.run(&sizes).exits(0);
    sandbox.change("A=280", "Creep");
    let row = sandbox.run(&sizes).exits(1).json()["rows"][0].clone();
    assert_eq!(
        (&row["baseline_commit"], &row["baseline"]),
        (&declared.into(), &1200.0.into())
    );

    sandbox.write("repo/work.c", work(&[("slow", 20)]));
    sandbox.change("", "Slow");
    let times = format!("{gate} --measure cpu-time --phase execution --processes 8");
    let outcome = sandbox.run(&times).exits(1).json();
    assert_eq!(
        outcome["declarations"],
        "Metric Increase 'execution/cpu-nanoseconds':\n    ok\n"
    );
    assert_eq!(
        sandbox.shell("git -C repo status --porcelain --ignored"),
        ""
    );
    assert!(recorded_commands(&sandbox).contains(&format!("etalon {times}")));
}

#[test]
fn another_runtimes_repository_is_never_built_as_wasmtime() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    sandbox.commit("repo");
    for words in [
        "gate --repo repo --measure-baseline ok.wasm",
        "bisect --repo repo --good main~ --bad main ok.wasm",
        "engine build wasmtime@main --repo repo",
    ] {
        sandbox.run(words).exits(2).says("would not be wasmtime");
    }
    assert!(sandbox.artifacts().is_empty());
}

#[test]
fn a_metric_that_the_baseline_gives_and_the_commit_does_not_is_lost() {
    let sandbox = Sandbox::with_c_engine();
    let gate = "gate --repo repo --measure-baseline -e plain ok.wasm --phase compilation --processes 2 --tolerance 100000";
    sandbox.change("", "First");
    sandbox.shell("rm repo/size.c");
    sandbox.change("", "Tell no size");
    sandbox
        .run(gate)
        .exits(1)
        .says("1 lost")
        .says("Metric Removal");
    sandbox
        .run(&format!("{gate} --measure code-bytes"))
        .exits(3)
        .says("cannot count code-bytes");
    sandbox.shell("git -C repo commit -q --amend -m 'Metric Removal: ok'");
    sandbox.run(gate).exits(0).says("1 declared");
}

#[test]
fn the_sample_workflow_reports_on_a_merged_pull_request_and_fails_it_for_larger_code() {
    let sandbox = Sandbox::with_c_engine();
    sandbox.change("", "Base");
    sandbox.shell("git -C repo switch -qc topic");
    sandbox.change("A=100", "Grow");
    sandbox.shell("cd repo; git switch -q --detach main; git merge -q --no-ff topic -m Merge");
    let workflow = include_str!("../../../../../docs/pull-request.yml");
    let steps = workflow
        .lines()
        .filter_map(|line| line.trim().strip_prefix("run: etalon "));
    let codes = steps.map(|step| {
        let mut shell = sandbox.unshared(&format!("cd repo; \"$0\" {step}"), &[]);
        let variables = [
            ("ENGINE", "plain"),
            ("BENCHMARKS", "../ok.wasm"),
            ("TIME_LIMIT", "1"),
            ("GITHUB_STEP_SUMMARY", "../summary"),
        ];
        Ran::of(shell.envs(variables)).code.unwrap()
    });
    assert_eq!(codes.collect::<Vec<_>>(), [0, 1]);
    let summary = sandbox.shell("cat summary");
    for part in [
        "### Wall time: plain@",
        "fails the gate\n",
        "| compilation/code-bytes |",
        "    Metric Increase",
    ] {
        assert!(summary.contains(part), "{part}\n{summary}");
    }
}
