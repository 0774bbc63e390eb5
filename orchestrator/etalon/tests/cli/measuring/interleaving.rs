//! The default schedule. Costs are planted in CPU time, which does not depend on the machine's speed.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::measuring::{executions, logged, records, scripted};

fn compare(sandbox: &Sandbox, [baseline, candidate]: [&str; 2], more: &str) -> Value {
    let words = format!(
        "run ok.wasm -e fake.so --engine-flags '{baseline}' --engine-flags '{candidate}' \
         --iterations-per-process 1 --save run --format json {more}"
    );
    let report = sandbox.run(&words).exits(0).json();
    executions(&report["comparisons"], "nanoseconds")[0].clone()
}

#[test]
fn engines_share_the_core_and_each_is_charged_only_its_own_time() {
    let sandbox = scripted();
    let row = compare(
        &sandbox,
        ["work-us=100000 log=log", "work-us=180000"],
        "--processes 4",
    );
    assert_eq!(
        (&row["schedule"], &row["verdict"]),
        (&"interleaved".into(), &"slower".into())
    );
    assert!(
        (1.74..1.86).contains(&row["ratio"].as_f64().unwrap()),
        "{row}"
    );
    assert!(
        (1e8..1.1e8).contains(&row["baseline_mean"].as_f64().unwrap()),
        "{row}"
    );
    // The quicker engine went on running beside the slower, in iterations that do not count.
    assert!(logged(&sandbox).len() > 4);
    let rounds = records(&sandbox.path("run"), "round");
    let times = &rounds[0]["trials"][0]["samples"]["execution"]["nanoseconds"];
    assert_eq!((rounds.len(), times.as_array().unwrap().len()), (4, 1));
}

#[test]
fn an_engine_that_sleeps_is_timed_alone_and_its_row_says_so() {
    let sandbox = scripted();
    let row = compare(
        &sandbox,
        ["work-us=5000", "work-us=5000 sleep-us=200000"],
        "--processes 2",
    );
    assert_eq!(row["schedule"], "lock-step");
    assert!(row["candidate_median"].as_f64() >= Some(2.05e8), "{row}");
    for round in records(&sandbox.path("run"), "round") {
        assert!(!round.to_string().contains(r#""execution"]"#), "{round}");
    }
    sandbox
        .run("report run")
        .exits(0)
        .says("In lock-step")
        .says("execution of ok");
}

#[test]
fn engines_that_are_far_apart_go_on_in_lock_step_and_their_row_says_so() {
    let sandbox = scripted();
    let flags = ["work-us=5000 log=log", "work-us=1000000"];
    compare(&sandbox, flags, "--processes 1");
    // Running on until the slower engine was done would have taken well over a hundred iterations.
    let before = logged(&sandbox).len();
    assert!(before < 80, "{before}");
    let row = compare(&sandbox, flags, "--processes 2 --resume");
    assert_eq!(logged(&sandbox).len(), before + 1);
    assert_eq!(row["schedule"], "lock-step");
    sandbox.run("report run").exits(0).says("far apart");
}

#[test]
fn what_sharing_a_core_cannot_serve_is_measured_in_lock_step() {
    let sandbox = scripted();
    for (more, schedule) in [
        ("-e fake.so", "interleaved"),
        ("", "lock-step"),
        ("-e fake.so --no-pin", "lock-step"),
        ("-e fake.so --measure time --measure cycles", "lock-step"),
    ] {
        sandbox
            .run(&format!(
                "run ok.wasm -e fake.so --processes 1 --save run {more}"
            ))
            .exits(0);
        assert_eq!(
            records(&sandbox.path("run"), "header")[0]["settings"]["schedule"],
            schedule,
            "{more}"
        );
    }
}

#[test]
fn a_run_that_began_in_lock_step_is_resumed_so() {
    let sandbox = scripted();
    let flags = ["work-us=5000"; 2];
    compare(&sandbox, flags, "--processes 1 --schedule lock-step");
    let row = compare(&sandbox, flags, "--processes 2 --resume");
    assert_eq!(
        json!([row["schedule"], row["observations"]]),
        json!(["lock-step", 2])
    );
}

#[test]
fn profiling_rounds_keep_to_the_schedule_that_was_asked_for() {
    let sandbox = scripted();
    compare(
        &sandbox,
        ["work-us=50000 log=quick", "work-us=150000 log=slow"],
        "--processes 1 --phase execution --schedule lock-step --profile",
    );
    // Interleaving would have had the quicker engine run on, while the slower finished.
    let executions = |log: &str| sandbox.shell(&format!("wc -l <{log}"));
    assert_eq!(executions("quick"), executions("slow"));
}
