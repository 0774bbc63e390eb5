use std::fs;
use std::process::Command;

use crate::support::server::{Daemon, free_port};
use crate::support::tracking::backfill;
use crate::support::{Sandbox, signal, wait_until};

fn settings(port: u16) -> String {
    format!(
        "server:\n  url: https://perf.example.org\n  mail:\n    smtp: smtp://127.0.0.1:{port}\n    from: Etalon <etalon@example.org>\n    \
         owners: [{{ benchmark: 'sq*', to: [db@example.org, DEV20@example.org] }}, {{ benchmark: lua, to: [lua@example.org] }}]\n"
    )
}

fn smtp(sandbox: &Sandbox, port: u16) -> Daemon {
    smtp_with(sandbox, port, "aiosmtpd.handlers.Mailbox")
}

fn smtp_with(sandbox: &Sandbox, port: u16, handler: &str) -> Daemon {
    let mut command = Command::new("aiosmtpd");
    command.env("PYTHONPATH", sandbox.path(""));
    command.args(["-n", "-l", &format!("127.0.0.1:{port}"), "-c", handler]);
    Daemon(command.arg(sandbox.path("mail")).spawn().unwrap())
}

/// Each mail's recipient and text, in order of recipient.
fn inbox(sandbox: &Sandbox) -> Vec<(String, String)> {
    let files = fs::read_dir(sandbox.path("mail/new")).into_iter().flatten();
    let mut all: Vec<_> = files
        .map(|file| {
            let text = fs::read_to_string(file.unwrap().path()).unwrap();
            let to = text
                .lines()
                .find_map(|line| line.strip_prefix("X-RcptTo: "))
                .unwrap();
            (to.to_lowercase(), text.replace("=\n", ""))
        })
        .into_iter()
        .collect();
    all.sort();
    all
}

#[test]
fn authors_and_owners_are_mailed_once_even_if_the_mail_server_was_down_and_ours_was_killed() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let ids = sandbox.tracked_repository(60, &settings(port));
    let benchmarks = [
        ("sqlite\r\nBcc: x@example.org", 20..99),
        ("lua", 0..0),
        ("zstd", 20..99),
    ];
    let import = |machine, commits: std::ops::Range<usize>| {
        sandbox
            .run(&format!(
                "import {}",
                sandbox.reports(machine, commits.step_by(2), &benchmarks, &ids)
            ))
            .exits(0);
    };
    import("m", 0..40);
    let server = sandbox.serve();
    wait_until("it has failed", || {
        server.said().contains("it will be tried again")
    });
    drop(server);
    let _smtp = smtp(&sandbox, port);
    let server = sandbox.serve();
    server.wait_for_no("unsent_mail");
    import("m", 40..60);
    import("other", 0..60);
    sandbox.run("changes --full").exits(0);
    sandbox
        .run("triage 1 --split 1")
        .exits(0)
        .says("split it off");
    let database = rusqlite::Connection::open(sandbox.data().join("history.db")).unwrap();
    let seen = || {
        database.query_row("SELECT value FROM marks WHERE name = 'mailed'", [], |row| {
            row.get::<_, String>(0)
        })
    };
    wait_until("the new one has been considered", || seen().unwrap() == "2");
    server.wait_for_no("unsent_mail");
    let mails = inbox(&sandbox);
    assert_eq!(
        mails
            .iter()
            .map(|letter| &letter.0)
            .into_iter()
            .collect::<Vec<_>>(),
        ["db@example.org", "dev19@example.org", "dev20@example.org"]
    );
    for part in [
        "Subject: [nts] Regression #1",
        "https://perf.example.org/regressions/1",
        "Change <b>19</b>",
        "etalon bisect",
        "text/plain",
        "MIME-Version: 1.0",
    ] {
        assert!(mails[1].1.contains(part), "{part}: {}", mails[1].1);
    }
    assert!(!mails[1].1.contains("\nBcc:"));
    sandbox.run("triage 1").says("mailed dev19@…");
}

#[test]
fn turning_mail_on_announces_only_what_is_found_from_then_on() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let _smtp = smtp(&sandbox, port);
    let benchmarks = [("sqlite", 15..99), ("lua", 45..99)];
    sandbox.import("m", 0..30, &benchmarks);
    sandbox.serve().wait_for_no("stale_series");
    sandbox.write("etalon.yaml", settings(port));
    let server = sandbox.serve();
    sandbox.import("m", 30..60, &benchmarks);
    wait_until("a mail has come", || !inbox(&sandbox).is_empty());
    server.wait_for_no("unsent_mail");
    assert!(matches!(&inbox(&sandbox)[..], [(to, _)] if to == "lua@example.org"));
    // The same regression turns out to concern another owner too.
    sandbox.import("other", 30..60, &[("sqlite", 45..99)]);
    wait_until("its owners are told", || inbox(&sandbox).len() == 3);
    assert!(
        inbox(&sandbox)
            .iter()
            .all(|letter| letter.1.contains("Regression #2"))
    );
    drop(server);
    sandbox.write(
        "etalon.yaml",
        settings(port).replace("db@example.org", "db"),
    );
    sandbox
        .run("serve --port 0")
        .exits(2)
        .says("server.mail.owners: \"db\" is no mail address");
}

