//! Writing notes, and exchanging them.

use std::process::Child;

use crate::support::Ran;
use crate::support::investigating::{RUN, measured, note};

#[test]
fn a_run_is_appended_as_lines_of_five_fields_and_a_changed_benchmark_restarts_its_baseline() {
    let sandbox = measured();
    let flags = "--engine-flags execute-us=1 --engine-flags 'execute-us=2 x'";
    let report = sandbox
        .run(&format!("{RUN} -e fake.so {flags} --format json"))
        .exits(0)
        .json();
    sandbox.shell("git -C a notes --ref perf add -m 'other\tT1\tnormal\tbytes\t1'");
    for _ in 0..2 {
        sandbox
            .run("record run --repo a --env ci")
            .exits(0)
            .says("Recorded 2 metrics");
    }
    let lines = note(&sandbox, "a", "HEAD");
    assert_eq!((lines.len(), &lines[1..5]), (9, &lines[5..]));
    assert!(
        lines
            .iter()
            .all(|line| line.len() == 5 && line[4].parse::<f64>().is_ok())
    );
    assert_eq!(
        lines[4][..4],
        [
            "ci",
            "ok",
            "execute-us=2 x/interleaved,iterations-1",
            "execution/nanoseconds"
        ]
    );
    let summary = crate::support::rows(&report["summaries"], &[("event", "nanoseconds")])[1];
    assert_eq!(lines[4][4].parse::<f64>().unwrap(), summary["median"]);

    let slow = format!("{RUN} -e fake.so --engine-flags 'execute-us=1 compile-us=0'");
    sandbox.run(&slow).exits(0);
    sandbox.run("record run --repo a --env ci").exits(0);
    sandbox.write("ok.wasm", b"\0asm\x01\0\0\0\0\x01\0");
    sandbox.run(&slow).exits(0);
    sandbox.shell("git -C a commit -q --allow-empty -m 'Metric Removal: ok'");
    sandbox.run("record run --repo a --env ci").exits(0);
    sandbox.run("gate --repo a").exits(0).says("1 new");
    sandbox
        .run("notes show --repo a --engine-flags 'execute-us=1 *'")
        .exits(0)
        .says("new benchmark");
}

#[test]
fn a_benchmark_that_failed_and_a_run_under_other_conditions_do_not_pass_for_the_baselines() {
    let sandbox = measured();
    sandbox.shell("cp ok.wasm other.wasm; cp ok.stdout.expected other.stdout.expected");
    let gate_after = |more: &str| {
        sandbox.run(&format!("{RUN} other.wasm -e fake.so {more}"));
        sandbox.shell("git -C a commit -q --allow-empty -m \"Change $$\"");
        sandbox.run("record run --repo a").exits(0);
        sandbox.run("gate --repo a --tolerance 1000000")
    };
    gate_after("").exits(3);
    gate_after("").exits(0);
    gate_after("--no-pin")
        .exits(1)
        .says("2 lost")
        .says("default/unpinned,iterations-1: 2 new");
    sandbox.shell("git -C a reset -q --hard HEAD~");
    gate_after("--schedule sequential")
        .exits(1)
        .says("default/sequential,iterations-1: 2 new");
    sandbox.shell("git -C a reset -q --hard HEAD~");
    sandbox.write("other.stdout.expected", "something else\n");
    gate_after("").exits(1).says("1 lost");
}

fn all_succeed(children: Vec<Child>) {
    children
        .into_iter()
        .for_each(|child| drop(Ran::wait(child).exits(0)));
}

#[test]
fn writers_in_one_repository_lose_no_line() {
    let sandbox = measured();
    all_succeed(
        (0..12)
            .map(|_| sandbox.spawn("record run --repo a"))
            .collect::<Vec<_>>(),
    );
    assert_eq!(note(&sandbox, "a", "HEAD").len(), 24);
}

#[test]
fn clones_that_push_at_once_lose_no_line_and_double_none() {
    let sandbox = measured();
    sandbox.shell("git -C a commit -q --allow-empty -m Second; git clone -q --bare a origin");
    let clones = ["b", "c", "d", "e"];
    for clone in clones {
        // Such a refspec has a plain fetch overwrite the local notes.
        sandbox.shell(&format!("git clone -q origin {clone}; git -C {clone} config --add remote.origin.fetch '+refs/notes/*:refs/notes/*'"));
    }
    sandbox
        .run("notes fetch --repo b")
        .exits(0)
        .says("nothing new");
    sandbox.shell("git -C b notes --ref perf add -m 'other\tT1\tnormal\tbytes\t1' HEAD~");
    for _ in 0..2 {
        all_succeed(
            clones
                .map(|clone| sandbox.spawn(&format!("record run --repo {clone} --push")))
                .into(),
        );
    }
    sandbox.run("record run --repo c --revision HEAD~").exits(0);
    sandbox.run("notes push --repo c").exits(0);
    for _ in 0..2 {
        sandbox.run("notes fetch --repo d").exits(0);
    }
    for repository in ["origin", "c", "d"] {
        assert_eq!(
            ["HEAD", "HEAD~"].map(|commit| note(&sandbox, repository, commit).len()),
            [16, 3]
        );
    }
    assert_eq!(
        sandbox
            .shell("git -C d fsck --strict --no-dangling 2>&1; git -C d for-each-ref refs/etalon"),
        ""
    );

    sandbox.shell("printf '#!/bin/sh\\necho Not today >&2; exit 1' >origin/hooks/pre-receive; chmod +x origin/hooks/pre-receive");
    sandbox
        .run("record run --repo d --push")
        .exits(3)
        .says("Not today");
    sandbox
        .run("notes push nowhere --repo d")
        .exits(3)
        .says("the local notes are kept");
    assert_eq!(note(&sandbox, "d", "HEAD").len(), 18);
}
