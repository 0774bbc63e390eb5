use serde_json::Value;

use crate::support::Sandbox;
use crate::support::tracking::{noise, report};

fn state(sandbox: &Sandbox, id: usize) -> Value {
    sandbox.json(&format!("triage {id}"))["state"].clone()
}

fn log(case: &Value) -> Vec<&str> {
    case["log"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["text"].as_str().unwrap())
        .collect()
}

#[test]
fn a_regression_moves_on_when_all_its_series_recover_and_a_person_has_the_last_word() {
    let sandbox = Sandbox::new();
    let benchmarks = [("a", 20..40), ("b", 20..60), ("c", 25..60), ("d", 30..60)];
    sandbox.import("m", 0..55, &benchmarks);
    sandbox
        .run("triage 1 --state active")
        .exits(0)
        .says("#1 recovered");
    sandbox.run("triage 2 --state to-verify").exits(0);
    sandbox.run("triage 3 --state wont-fix").exits(0);
    sandbox.import("m", 55..75, &benchmarks);
    assert_eq!(
        [1, 2, 3].map(|id| state(&sandbox, id)),
        ["to-verify", "fixed", "wont-fix"]
    );
    sandbox
        .run("triage 1 --state active")
        .exits(0)
        .says("saw its series recover, and moved it from active to to verify");
    sandbox.import("m", 75..80, &benchmarks);
    assert_eq!(state(&sandbox, 1), "active");
}

#[test]
fn every_decision_is_logged_and_outlives_detection() {
    let sandbox = Sandbox::new();
    let benchmarks = [("a", 20..99), ("b", 20..99), ("c", 30..99)];
    sandbox.import("m", 0..45, &benchmarks);
    assert_eq!(
        sandbox.changes(),
        ["a 19..20 #1", "b 19..20 #1", "c 29..30 #2"]
    );
    sandbox
        .run("triage 2 --comment 'the same cause' --link https://bugs.example.org/7 --assign me")
        .exits(0);
    assert_eq!(sandbox.json("triage 1 --split 2")["id"], 3);
    assert_eq!(sandbox.json("triage 2 --merge-into 1")["id"], 1);
    sandbox
        .run("triage 1 --title Inlining --state ignored")
        .exits(0);
    let before = sandbox.json("triage 1");
    assert_eq!(
        (&before["assignee"], &before["links"][0]),
        (&"me".into(), &"https://bugs.example.org/7".into())
    );
    for text in [
        "the same cause",
        "split #3 off it",
        "merged #2 into it",
        "renamed it to Inlining",
        "moved it from detected to ignored",
    ] {
        assert!(log(&before).contains(&text), "{text}: {before}");
    }
    sandbox.import("m", 45..60, &benchmarks);
    sandbox.run("changes --full").exits(0);
    assert_eq!(
        sandbox.changes(),
        ["a 19..20 #1", "b 19..20 #3", "c 29..30 #1"]
    );
    let after = sandbox.json("triage 1");
    assert_eq!(
        (log(&after), &after["state"], &after["title"]),
        (log(&before), &"ignored".into(), &"Inlining".into())
    );
}

#[test]
fn a_change_that_is_lost_and_found_again_keeps_its_regression() {
    let sandbox = Sandbox::new();
    sandbox.import("m", 0..45, &[("a", 20..99), ("b", 30..99)]);
    sandbox.run("triage 2 --state active").exits(0);
    sandbox.write("etalon.yaml", "history: { threshold: 50 }");
    assert_eq!(sandbox.changes(), [""; 0]);
    assert_eq!([1, 2].map(|id| state(&sandbox, id)), ["ignored", "active"]);
    sandbox.write("etalon.yaml", "");
    assert_eq!(sandbox.changes(), [""; 0]);
    sandbox.write("etalon.yaml", "history: { threshold: 1 }");
    assert_eq!(sandbox.changes(), ["a 19..20 #1", "b 29..30 #2"]);
    assert_eq!([1, 2].map(|id| state(&sandbox, id)), ["detected", "active"]);
}

#[test]
fn a_bad_request_is_explained_and_none_of_it_is_done() {
    let sandbox = Sandbox::new();
    sandbox.import("m", 0..45, &[("a", 20..99), ("b", 30..99)]);
    for (words, cause) in [
        ("9", "there is no regression 9"),
        ("1 --state done", "\"done\" is no state"),
        (
            "1 --state active --link javascript:alert(1)",
            "begin it with https://",
        ),
        ("1 --state active --comment ' '", "the comment is empty"),
        ("1 --merge-into 1", "only into another"),
        ("1 --split 1", "leaves some"),
        ("1 --split 2", "has no change 2"),
    ] {
        sandbox.run(&format!("triage {words}")).exits(2).says(cause);
    }
    assert_eq!(log(&sandbox.json("triage 1")), ["found it in 1 series"]);
}

#[test]
fn a_regression_shows_the_profiles_from_either_side_of_it() {
    let sandbox = Sandbox::new();
    (0..12).for_each(|revision| sandbox.import_profile(revision, 1 + u64::from(revision >= 6)));
    let profile = &sandbox.json("triage 1")["profiles"][0];
    assert_eq!(profile["runs"], serde_json::json!([6, 7]));
    let top = &profile["functions"][0];
    assert_eq!(
        top["candidate"].as_f64(),
        top["baseline"].as_f64().map(|cost| 2.0 * cost)
    );
    sandbox
        .run("triage 1")
        .exits(0)
        .says(top["name"].as_str().unwrap());
}

#[test]
fn living_with_a_small_change_does_not_hide_a_large_one() {
    let sandbox = Sandbox::new();
    let import = |machine: &str, factor: f64| {
        let file = |commit: usize| {
            let time = noise(commit, 0) * if commit < 20 { 1.0 } else { factor };
            sandbox.write(
                commit.to_string(),
                report(machine, &commit.to_string(), &[("a", time)]),
            );
            format!(" {commit}")
        };
        sandbox
            .run(&format!("import{}", (0..40).map(file).collect::<String>()))
            .exits(0);
    };
    import("m", 1.05);
    sandbox.run("triage 1 --state wont-fix").exits(0);
    import("like", 1.06);
    import("worse", 1.5);
    assert_eq!(
        sandbox.changes(),
        ["a 19..20 #1", "a 19..20 #1", "a 19..20 #2"]
    );
}

#[test]
fn a_fixed_regression_opens_again_and_a_merged_one_still_gathers_changes() {
    let sandbox = Sandbox::new();
    sandbox.import("m", 0..70, &[("a", 20..50), ("b", 30..50)]);
    sandbox.run("triage 2 --merge-into 1").exits(0);
    sandbox.run("triage 1 --state fixed").exits(0);
    sandbox.import("other", 0..70, &[("b", 30..99)]);
    assert_eq!(state(&sandbox, 1), "detected");
    sandbox.run("triage 3").exits(2);
}

#[test]
fn a_series_that_has_been_replaced_does_not_keep_a_regression_open() {
    let sandbox = Sandbox::new();
    sandbox.import("m", 0..40, &[("a", 20..45), ("b", 20..99)]);
    assert_eq!(state(&sandbox, 1), "detected");
    let database = rusqlite::Connection::open(sandbox.data().join("history.db")).unwrap();
    database
        .execute("UPDATE series SET digest = 'old' WHERE benchmark = 'b'", [])
        .unwrap();
    sandbox.import("m", 40..65, &[("a", 20..45), ("b", 0..0)]);
    assert_eq!(state(&sandbox, 1), "to-verify");
}
