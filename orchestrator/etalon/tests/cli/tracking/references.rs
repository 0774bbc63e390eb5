//! Tracking ratios to a reference engine.

use crate::support::measuring::{records, scripted};
use crate::support::{Sandbox, rows};

#[test]
fn a_slower_host_raises_nothing_and_a_step_at_the_same_commit_is_blamed_on_it() {
    // The host may say that it is another, or only slow down.
    for processor in ["new", "old"] {
        let sandbox = Sandbox::new();
        let ids = sandbox.hosted_repository(40, "");
        sandbox.import_runs(0..40, &ids, |run| {
            run.reference = Some(50);
            if run.commit >= 20 {
                run.host["processor"] = processor.into();
                run.slowness = 1.3;
                run.slow_down(1, 1.03);
            }
        });
        assert_eq!(
            sandbox.changes(),
            [format!("b {}..{} #1", ids[19], ids[20])]
        );
        assert_eq!(sandbox.titles(), ["execution of b, +3%"]);
        assert_eq!(sandbox.json("triage 1")["suspects"][0]["author"], "Dev 20");
        let compared = sandbox
            .serve()
            .get("/api/v1/compare?baseline=20&candidate=21");
        let verdict = |name| {
            let wanted = [("benchmark", name), ("event", "nanoseconds")];
            rows(&compared["comparisons"], &wanted)[0]["verdict"].clone()
        };
        assert_eq!([verdict("a"), verdict("b")], ["same", "slower"]);
    }
}

#[test]
fn ratios_to_a_new_reference_are_chained_to_the_old() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..60, &[], |run| {
        run.reference = Some(if run.commit < 20 { 50 } else { 80 });
        run.slow_down(1, if run.commit < 40 { 1.0 } else { 1.05 });
    });
    assert_eq!(sandbox.changes(), ["b 39..40 #1"]);
    let after = sandbox.json("changes")["changes"][0]["after"]
        .as_f64()
        .unwrap();
    assert!((after / (210.0 / 50.0) - 1.0).abs() < 0.01, "{after}");
}

#[test]
fn a_commit_with_both_references_shows_a_step_right_after_it() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..20, &[], |run| run.reference = Some(50));
    sandbox.import_runs(19..40, &[], |run| {
        run.reference = Some(80);
        run.slow_down(1, if run.commit < 20 { 1.0 } else { 1.05 });
    });
    assert_eq!(sandbox.changes(), ["b 19..20 #1"]);
}

#[test]
fn a_reference_is_the_baseline_and_has_no_history_of_its_own() {
    let sandbox = scripted();
    sandbox.shell("cp fake.so pinned.so");
    let words =
        "run ok.wasm -e fake.so --engine-flags work-us=1 --reference pinned.so --processes 2";
    let report = sandbox.json(&format!("{words} --save run"));
    assert_eq!(report["comparisons"][0]["baseline"], "pinned (reference)");
    assert!(report["engines"][0]["flags"].is_null());
    assert_eq!(records(&sandbox.path("run"), "header")[0]["schema"], 2);
    sandbox.run("import run --revision 1").exits(0);
    let runs = sandbox.json("history runs")["runs"].clone();
    assert_eq!(rows(&runs, &[]).len(), 1);
    assert!(
        runs[0]["reference"]
            .as_str()
            .unwrap()
            .starts_with("pinned (")
    );
    let series = sandbox.serve().get("/api/v1/series?q=execution+ratio");
    assert_eq!(
        rows(&series["items"], &[("event", "nanoseconds")])[0]["engine"],
        "fake"
    );

    // What fails on the reference too is no commit's doing.
    sandbox.write("ok.stdout.expected", "something else");
    sandbox.run(&format!("{words} --save failed")).exits(1);
    sandbox.run("import failed --revision 2").exits(0);
    assert!(sandbox.titles().is_empty());
    sandbox
        .run(&format!("{words} --baseline fake"))
        .exits(2)
        .says("--reference");
}

#[test]
fn a_gap_that_is_filled_against_a_later_reference_invents_nothing() {
    let sandbox = Sandbox::new();
    for (commits, reference) in [(0..5, 50), (6..30, 50), (30..50, 80), (5..6, 80)] {
        sandbox.import_runs(commits, &[], |run| {
            run.reference = Some(reference);
            run.slow_down(0, if run.commit < 15 { 1.0 } else { 0.9 });
        });
    }
    assert_eq!(sandbox.changes(), ["a 14..15 #null"]);
}

#[test]
fn times_are_watched_where_no_lasting_reference_stands_in_for_them() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..30, &[], |run| {
        run.reference = Some(50 + run.commit as u8);
        run.slow_down(0, if run.commit < 15 { 1.0 } else { 1.5 });
    });
    assert_eq!(sandbox.changes(), ["a 14..15 #1"]);

    // What the host did while the reference watched is no step between the times on either side.
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..40, &[], |run| {
        run.reference = (10..30).contains(&run.commit).then_some(50);
        run.slowness = if run.commit < 20 { 1.0 } else { 1.3 };
    });
    assert!(sandbox.changes().is_empty());
}
