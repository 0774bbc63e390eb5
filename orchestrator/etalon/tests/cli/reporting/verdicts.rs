//! Results on which a careless verdict would be wrong.

use serde_json::{Value, json};

use crate::support::reporting::{as_json, judged, report, samples, steady, two_engines};
use crate::support::rows;

fn compared(old: &[f64], new: &[f64]) -> Value {
    let results = [("old", old), ("new", new)]
        .map(|(engine, counts)| samples(engine, "a.wasm", counts.iter().copied()));
    judged(&results.concat())["comparisons"][0].clone()
}

#[test]
fn too_little_or_too_noisy_data_is_unsure_and_equal_counts_are_the_same() {
    let single = compared(&[1e6], &[2e6]);
    assert_eq!(
        (&single["verdict"], &single["low"]),
        (&json!("unsure"), &Value::Null)
    );
    let noisy = compared(&[1e5, 3e6, 4e5, 5e5], &[6e6, 2e5, 1e6, 8e5]);
    assert!(
        noisy["verdict"] == "unsure" && noisy["more_rounds"].as_u64() > Some(4),
        "{noisy}"
    );
    for count in [0.0, 7.0] {
        assert_eq!(compared(&[count; 3], &[count; 3])["verdict"], "same");
    }
    let from_nothing = compared(&[0.0; 3], &[5.0; 3]);
    assert_eq!(
        (&from_nothing["verdict"], &from_nothing["ratio"]),
        (&json!("unsure"), &Value::Null)
    );
}

#[test]
fn a_benchmark_on_one_engine_is_named_as_left_out_of_the_geomean() {
    let results = [two_engines(4.0), samples("old", "lonely.wasm", steady(5e9))].concat();
    let all = judged(&results);
    assert!((all["geomeans"][0]["ratio"].as_f64().unwrap() - 2.0).abs() < 1e-3);
    assert_eq!(
        (
            &all["geomeans"][0]["left_out"],
            &all["levels"][1]["left_out"]
        ),
        (&json!(["lonely.wasm"]), &json!(["lonely.wasm"]))
    );
    report(as_json(&results), "")
        .says("The geomean of execution leaves out lonely.wasm")
        .says("2.00x slower");
}

#[test]
fn a_single_engine_gets_a_geomean_with_its_interval() {
    let results = [
        samples("only", "a.wasm", steady(1e6)),
        samples("only", "b.wasm", steady(4e6)),
    ]
    .concat();
    let [low, geomean, high] = ["low", "geomean", "high"]
        .map(|field| judged(&results)["levels"][0][field].as_f64().unwrap());
    assert!(1.98e6 < low && low < geomean && geomean < high && high < 2.02e6);
    report(as_json(&results), "").says("Geomean of execution: 2.00 ms (1.99 ms to 2.01 ms)");
}

#[test]
fn any_engine_can_be_the_baseline_and_fail_on_follows_it() {
    let results = as_json(&[two_engines(1.5), samples("third", "b.wasm", steady(3e6))].concat());
    report(&results, "--fail-on slower")
        .exits(1)
        .says("b.wasm on new");
    let all = report(&results, "--baseline third --fail-on slower --format json")
        .exits(0)
        .json();
    assert_eq!(
        rows(
            &all["comparisons"],
            &[("baseline", "third -O opt-level=2"), ("verdict", "faster")]
        )
        .len(),
        2
    );
    report(&results, "--baseline-engine nobody")
        .exits(2)
        .says("no such engine");
}

#[test]
fn each_warning_is_in_every_format_and_healthy_data_has_none() {
    assert_eq!(judged(&two_engines(1.5))["warnings"], json!([]));
    let wobble = |index: u32| 1e6 * (1.0 + f64::from(index * 7 % 11) / 1000.0);
    let mut warming = samples("only", "a.wasm", steady(1e6));
    warming
        .iter_mut()
        .filter(|row| row["iteration"] == 2)
        .for_each(|row| row["count"] = json!(500_000));
    let series = |term: &dyn Fn(u32) -> f64| {
        samples(
            "only",
            "a.wasm",
            (0..40).map(|index| wobble(index) * term(index)),
        )
    };
    for (kind, words, results) in [
        (
            "modes",
            "two groups",
            series(&|index| if index % 3 == 0 { 1.3 } else { 1.0 }),
        ),
        (
            "drift",
            "drifted",
            series(&|index| 1.0 + f64::from(index) / 100.0),
        ),
        (
            "dependence",
            "neighbouring rounds",
            series(&|index| 1.0 + (f64::from(index) / 3.1).cos() / 10.0),
        ),
        (
            "not-normal",
            "Shapiro-Wilk",
            series(&|index| if index == 20 { 3.0 } else { 1.0 }),
        ),
        ("warm-up", "warming up", warming),
        (
            "too-short",
            "reading the clock",
            samples("only", "a.wasm", [40.0]),
        ),
    ] {
        assert_eq!(judged(&results)["warnings"][0]["kind"], kind);
        for format in ["text", "markdown", "csv", "html"] {
            let printed = report(as_json(&results), &format!("--format {format}"))
                .exits(0)
                .stdout;
            assert!(
                printed
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .contains(words),
                "{kind} in {printed}"
            );
        }
    }
}

#[test]
fn a_regression_in_another_files_event_or_on_another_architecture_is_not_missed() {
    let sandbox = crate::support::Sandbox::new();
    let slower = as_json(&two_engines(2.0));
    sandbox.write("sound", as_json(&two_engines(1.0)));
    for other in [
        slower
            .replace("nanoseconds", "cycles")
            .replace(".wasm", "2.wasm"),
        slower.replace("x86_64", "aarch64"),
    ] {
        sandbox.write("other", other);
        sandbox
            .run("report sound other --fail-on slower")
            .exits(1)
            .says("2.00x slower");
    }
    sandbox.write("other", slower.replace("nanoseconds", "cycles"));
    sandbox
        .run("report sound other")
        .exits(0)
        .says("share no phase and event");
}
