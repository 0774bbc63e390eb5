//! Benchmarks that fail.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::measuring::scripted;

#[test]
fn the_first_failure_is_a_regression_that_every_page_shows_until_it_passes() {
    let sandbox = Sandbox::new();
    let ids = sandbox.hosted_repository(6, "");
    sandbox.import_runs(0..3, &ids, |_| {});
    sandbox.import_runs([4], &ids, |run| run.benchmarks[1] = ("b", 1, None));
    assert_eq!(sandbox.titles(), ["b fails"]);
    let case = sandbox.json("triage 1");
    assert_eq!(case["suspect_count"], 2);
    assert_eq!(
        case["bisect"],
        format!(
            "git bisect start {} {} && git bisect run sh -c 'etalon engine build . || exit 125; etalon run -e . --processes 1 --small-workload b || exit $(($? == 1 ? 1 : 128))'",
            ids[4], ids[2]
        )
    );
    sandbox.run("triage 1").says("wasm trap");

    let server = sandbox.serve();
    for path in [
        "/",
        "/regressions/1",
        "/runs/4",
        "/compare?baseline=3&candidate=4",
    ] {
        let page = server.get(path).to_string();
        assert!(page.contains("wasm trap: &lt;unreachable&gt;"), "{path}");
    }
    assert_eq!(server.get("/api/v1/runs/4")["failures"][0]["kind"], "error");
    let failing = || {
        server.wait_for_no("stale_series");
        server.get("/api/v1/failing")
    };
    let row = failing()["items"][0].clone();
    assert_eq!(
        [&row["since"], &row["regression"]],
        [&json!(ids[4]), &json!(1)]
    );

    sandbox.import_runs([5], &ids, |_| {});
    assert_eq!(failing()["total"], 0);
    assert_eq!(sandbox.json("triage 1")["state"], "to-verify");
    sandbox.run("history forget 5").exits(0);
    assert_eq!(failing()["total"], 1);
    sandbox.run("history forget 4").exits(0);
    assert_eq!(failing()["total"], 0);
    assert_eq!(sandbox.json("triage 1")["condition"], "withdrawn");
}

#[test]
fn a_real_run_with_nothing_but_a_crash_is_kept() {
    let sandbox = scripted();
    for (revision, flags, code) in [(1, "log=log", 0), (2, "log=log crash-at=2", 1)] {
        let flags = flags.replace("=log", &format!("={}", sandbox.path("log").display()));
        let once = "--processes 1 --iterations-per-process 1";
        sandbox
            .run(&format!(
                "run ok.wasm -e fake.so --engine-flags '{flags}' {once} --save {revision}"
            ))
            .exits(code);
        sandbox.shell(&format!("sed -i 's/ crash-at=2//' {revision}"));
        sandbox
            .run(&format!("import {revision} --revision {revision}"))
            .exits(0);
    }
    assert_eq!(sandbox.titles(), ["ok fails"]);
}

#[test]
fn a_failure_that_no_commit_caused_is_shown_and_is_no_regression() {
    let sandbox = Sandbox::new();
    sandbox.import_runs([0], &[], |run| run.benchmarks[0].2 = None);
    sandbox.import_runs([1], &[], |run| {
        run.benchmarks[0].2 = None;
        run.benchmarks[1].2 = None;
    });
    sandbox.run("history forget 2").exits(0);
    sandbox.shell(r#"sed -i 's/"error"/"lost"/' runs/1.jsonl"#);
    sandbox.run("import runs/1.jsonl").exits(0);
    assert!(sandbox.titles().is_empty());
    assert_eq!(sandbox.serve().get("/api/v1/failing")["total"], 2);
}

#[test]
fn other_tools_failures_count_too_unless_they_are_expected() {
    let sandbox = Sandbox::new();
    for (revision, failed) in [(1, 0), (2, 1)] {
        let tests = json!([{"name": "a", "execution_time": 1, "execution_status": failed},
                           {"name": "b", "execution_time": 1, "execution_status": 2 * failed}]);
        let report = json!({"format_version": "2", "machine": {"name": "m"}, "run": {"revision": revision}, "tests": tests});
        sandbox.write("lnt", report.to_string());
        let results =
            json!({"results": [{"command": "make", "times": [1], "exit_codes": [failed]}]});
        sandbox.write("hyperfine", results.to_string());
        sandbox
            .run(&format!("import lnt hyperfine --revision {revision}"))
            .exits(0);
    }
    assert_eq!(sandbox.titles(), ["make fails", "a fails"]);
    assert!(sandbox.json("triage 2")["bisect"].is_null());
}

#[test]
fn a_flake_is_raised_only_twice_and_dismissing_it_hides_no_lasting_failure() {
    let sandbox = Sandbox::new();
    let failing_at = |commits: std::ops::Range<usize>, fails: fn(usize) -> bool| {
        sandbox.import_runs(commits, &[], |run| {
            run.benchmarks[0].2.take_if(|_| fails(run.commit));
        });
    };
    failing_at(0..27, |commit| commit % 4 == 2);
    assert_eq!(sandbox.titles(), ["a fails"; 2]);
    sandbox.run("triage 2 --state ignored").exits(0);
    failing_at(27..32, |commit| commit > 28);
    let third = sandbox.json("triage 3");
    assert_eq!([&third["state"], &third["bad"]], ["detected", "29"]);

    let sandbox = Sandbox::new();
    sandbox.import_runs(0..3, &[], |run| {
        run.benchmarks[0].2 = (run.commit < 2).then_some(1.0)
    });
    sandbox.run("triage 1 --state ignored").exits(0);
    sandbox.import_runs(2..5, &[], |run| {
        run.benchmarks[0] = ("a", 1, (run.commit < 4).then_some(1.0))
    });
    assert_eq!(sandbox.json("triage 2")["state"], "detected");
}

#[test]
fn a_benchmark_that_has_left_is_listed_as_failing_until_its_regression_is_closed() {
    let sandbox = Sandbox::new();
    sandbox.import_runs([0, 1, 20], &[], |run| {
        run.benchmarks[1].2.take_if(|_| run.commit == 1);
        run.benchmarks.truncate(if run.commit < 20 { 2 } else { 1 });
    });
    let server = sandbox.serve();
    server.wait_for_no("stale_series");
    assert_eq!(server.get("/api/v1/failing")["total"], 1);
    sandbox.run("triage 1 --state wont-fix").exits(0);
    assert_eq!(server.get("/api/v1/failing")["total"], 0);
    // Another engine's runs say nothing of this one's suite.
    sandbox.run("history forget 3").exits(0);
    sandbox.run("import runs/20.jsonl --engine other").exits(0);
    assert_eq!(server.get("/api/v1/failing")["total"], 1);
}
