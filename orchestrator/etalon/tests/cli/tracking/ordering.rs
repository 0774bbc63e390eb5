//! Nothing is concluded from results that do not yet stand in their places.

use std::ops::Range;

use etalon_history::{Database, Labels, Upload, view};

use crate::support::Sandbox;
use crate::support::tracking::{backfill, report};

#[test]
fn a_backfill_is_seen_by_nobody_until_the_repository_has_ordered_it() {
    for (settings, option) in [("", "--repo repo"), ("repositories: { nts: repo }", "")] {
        let sandbox = Sandbox::new();
        let ids = sandbox.tracked_repository(30, "");
        sandbox.write("etalon.yaml", settings);
        let files = backfill(&sandbox, &ids);
        // This git has another Etalon list the runs, at the moment that it is asked for the history.
        let git = sandbox.shell("command -v git");
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *--topo-order*) '{}' history runs --format json -o '{}';; esac\nexec {git} \"$@\"\n",
            env!("CARGO_BIN_EXE_etalon"),
            sandbox.path("seen").display()
        );
        sandbox.write("bin/git", script);
        let path = sandbox.shell("chmod +x bin/git; echo \"$PWD/bin:$PATH\"");
        let mut import = sandbox.command(&format!("import {files} {option}"));
        crate::support::Ran::of(import.env("PATH", path)).exits(0);
        assert!(sandbox.shell("cat seen").contains("\"runs\":[]"));
        assert_eq!(
            sandbox.changes(),
            [format!("a {}..{} #null", ids[14], ids[15])]
        );
    }
}

#[test]
fn a_run_that_arrives_while_the_repositories_are_asked_waits_for_the_next_detection() {
    let sandbox = Sandbox::new();
    let import = |database: &mut Database, commits: Range<usize>, time: f64| {
        let uploads = commits.map(|commit| {
            let file = sandbox.write("report", report("m", &commit.to_string(), &[("a", time)]));
            Upload::read(&file, &Labels::default())
        });
        database.import("test", uploads).map(drop)
    };
    let changes = |database: &mut Database| {
        let all = database.read(|db| view::changes(db, &view::Query::default()));
        all.unwrap().total
    };
    let mut database = Database::open(&sandbox.path("history.db")).unwrap();
    import(&mut database, 0..10, 1.0).unwrap();
    database
        .detect(None, false, |database| import(database, 10..20, 2.0))
        .unwrap();
    assert_eq!(changes(&mut database), 0);
    database.detect(None, false, |_| Ok(())).unwrap();
    assert_eq!(changes(&mut database), 1);
}

#[test]
fn a_repo_that_cannot_order_the_results_is_refused_and_nothing_lands() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(3, "");
    let files = backfill(&sandbox, &ids);
    sandbox.write("two", crate::support::RUN_V1);
    sandbox.shell("git clone -q --depth 1 file://$PWD/repo shallow");
    for (words, cause) in [
        (format!("{files} --repo shallow"), "is a shallow clone"),
        (
            "two --repo repo".into(),
            "no commit of any of the 2 engines",
        ),
        (
            format!("{files} --repo repo --server http://127.0.0.1:1"),
            "--repo only finds the commit",
        ),
    ] {
        sandbox.run(&format!("import {words}")).exits(2).says(cause);
    }
    assert_eq!(sandbox.json("history runs")["runs"], serde_json::json!([]));
}

#[test]
fn a_repo_by_url_follows_the_branch_of_the_engine_that_the_files_name() {
    let sandbox = Sandbox::new();
    sandbox.tracked_repository(2, "");
    let tip = sandbox.shell("cd repo; git checkout -q -b next; git commit -q --allow-empty -m ahead; git rev-parse HEAD; git checkout -q main");
    sandbox.write("etalon.yaml", "history: { branches: { nts: next } }");
    sandbox.write("report", report("m", &tip, &[("a", 1.0)]));
    let url = format!("file://{}", sandbox.path("repo").display());
    sandbox
        .run(&format!("import report --repo {url}"))
        .exits(0)
        .never_says("lacks");
    assert_eq!(sandbox.json("history runs")["runs"][0]["subject"], "ahead");
    sandbox.write("report", report("m", &"a".repeat(40), &[("a", 1.0)]));
    sandbox
        .run(&format!("import report --repo {url}"))
        .exits(0)
        .says("--repo lacks nts@aaaaaaaaaaaa");
}
