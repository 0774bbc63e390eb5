//! `--fail-on` never passes on what it did not see, and unlike runs are never compared.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::measuring::{edit_records, executions, plant, scripted};
use crate::support::reporting::{as_csv, report, samples, steady, two_engines};

const CHECK: &str = "--fail-on slower";

/// `run` holds two benchmarks on two engines, whose times are all equal.
fn with_equal_engines() -> Sandbox {
    let sandbox = scripted();
    sandbox.shell("cp ok.wasm other.wasm");
    sandbox
        .run("run ok.wasm other.wasm -e fake.so -e fake.so -n a -n b --processes 3 --iterations-per-process 1 --save run")
        .exits(0);
    plant(&sandbox.path("run"), "nanoseconds", |_, _| 1_000_000);
    sandbox.run(&format!("report run {CHECK}")).exits(0);
    sandbox
}

fn of_event(event: &str, counts: [&[f64]; 2]) -> String {
    let mut rows = [("old", counts[0]), ("new", counts[1])]
        .map(|(engine, counts)| samples(engine, "a.wasm", counts.iter().copied()))
        .concat();
    rows.iter_mut().for_each(|row| row["event"] = event.into());
    as_csv(&rows)
}

#[test]
fn a_run_file_that_lacks_anything_of_the_deciding_event_fails() {
    type Damage = fn(&mut Value);
    fn forget(trial: &mut Value, phases: &[&str]) {
        for &phase in phases {
            trial["samples"][phase]
                .as_object_mut()
                .unwrap()
                .remove("nanoseconds");
        }
    }
    const ALL: [&str; 3] = ["compilation", "instantiation", "execution"];
    let sandbox = with_equal_engines();
    let damages: [(Damage, &str); 4] = [
        (
            |round| (0..2).for_each(|engine| forget(&mut round["trials"][engine], &ALL)),
            "other on a has no count of nanoseconds",
        ),
        (
            |round| forget(&mut round["trials"][1], &["execution"]),
            "other on b has no count of nanoseconds in execution",
        ),
        (
            |round| round["trials"] = json!([round["trials"][0]]),
            "it was not measured on b",
        ),
        (|round| *round = Value::Null, "other has no result"),
    ];
    for (damage, message) in damages {
        sandbox.shell("cp run damaged");
        edit_records(&sandbox.path("damaged"), |record| {
            if record["type"] == "round" && record["benchmark"] == "other" {
                damage(record);
            }
        });
        sandbox.run("report damaged").exits(0);
        sandbox
            .run(&format!("report damaged {CHECK}"))
            .exits(1)
            .says(message);
    }
    sandbox.shell("head -n -1 run >cut");
    sandbox
        .run(&format!("report cut {CHECK}"))
        .exits(1)
        .says("--resume");
}

#[test]
fn a_baseline_row_that_the_candidate_lacks_fails_and_a_new_one_does_not() {
    for (engine, code) in [("old", 1), ("new", 0)] {
        let rows = [two_engines(1.0), samples(engine, "c.wasm", steady(1e6))].concat();
        report(as_csv(&rows), CHECK).exits(code);
    }
    report(of_event("nanoseconds", [&[1e6], &[5e6]]), CHECK)
        .exits(1)
        .says("one round");
}

#[test]
fn a_check_is_refused_where_its_event_cannot_be_counted() {
    // The scripted engine cannot tell its code's size.
    let words = "run ok.wasm -e fake.so -e fake.so --processes 2 --measure code-bytes";
    let sandbox = scripted();
    sandbox.run(words).exits(0).says("goes by nanoseconds");
    sandbox
        .run(&format!("{words} {CHECK}"))
        .exits(3)
        .says("cannot count code-bytes");
}

#[test]
fn a_rise_from_zero_is_slower_and_a_fall_to_it_faster_in_every_format() {
    let rise = of_event("page-faults", [&[0.0; 10], &[5000.0; 10]]);
    report(&rise, CHECK)
        .exits(1)
        .says("slower, from 0")
        .says("at least");
    report(&rise, "--baseline 'new -O opt-level=2'")
        .exits(0)
        .says("faster, to 0");
    for format in ["markdown", "json", "csv", "html"] {
        report(&rise, &format!("--format {format}"))
            .exits(0)
            .says("slower")
            .never_says("inf")
            .never_says("NaN");
    }
}

#[test]
fn three_processes_of_sightglasss_callgrind_decide_and_a_small_change_is_not_called_the_same() {
    let counts = |level: f64| [level, level + 1.0, level + 2.0];
    let file = |ratio: f64| of_event("instructions-retired", [&counts(1e8), &counts(1e8 * ratio)]);
    report(file(1.1), CHECK).exits(1).says("1.10x slower");
    report(file(1.0), CHECK).exits(0).says("1 same");
    report(file(1.015), CHECK)
        .exits(0)
        .says("+1.5% tolerated")
        .says("1 tolerated");
    let row = &report(file(1.015), "--format json").json()["comparisons"][0];
    assert_eq!(
        (&row["verdict"], &row["tolerated"]),
        (&"same".into(), &true.into())
    );
}

#[test]
fn runs_under_unlike_conditions_are_not_compared_and_the_difference_is_named() {
    let sandbox = scripted();
    let words = "run ok.wasm -e fake.so --processes 2 --iterations-per-process 1";
    sandbox.run(&format!("{words} --save usual")).exits(0);
    for (option, difference) in [
        ("--no-pin", "pinning (pinned against unpinned)"),
        (
            "--schedule sequential",
            "schedules (lock-step against sequential)",
        ),
        ("--recompile", "compiling (compile-once against recompile)"),
        ("--stop-after compilation", "last phases"),
    ] {
        sandbox
            .run(&format!("{words} {option} --save other"))
            .exits(0);
        let ran = sandbox.run(&format!("report usual other --format json {CHECK}"));
        assert_eq!(
            ran.exits(1).says(difference).json()["comparisons"],
            json!([])
        );
    }
    sandbox
        .run(&format!("{words} --cpus 0 --save other"))
        .exits(0);
    let report = sandbox.run("report usual other --format json").json();
    assert_eq!(executions(&report["comparisons"], "nanoseconds").len(), 1);
}

#[test]
fn a_count_with_three_decimals_is_that_count() {
    let file = of_event("cycles", [&[12.0; 3], &[12.0; 3]]).replace(",12\n", ",12.000\n");
    assert_eq!(
        report(&file, "--format json").exits(0).json()["summaries"][0]["median"],
        12.0
    );
    report(file.replace(',', "\t"), "")
        .exits(2)
        .says("results:2")
        .says("thousands separator");
}

#[test]
fn what_the_place_of_a_librarys_pages_could_explain_is_no_change() {
    for (event, before, accident, real) in [
        ("page-faults", 0.0, 1.0, 5.0),
        ("page-faults", 10.0, 12.0, 15.0),
        ("peak-memory-bytes", 29.8e6, 30.8e6, 33e6),
    ] {
        let file = |after| of_event(event, [&[before; 20], &[after; 20]]);
        report(file(accident), CHECK).exits(0).says("1 unsure");
        report(file(real), CHECK).exits(1);
    }
}
