//! Choosing what is measured, and how.

use std::io::{BufRead, BufReader};

use itertools::Itertools;
use serde_json::Value;

use crate::support::measuring::{distinct, executions, logged, plant, records, scripted};
use crate::support::{Ran, signal};

#[test]
fn one_phase_alone_is_measured_on_the_pinned_core() {
    let sandbox = scripted();
    for phase in ["compilation", "instantiation", "execution"] {
        let words = format!(
            "run ok.wasm -e fake.so --engine-flags log=log --cpus 0 --processes 2 --format json --phase {phase}"
        );
        assert_eq!(
            distinct(&sandbox.run(&words).exits(0).json()["summaries"], "phase"),
            [phase]
        );
    }
    assert!(
        !logged(&sandbox).is_empty() && logged(&sandbox).iter().all(|line| line[1..] == [1, 0])
    );
}

#[test]
fn a_duet_runs_its_workers_at_once_and_reports_no_wall_time() {
    let sandbox = scripted();
    // Each engine's execution ends only once the other's has begun.
    let flags = "--engine-flags 'log=log meet=2'";
    let words = format!(
        "run ok.wasm -e fake.so {flags} {flags} --processes 1 --iterations-per-process 1 --schedule duet"
    );
    let report = sandbox
        .run(&format!("{words} --format json"))
        .exits(0)
        .json();
    assert!(
        executions(&report["summaries"], "nanoseconds").is_empty()
            && report["deciding_event"] == "cpu-nanoseconds"
    );
    assert_eq!(executions(&report["summaries"], "cpu-nanoseconds").len(), 2);
    // The worker that ends first may execute again, to keep the other company.
    let log = logged(&sandbox);
    let count = |field: usize| log.iter().map(|line| line[field]).unique().count();
    assert_eq!((count(0), count(2)), (2, 1), "workers and cores");
    sandbox
        .run(&format!("{words} --no-pin"))
        .exits(2)
        .says("needs one core");
}

#[test]
fn the_sequential_schedule_finishes_one_process_before_the_next() {
    let sandbox = scripted();
    sandbox.run("run ok.wasm -e fake.so --engine-flags log=log --engine-flags log=log --processes 2 --iterations-per-process 3 --schedule sequential").exits(0);
    let workers: Vec<_> = logged(&sandbox).iter().map(|line| line[0]).collect();
    assert_eq!(
        workers
            .chunk_by(|a, b| a == b)
            .map(<[_]>::len)
            .collect::<Vec<_>>(),
        [3; 4]
    );
}

#[test]
fn unsure_says_how_much_longer_a_decision_would_take() {
    let sandbox = scripted();
    sandbox
        .run(
            "run ok.wasm -e fake.so -e fake.so --processes 6 --iterations-per-process 1 --save run",
        )
        .exits(0);
    // The candidate is 4% above and below the baseline in turn.
    plant(&sandbox.path("run"), "nanoseconds", |round, engine| {
        1_000_000 + engine * (round % 2) * 80_000 - engine * 40_000
    });
    sandbox
        .run("report run")
        .exits(0)
        .says("3 unsure")
        .says("--resume");
    let report = sandbox.run("report run --format json").json();
    let row = executions(&report["comparisons"], "nanoseconds")[0];
    assert!(row["more_rounds"].as_u64() > Some(6), "{row}");
    assert!(row["more_seconds"].as_f64() > Some(0.0), "{row}");
}

#[test]
fn raw_samples_come_while_the_run_goes_on_and_an_interrupted_stream_is_whole() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --engine-flags 'log=log hang-at=3' --iterations-per-process 1 --raw -m time";
    let mut run = sandbox.spawn(words);
    let mut lines = BufReader::new(run.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut printed: Vec<_> = lines.by_ref().take(6).collect();
    crate::support::wait_until("the engine hangs", || logged(&sandbox).len() == 3);
    signal(&run, "INT");
    printed.extend(lines);
    Ran::wait(run).exits(130);
    assert_eq!(
        serde_json::from_str::<Vec<Value>>(&printed.concat())
            .unwrap()
            .len(),
        6
    );

    sandbox.write("log", "");
    sandbox.write("kept.csv", "kept");
    let mut run = sandbox.spawn(&format!("{words} -o kept.csv"));
    crate::support::wait_until("the engine hangs", || logged(&sandbox).len() == 3);
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(
        sandbox.shell("cat kept.csv; wc -l <kept.csv.partial"),
        "kept7"
    );
}

#[test]
fn the_baseline_is_measured_as_the_first_engine_and_a_suite_may_have_any_name() {
    let sandbox = scripted();
    sandbox.write("list.txt", "ok.wasm\r\n");
    let words = "run --suite list.txt -e fake.so -e fake.so -n a -n b --processes 1 --save run";
    sandbox
        .run(&format!("{words} --baseline c"))
        .exits(2)
        .says("no such engine");
    sandbox
        .run(&format!("{words} --baseline b"))
        .exits(0)
        .says("a against b");
    assert_eq!(
        records(&sandbox.path("run"), "header")[0]["engines"][0]["label"],
        "b"
    );
}

#[test]
fn resuming_may_raise_the_count_and_neither_it_nor_a_report_loses_a_sample() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so -e fake.so --iterations-per-process 1 --phase execution -m time --save run";
    let rows_after = |more: &str| {
        sandbox
            .run(&format!("{words} --raw -o raw.csv {more}"))
            .exits(0);
        (
            sandbox.shell("wc -l <raw.csv"),
            sandbox.run("report run --format json").json()["comparisons"].clone(),
        )
    };
    let first = rows_after("--processes 3");
    assert_eq!(rows_after("--processes 3 --resume"), first);
    assert_eq!(rows_after("--processes 5 --resume").0, "11");
    for words in [
        format!("{words} -o ./run"),
        "report raw.csv -o raw.csv".into(),
    ] {
        sandbox
            .run(&words)
            .exits(2)
            .says("the command reads that file");
    }
    sandbox
        .run("report run raw.csv --raw")
        .exits(2)
        .says("would pool");
}
