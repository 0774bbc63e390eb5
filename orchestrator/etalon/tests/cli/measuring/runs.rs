//! Runs in which nothing goes wrong.

use std::collections::BTreeSet;

use crate::support::measuring::{executions, logged, records, scripted};
use crate::support::rows;

#[test]
fn a_planted_slowdown_is_called_slower_and_ends_the_run_early() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so -n base -n slow --time-limit 600 --save run --format json --fail-on slower \
                 --engine-flags 'compile-us=10000 work-us=5000' --engine-flags 'compile-us=2000 work-us=20000'";
    let report = sandbox
        .run_without_docker(words)
        .exits(1)
        .says("execution is slower")
        .json();
    let verdict = |phase| {
        &rows(
            &report["comparisons"],
            &[("phase", phase), ("event", "nanoseconds")],
        )[0]["verdict"]
    };
    assert_eq!(
        (verdict("compilation"), verdict("execution")),
        (&"faster".into(), &"slower".into())
    );
    let row = executions(&report["comparisons"], "nanoseconds")[0];
    assert_eq!(
        (&row["baseline"], &row["candidate"]),
        (&"base".into(), &"slow".into())
    );
    assert_eq!(
        row["observations"],
        records(&sandbox.path("run"), "round").len()
    );
    assert_eq!(
        sandbox.run("report run --format json").exits(0).json(),
        report
    );
    sandbox.run("report run").says("x slower").says("x faster");
}

#[test]
fn engines_take_single_iterations_in_turn_in_fresh_processes() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --engine-flags log=log --engine-flags log=log --processes 4 --iterations-per-process 5 --seed 1 --schedule lock-step";
    sandbox.run(words).exits(0);
    let workers: Vec<_> = logged(&sandbox).iter().map(|line| line[0]).collect();
    assert_eq!(
        (workers.len(), workers.iter().collect::<BTreeSet<_>>().len()),
        (40, 8)
    );
    assert!(workers.chunks(2).all(|turn| turn[0] != turn[1]));
    let orders: BTreeSet<_> = workers.chunks(2).map(|turn| turn[0] < turn[1]).collect();
    assert_eq!(orders.len(), 2, "the order is never shuffled");
}

#[test]
fn every_meter_reads_in_one_pass_and_what_is_missing_is_left_out() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --engine-flags execute-us=2000 --processes 1 --format json";
    let ran = sandbox.run(words).exits(0).never_says("left out");
    let summaries = &ran.json()["summaries"];
    for event in ["nanoseconds", "cpu-nanoseconds", "peak-memory-bytes"] {
        assert!(
            executions(summaries, event)[0]["min"].as_f64().unwrap() > 0.0,
            "{event}"
        );
    }
    for event in ["instructions-retired", "cpu-cycles", "page-faults"] {
        let asked = sandbox.run(&format!("{words} --measure {event}")).exits(0);
        let is_excused = asked
            .stderr
            .lines()
            .any(|line| line.contains("left out") && line.contains(event));
        assert_eq!(
            executions(summaries, event).is_empty(),
            is_excused,
            "{event}"
        );
    }
}

#[test]
fn threads_are_counted_in_each_iteration_and_not_cumulatively() {
    let sandbox = scripted();
    sandbox.run("run ok.wasm -e fake.so --engine-flags threads=4 --processes 1 --iterations-per-process 6 --save run").exits(0);
    let round = &records(&sandbox.path("run"), "round")[0];
    let faults = round["trials"][0]["samples"]["execution"]["page-faults"].as_array();
    for count in
        faults.expect("this test needs perf events: run it as root, or lower perf_event_paranoid")
    {
        assert!(
            (1024..1300).contains(&count.as_u64().unwrap()),
            "{faults:?}"
        );
    }
}

#[test]
fn one_engine_twice_and_two_libraries_of_one_name_get_distinct_labels() {
    let sandbox = scripted();
    sandbox.shell("mkdir a b; cp fake.so a; cp fake.so b; cp ok.wasm a; cp ok.wasm b");
    for (engines, labels) in [
        ("-e fake.so -e fake.so", ["fake", "fake #2"]),
        ("-e a/fake.so -e b/fake.so", ["a/fake.so", "b/fake.so"]),
    ] {
        let report = sandbox
            .run(&format!(
                "run a/ok.wasm b/ok.wasm {engines} --processes 2 --format json"
            ))
            .exits(0)
            .json();
        let compared = executions(&report["comparisons"], "nanoseconds");
        assert_eq!(
            [&compared[0]["baseline"], &compared[0]["candidate"]],
            labels
        );
        assert_eq!(
            [&compared[0]["benchmark"], &compared[1]["benchmark"]],
            ["a/ok.wasm", "b/ok.wasm"]
        );
    }
}

#[test]
fn options_have_the_same_effect_with_one_process_or_many() {
    let sandbox = scripted();
    for processes in [1, 3] {
        let words = format!(
            "run ok.wasm -e fake.so --stop-after compilation --iterations-per-process 2 --processes {processes} --save {processes}"
        );
        sandbox.run(&words).exits(0).never_says("execution");
        let rounds = records(&sandbox.path(processes.to_string()), "round");
        assert_eq!(rounds.len(), processes);
        for round in rounds {
            let samples = round["trials"][0]["samples"].as_object().unwrap();
            assert_eq!(
                (
                    samples.len(),
                    samples["compilation"]["nanoseconds"]
                        .as_array()
                        .unwrap()
                        .len()
                ),
                (1, 2)
            );
        }
    }
}

#[test]
fn the_small_workload_has_its_own_expected_output() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --processes 1 --small-workload";
    sandbox.run(words).exits(0).says("no expected output");
    sandbox.write("default.small.stdout.expected", "small");
    sandbox.run(words).exits(0).never_says("no expected output");
    sandbox.write("ok.small.stdout.expected", "ok");
    sandbox.run(words).exits(1).says("+ small");
}

#[test]
fn resuming_adds_rounds_to_the_same_run_and_to_no_other() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --time-limit 0.000001 --save run";
    sandbox.run(words).exits(0);
    sandbox.shell(r#"printf '{"type":"rou' >>run"#);
    sandbox
        .run(&format!("{words} --resume"))
        .exits(0)
        .never_says(" cut ");
    assert_eq!(records(&sandbox.path("run"), "round").len(), 2);
    sandbox
        .run(&format!("{words} --resume --engine-flags x"))
        .exits(2)
        .says("engines.fake.flags");
    sandbox.run(words).exits(0).says("run.1");
    assert_eq!(records(&sandbox.path("run.1"), "round").len(), 2);
}

#[test]
fn a_run_is_kept_in_the_data_folder_unless_told_otherwise() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --time-limit 0.000001";
    sandbox
        .run(&format!("{words} --resume"))
        .exits(2)
        .says("holds no run");
    sandbox.run(words).exits(0);
    sandbox.run(&format!("{words} --resume")).exits(0);
    let files: Vec<_> = sandbox
        .data()
        .join("runs")
        .read_dir()
        .unwrap()
        .flatten()
        .collect();
    assert_eq!(
        (files.len(), records(&files[0].path(), "round").len()),
        (1, 2)
    );
}