#[test]
fn a_backfill_that_its_repository_has_yet_to_order_is_not_mailed() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let ids = sandbox.tracked_repository(30, &settings(port).replace("'sq*'", "a"));
    sandbox.shell("mv repo away");
    let _smtp = smtp(&sandbox, port);
    let server = sandbox.serve();
    sandbox
        .run(&format!("import {}", backfill(&sandbox, &ids)))
        .exits(0);
    server.wait_for_no("stale_series");
    assert_eq!(server.get("/api/v1/regressions/1")["state"], "detected");
    // Regressions are considered in order, so this one's mail shows that the first was passed over.
    let files = sandbox.reports("m", 0..30, &[("lua", 15..99)], &[]);
    sandbox
        .run(&format!("import {files} --engine other"))
        .exits(0);
    wait_until("a mail has come", || !inbox(&sandbox).is_empty());
    sandbox.shell("mv away repo");
    assert_eq!(sandbox.json("triage 1")["condition"], "withdrawn");
    server.wait_for_no("unsent_mail");
    assert!(matches!(&inbox(&sandbox)[..], [(to, _)] if to == "lua@example.org"));
}

#[test]
fn mail_that_waits_is_dropped_if_its_regression_is_withdrawn() {
    let sandbox = Sandbox::new();
    let port = free_port();
    sandbox.write("etalon.yaml", settings(port));
    let server = sandbox.serve();
    sandbox.import("m", 0..20, &[("lua", 10..99)]);
    wait_until("it has failed", || {
        server.said().contains("it will be tried again")
    });
    sandbox
        .run("history forget 11 12 13 14 15 16 17 18 19 20")
        .exits(0);
    server.wait_for_no("unsent_mail");
    sandbox
        .run("triage 1")
        .exits(0)
        .says("no longer finds it")
        .never_says("mail");
}

/// It takes each mail at once, and says so only after 35 seconds.
const SLOW_RELAY: &str = "
import asyncio
from aiosmtpd.handlers import Mailbox

class Slow(Mailbox):
    async def handle_DATA(self, *arguments):
        reply = await super().handle_DATA(*arguments)
        await asyncio.sleep(35)
        return reply
";

#[test]
fn a_slow_relay_gets_a_mail_once_and_does_not_keep_the_server_from_stopping() {
    let sandbox = Sandbox::new();
    let port = free_port();
    sandbox.write("etalon.yaml", settings(port));
    sandbox.write("relay.py", SLOW_RELAY);
    let _smtp = smtp_with(&sandbox, port, "relay.Slow");
    let mut server = sandbox.serve();
    let benchmarks = [("lua", 10..99), ("sqlite", 30..99)];
    sandbox.import("m", 0..20, &benchmarks);
    wait_until("a mail has come", || !inbox(&sandbox).is_empty());
    server.wait_for_no("unsent_mail");
    assert_eq!(inbox(&sandbox).len(), 1);

    sandbox.import("m", 20..40, &benchmarks);
    wait_until("the next has come", || inbox(&sandbox).len() == 2);
    signal(&server.daemon.0, "TERM");
    assert!(server.daemon.0.wait().unwrap().success());
    sandbox.run("triage 2").exits(0).never_says("mailed");
}

#[test]
fn a_failure_is_mailed_at_once_and_a_new_host_wakes_no_author() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let _smtp = smtp(&sandbox, port);
    let ids = sandbox.hosted_repository(21, &settings(port));
    let server = sandbox.serve();
    sandbox.import_runs(0..21, &ids, |run| {
        run.benchmarks[0].0 = "lua";
        if run.commit >= 10 {
            run.host["kernel"] = "6.8".into();
            run.slowness = 1.3;
        }
        run.benchmarks[1].2.take_if(|_| run.commit == 20);
    });
    wait_until("both are told", || inbox(&sandbox).len() >= 2);
    server.wait_for_no("unsent_mail");
    let [(author, failure), (owner, step)] = &inbox(&sandbox)[..] else {
        panic!("{:?}", inbox(&sandbox))
    };
    assert_eq!([author, owner], ["dev20@example.org", "lua@example.org"]);
    assert!(
        failure.contains("b fails") && failure.contains("wasm trap"),
        "{failure}"
    );
    assert!(step.contains("The host changed there too"), "{step}");
}
