//! The file itself: versions, backups, and writers that race or die.

use std::fs;

use rusqlite::Connection;

use crate::support::server::send;
use crate::support::{RUN_V1, Ran, Sandbox, rows, wait_until};

const FIXTURES: [&str; 4] = [
    include_str!("../../fixtures/v1/history.sql"),
    include_str!("../../fixtures/v2/history.sql"),
    include_str!("../../fixtures/v3/history.sql"),
    include_str!("../../fixtures/v4/history.sql"),
];

/// Detection adds those of geomeans.
const POINTS: &str =
    "SELECT count(*) FROM points JOIN series s ON s.id = series WHERE kind = 'measured'";

fn connect(sandbox: &Sandbox) -> Connection {
    fs::create_dir_all(sandbox.data()).unwrap();
    Connection::open(sandbox.data().join("history.db")).unwrap()
}

fn number(sandbox: &Sandbox, sql: &str) -> usize {
    connect(sandbox)
        .query_row(sql, [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_database_of_each_version_opens_whole() {
    let fresh = Sandbox::new();
    fresh.run("changes").exits(0);
    assert_eq!(
        number(&fresh, "PRAGMA user_version"),
        FIXTURES.len(),
        "each version needs a fixture"
    );
    for (version, fixture) in (1..).zip(FIXTURES) {
        let sandbox = Sandbox::new();
        connect(&sandbox).execute_batch(fixture).unwrap();
        let counts = || {
            [
                "runs",
                "samples",
                "uploads",
                "revisions",
                "regressions",
                "changes",
                "links",
                "log",
            ]
            .map(|table| number(&sandbox, &format!("SELECT count(*) FROM {table}")))
        };
        let stored = counts();
        let total = number(
            &sandbox,
            "SELECT CAST(sum(value) AS INTEGER) FROM points WHERE series <= 2",
        );
        assert_eq!(sandbox.changes(), ["a 3..4 #1"]);
        assert_eq!(sandbox.titles(), ["code size of a, +20%"]);
        sandbox.run("changes --full").exits(0);
        assert_eq!(counts(), stored);
        let measured = "SELECT CAST(sum(value) AS INTEGER) FROM points JOIN series s ON s.id = series WHERE kind = 'measured'";
        assert_eq!(number(&sandbox, measured), total);
        assert_eq!(
            number(&sandbox, "SELECT count(*) FROM pragma_foreign_key_check"),
            0
        );
        sandbox
            .run("triage 1")
            .exits(0)
            .says("active")
            .says("Looking into it")
            .says("https://bugs.example.org/7");
        let accounts = sandbox.json("account list")["accounts"].clone();
        assert_eq!(
            accounts.as_array().unwrap().len(),
            usize::from(version >= 2)
        );
        assert_eq!(
            sandbox
                .data()
                .join(format!("history.db.v{version}"))
                .exists(),
            version < FIXTURES.len()
        );
        assert_eq!(
            number(&sandbox, "SELECT count(*) FROM sqlite_schema"),
            number(&fresh, "SELECT count(*) FROM sqlite_schema")
        );
    }
}

#[test]
fn revisions_that_were_stored_in_the_wrong_order_are_put_right_when_it_is_migrated() {
    let sandbox = Sandbox::new();
    let stored = connect(&sandbox);
    stored.execute_batch(FIXTURES[1]).unwrap();
    stored
        .execute_batch(
            "UPDATE revisions SET name = 'v1.0-' || (id + 5) || '-gabc123' || id, position = (id + 3) % 8;
             DELETE FROM links; DELETE FROM log; UPDATE changes SET regression = NULL; DELETE FROM regressions;
             UPDATE changes SET previous = 8, good = 8, revision = 1, bad = 1, before = 1200, after = 1000, is_worse = 0;",
        )
        .unwrap();
    assert_eq!(
        sandbox.changes(),
        ["a v1.0-9-gabc1234..v1.0-10-gabc1235 #2"]
    );
}

#[test]
fn a_file_that_was_stored_keeps_its_identity_and_its_series_goes_on() {
    let sandbox = Sandbox::new();
    connect(&sandbox)
        .execute_batch(include_str!("../../fixtures/v2/history-of-files.sql"))
        .unwrap();
    let series = number(&sandbox, "SELECT count(*) FROM series");
    sandbox.write("pinned", RUN_V1);
    sandbox.write("lnt", include_str!("../../fixtures/lnt.json"));
    sandbox.run("import pinned").exits(0).says("from 0 of 1");
    // Its failure was not kept, so it takes its own place with that.
    let runs = number(&sandbox, "SELECT count(*) FROM runs");
    sandbox.run("import lnt").exits(0).says("from 1 of 1");
    assert_eq!(number(&sandbox, "SELECT count(*) FROM runs"), runs);
    assert_eq!(number(&sandbox, "SELECT count(*) FROM failures"), 1);
    sandbox
        .run("import pinned lnt --date 2027-01-01")
        .exits(0)
        .says("from 2 of 2 files");
    let measured = "SELECT count(*) FROM series WHERE kind = 'measured'";
    assert_eq!(number(&sandbox, measured), series);

    // This one was stored as if it had been pinned.
    let points = number(&sandbox, POINTS);
    sandbox.write(
        "unpinned",
        RUN_V1
            .replace("\"cpus\":[1]", "\"cpus\":null")
            .replace("\"seed\":2", "\"seed\":1"),
    );
    sandbox
        .run("import unpinned")
        .exits(0)
        .says("from 1 of 1 files");
    assert_eq!(number(&sandbox, POINTS), points);
    let runs = sandbox.json("history runs unpinned")["runs"].clone();
    assert_eq!(rows(&runs, &[("conditions", "unpinned")]).len(), 2);
}

#[test]
fn a_newer_or_foreign_database_is_refused_and_not_touched() {
    for (sql, cause) in [
        (
            format!("{}PRAGMA user_version = 99;", FIXTURES[0]),
            "version 99, from a newer release",
        ),
        ("CREATE TABLE mine (a)".into(), "it is not Etalon's history"),
    ] {
        let sandbox = Sandbox::new();
        connect(&sandbox).execute_batch(&sql).unwrap();
        let path = sandbox.data().join("history.db");
        let files = sandbox.reports("m", 0..1, &[("a", 0..0)], &[]);
        let before = fs::read(&path).unwrap();
        for words in ["changes", "serve --port 0", &format!("import {files}")] {
            sandbox.run(words).exits(2).says("history.db").says(cause);
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
fn a_backup_taken_beside_the_server_restores_everything() {
    let sandbox = Sandbox::new();
    let other = Sandbox::new();
    let _server = sandbox.serve();
    sandbox.import("m", 0..30, &[("a", 15..99)]);
    sandbox.run("triage 1 --comment kept").exits(0);
    sandbox.run("history backup copy.db").exits(0);
    sandbox
        .run("history backup copy.db")
        .exits(2)
        .says("copy.db exists");
    fs::create_dir_all(other.data()).unwrap();
    fs::copy(sandbox.path("copy.db"), other.data().join("history.db")).unwrap();
    assert_eq!(other.json("triage 1"), sandbox.json("triage 1"));
}

#[test]
fn sixteen_writers_at_once_all_land_in_a_new_file_and_on_a_server() {
    let sandbox = Sandbox::new();
    let served = Sandbox::new();
    let server = served.serve();
    for option in [String::new(), format!("--server {}", server.url)] {
        let writers: Vec<_> = (0..16)
            .map(|writer| {
                let files = sandbox.reports(
                    "m",
                    writer * 3..writer * 3 + 3,
                    &[("a", 20..99), ("b", 0..0)],
                    &[],
                );
                let mut command = sandbox.command(&format!("import {files} {option}"));
                command.env("ETALON_TOKEN", &server.token);
                std::thread::spawn(move || Ran::of(&mut command))
            })
            .collect();
        writers
            .into_iter()
            .for_each(|writer| drop(writer.join().unwrap().exits(0)));
    }
    for side in [&sandbox, &served] {
        assert_eq!(number(side, POINTS), 96);
        assert!(matches!(&side.changes()[..], [only] if only.starts_with("a 19..20")));
    }
}

#[test]
fn a_server_that_is_killed_during_imports_keeps_whole_all_that_it_acknowledged() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let times = &names.iter().map(|name| (&**name, 1.0)).collect::<Vec<_>>();
    let acknowledged = &std::sync::Mutex::new(Vec::new());
    for life in 1..=3 {
        let server = &sandbox.serve();
        std::thread::scope(|scope| {
            for writer in 0..4 {
                let upload = move |revision: usize| {
                    let request = server.post("/runs").body(crate::support::tracking::report(
                        "m",
                        &revision.to_string(),
                        times,
                    ));
                    request
                        .send()
                        .is_ok_and(|response| response.status() == 201)
                        .then_some(revision)
                };
                let revisions = (life * 100_000 + writer..).step_by(4);
                scope.spawn(move || {
                    revisions
                        .map_while(upload)
                        .for_each(|run| acknowledged.lock().unwrap().push(run))
                });
            }
            wait_until("some have landed", || {
                acknowledged.lock().unwrap().len() >= 10 * life
            });
            crate::support::signal(&server.daemon.0, "KILL");
        });
    }
    let server = sandbox.serve();
    for revision in acknowledged.lock().unwrap().iter() {
        assert_eq!(
            send(server.post("/runs").body(crate::support::tracking::report(
                "m",
                &revision.to_string(),
                times
            )))
            .1["new"],
            false
        );
    }
    assert_eq!(
        number(&sandbox, POINTS),
        200 * number(&sandbox, "SELECT count(*) FROM uploads")
    );
    assert_eq!(
        number(
            &sandbox,
            "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'"
        ),
        0
    );
}

#[test]
fn an_import_that_is_killed_halfway_leaves_nothing() {
    let sandbox = Sandbox::new();
    let files = sandbox.reports("m", 0..5, &[("a", 0..0)], &[]);
    sandbox.shell("mkfifo pipe");
    let mut importer = sandbox.spawn(&format!("import {files} pipe"));
    // This returns once the importer has stored the others, and has come to the pipe.
    let _pipe = fs::File::options()
        .write(true)
        .open(sandbox.path("pipe"))
        .unwrap();
    importer.kill().and_then(|()| importer.wait()).unwrap();
    sandbox
        .run(&format!("import {files}"))
        .exits(0)
        .says("from 5 of 5 files");
}
