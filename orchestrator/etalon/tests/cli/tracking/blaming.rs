//! What a regression is called, and who is suspected of it.

use serde_json::json;

use crate::support::tracking::noise;
use crate::support::{Sandbox, rows};

#[test]
fn a_step_is_titled_by_its_scope_and_a_creep_beside_it_is_a_regression_of_its_own() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(300, "");
    let mut words = String::from("import");
    for (commit, id) in ids.iter().enumerate() {
        let level = if commit < 150 { 1.0 } else { 1.06 };
        let step = |index| json!({"name": format!("b{index}"), "compile_time": level * noise(commit, index)});
        let creep = json!({"name": "creeper", "execution_time": (1.0 + commit as f64 * 0.0008) * noise(commit, 10)});
        let tests: Vec<_> = (0..10).map(step).chain([creep]).collect();
        let report = json!({"format_version": "2", "machine": {"name": "m"}, "run": {"revision": id}, "tests": tests});
        sandbox.write(commit.to_string(), report.to_string());
        words += &format!(" {commit}");
    }
    sandbox.run(&words).exits(0);
    let all = sandbox.json("triage")["regressions"].clone();
    let [step] = rows(&all, &[("kind", "step")])[..] else {
        panic!("{all}")
    };
    assert_eq!(step["title"], "compilation of 10 benchmarks, +6%");
    assert_eq!([&step["good"], &step["bad"]], [&ids[149], &ids[150]]);
    let drift = rows(&all, &[("kind", "drift")])[0];
    assert!(
        drift["title"]
            .as_str()
            .unwrap()
            .starts_with("execution of creeper, drifting +")
    );
    assert_eq!(
        sandbox.json(&format!("triage {}", drift["id"]))["suspect_count"],
        0
    );
}

#[test]
fn cpu_time_and_wall_time_are_one_finding_whose_commits_link_to_their_site() {
    let sandbox = Sandbox::new();
    let ids = sandbox.hosted_repository(20, "");
    sandbox.import_runs(0..20, &ids, |run| {
        run.slow_down(0, if run.commit < 10 { 1.0 } else { 1.1 })
    });
    assert_eq!(sandbox.changes(), [format!("a {}..{} #1", ids[9], ids[10])]);
    let case = sandbox.json("triage 1");
    let url = format!("https://example.org/a/e/commit/{}", ids[10]);
    assert_eq!(
        [&case["suspects"][0]["url"], &case["bad_url"]],
        [&url, &url]
    );
}

#[test]
fn a_step_at_a_new_host_or_image_is_marked_and_has_no_suspect() {
    let sandbox = Sandbox::new();
    let ids = sandbox.hosted_repository(40, "");
    sandbox.import_runs(0..40, &ids, |run| {
        let stage = run.commit / 10;
        run.slowness = [1.0, 1.3, 1.43, 1.5][stage];
        run.host["kernel"] = ["6.1", "6.8", "6.8", "6.8"][stage].into();
        run.image = [0, 0, 1, 1][stage];
    });
    assert_eq!(
        sandbox.titles(),
        [
            "execution of 2 benchmarks, +30%, with a change of host",
            "execution of 2 benchmarks, +10%, with a change of image",
            "execution of 2 benchmarks, +5%"
        ]
    );
    let suspects =
        [1, 2, 3].map(|id| sandbox.json(&format!("triage {id}"))["suspect_count"].clone());
    assert_eq!(suspects, [0, 0, 1]);
    let graph = sandbox.serve().get("/graph?series=1&width=600&height=200");
    let marks = rows(&graph["marks"], &[("class", "boundary")]);
    assert_eq!([&marks[0]["to"], &marks[1]["to"]], [10, 20]);
    assert_eq!(marks[0]["detail"], "The host changed from 6.1 to 6.8");
}

#[test]
fn an_old_commit_that_is_run_again_on_a_new_host_makes_nobody_a_suspect() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..20, &[], |_| {});
    sandbox.import_runs((20..40).chain([16]), &[], |run| {
        run.host["kernel"] = "6.8".into();
        run.slowness = 1.3;
    });
    assert_eq!(
        sandbox.titles(),
        ["execution of 2 benchmarks, +30%, with a change of host"]
    );
    let server = sandbox.serve();
    let geomean = server.get("/api/v1/series/5");
    assert_eq!(geomean["kind"], "geomean");
    for point in rows(&geomean["points"], &[]) {
        assert!(
            (point["value"].as_f64().unwrap() - 1.0).abs() < 0.015,
            "{point}"
        );
    }
}

#[test]
fn a_step_that_was_merged_into_a_failure_is_not_opened_again_by_another_machine() {
    let sandbox = Sandbox::new();
    let import = |machine: &str| {
        sandbox.import_runs(0..20, &[], |run| {
            run.host["name"] = machine.into();
            run.benchmarks[0].2.take_if(|_| run.commit >= 10);
            run.slow_down(1, if run.commit < 10 { 1.0 } else { 1.1 });
        });
    };
    import("first");
    sandbox.run("triage 2 --merge-into 1").exits(0);
    import("second");
    assert_eq!(sandbox.titles(), ["a fails"]);
    assert_eq!(sandbox.json("triage 1")["series_count"], 4);
}
