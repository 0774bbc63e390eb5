//! Runs that were measured under unlike conditions are never pooled or compared.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::{RUN_V1, Sandbox};

/// Imports a run of each revision, with these settings in place of the usual ones.
fn import(sandbox: &Sandbox, revisions: Range<u64>, settings: &Value, time: impl Fn(u64) -> u64) {
    let mut header: Value = serde_json::from_str(RUN_V1.lines().next().unwrap()).unwrap();
    header["engines"].as_array_mut().unwrap().truncate(1);
    for (key, value) in settings.as_object().unwrap() {
        header["settings"][key] = value.clone();
    }
    let mut words = String::from("import");
    for revision in revisions {
        header["engines"][0]["rev"] = revision.to_string().into();
        let samples = json!({"execution": {"nanoseconds": [time(revision)]}});
        let round = json!({"type": "round", "benchmark": "bzip2", "trials": [{"engine": "wasmtime", "samples": samples}]});
        sandbox.write(revision.to_string(), format!("{header}\n{round}\n"));
        words += &format!(" {revision}");
    }
    sandbox.run(&words).exits(0);
}

#[test]
fn a_change_of_conditions_is_no_regression_but_another_cpu_is_the_same_condition() {
    for (settings, changes) in [
        (json!({"cpus": [0]}), 1),
        (json!({"processes": 9}), 1),
        (json!({"cpus": null}), 0),
        (json!({"cpus": [0, 1]}), 0),
        (json!({"schedule": "sequential"}), 0),
        (json!({"schedule": "duet"}), 0),
        (json!({"recompile": true}), 0),
        (json!({"iterations_per_process": 1}), 0),
    ] {
        let sandbox = Sandbox::new();
        import(&sandbox, 0..10, &json!({}), |_| 1000);
        import(&sandbox, 10..20, &settings, |_| 2000);
        assert_eq!(sandbox.changes().len(), changes, "{settings}");
    }
}

#[test]
fn unlike_runs_of_one_commit_are_shown_apart_and_are_not_compared() {
    let sandbox = Sandbox::new();
    import(&sandbox, 0..2, &json!({}), |_| 1000);
    import(
        &sandbox,
        0..2,
        &json!({"cpus": null, "schedule": "sequential"}),
        |_| 2000,
    );
    let server = sandbox.serve();
    for (id, conditions, value) in [
        (1, Value::Null, 1000.0),
        (2, json!("sequential,unpinned"), 2000.0),
    ] {
        let series = server.get(&format!("/api/v1/series/{id}"));
        assert_eq!(series["conditions"], conditions);
        assert_eq!(series["points"][1]["value"], value);
    }
    for page in ["/series", "/series/2", "/runs", "/runs/3"] {
        let text = server.get(page).to_string();
        assert!(text.contains("(sequential,unpinned)"), "{page}");
    }
    assert_eq!(server.get("/api/v1/runs/2")["previous"], 1);
    assert_eq!(server.get("/api/v1/runs/4")["previous"], 3);
    let alike = server.get("/api/v1/compare?baseline=3&candidate=4");
    assert_eq!(alike["comparisons"][0]["ratio"], 1.0);
    let unlike = server.get("/api/v1/compare?baseline=1&candidate=4");
    assert_eq!(unlike["comparisons"], json!([]));
    let warning = unlike["warnings"][0].as_str().unwrap();
    assert!(
        warning.contains("the usual ones against sequential,unpinned"),
        "{warning}"
    );
}

#[test]
fn a_series_that_recovers_does_not_speak_for_one_under_other_conditions() {
    let sandbox = Sandbox::new();
    let unpinned = json!({"cpus": null, "iterations_per_process": 3});
    import(&sandbox, 0..20, &unpinned, |at| {
        if at < 10 { 1000 } else { 1500 }
    });
    import(&sandbox, 0..30, &json!({}), |at| {
        if (10..20).contains(&at) { 1500 } else { 1000 }
    });
    let case = sandbox.json("triage 1");
    assert_eq!(case["series_count"], 2);
    assert_eq!(case["condition"], "open");
    let bisect = case["bisect"].as_str().unwrap();
    assert!(
        bisect.ends_with("--no-pin --iterations-per-process 3 bzip2"),
        "{bisect}"
    );
    sandbox
        .run("changes unpinned")
        .exits(0)
        .says("Found 1 in 1 series")
        .says("(unpinned,iterations-3)");
}

#[test]
fn bisect_accepts_the_options_of_the_command_that_the_history_suggests() {
    for settings in [
        json!({"recompile": true}),
        json!({"schedule": "sequential", "cpus": null, "iterations_per_process": 3}),
        json!({"schedule": "interleaved"}),
        json!({"workload": "small"}),
    ] {
        let sandbox = Sandbox::new();
        let step = |at| if at < 10 { 1000 } else { 1500 };
        import(&sandbox, 0..20, &settings, step);
        let case = sandbox.json("triage 1");
        let command = case["bisect"].as_str().unwrap();
        // It gets as far as the repository, which is looked at after the options.
        let arguments = command.strip_prefix("etalon ").unwrap();
        sandbox
            .run(&format!("{arguments} --repo no-such-repository"))
            .exits(2)
            .says("no-such-repository");
    }
}
