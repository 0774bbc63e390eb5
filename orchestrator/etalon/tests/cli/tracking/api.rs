use serde_json::json;

use crate::support::server::send;
use crate::support::tracking::report;
use crate::support::{Ran, Sandbox};

#[test]
fn uploads_are_examined_in_the_background_and_triaged_under_the_tokens_name() {
    let sandbox = Sandbox::new();
    let elsewhere = Sandbox::new();
    let ids = sandbox.tracked_repository(30, "");
    let server = sandbox.serve();
    let files = elsewhere.reports("m", 0..30, &[("a", 15..99), ("b", 0..0)], &ids);
    let mut import = elsewhere.command(&format!("import {files} --server {}", server.url));
    Ran::of(import.env("ETALON_TOKEN", "wrong"))
        .exits(2)
        .says("refuses ETALON_TOKEN");
    Ran::of(import.env("ETALON_TOKEN", &server.token))
        .exits(0)
        .says("60 points");
    assert!(!elsewhere.data().exists());
    crate::support::wait_until("it is found", || {
        server.get("/api/v1/regressions?state=open")["items"][0]["bad"] == ids[15]
    });
    let id = server.get("/api/v1/regressions?state=open")["items"][0]["id"].clone();
    let (status, case) = send(
        server
            .post(&format!("/regressions/{id}"))
            .json(&json!({"action": "state", "state": "active"})),
    );
    let last = case["log"].as_array().unwrap().last().unwrap();
    assert_eq!(
        (status, &case["schema"], &case["state"], &last["actor"]),
        (200, &json!(1), &json!("active"), &json!("ci"))
    );
    assert!(
        !case.to_string().contains("example.org"),
        "it shows mail addresses"
    );
    let page = server.get("/api/v1/runs?limit=7&offset=28");
    assert_eq!(
        (page["items"].as_array().unwrap().len(), &page["total"]),
        (2, &json!(30))
    );
    assert_eq!(
        server.get("/api/v1/series?q=%27%20OR%201=1%20--")["total"],
        0
    );
    let graph = server.get(&format!("/api/v1/series/1?around={}&limit=4", ids[15]));
    assert_eq!(
        [
            &graph["points"][0]["subject"],
            &graph["points"][3]["author"]
        ],
        ["Change <b>13</b>", "Dev 16"]
    );
}

#[test]
fn every_write_needs_a_token_that_has_not_been_revoked() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    let stored = std::fs::read(sandbox.data().join("history.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(&server.token));
    assert_eq!(
        send(server.post("/runs").body(report("m", "1", &[("a", 1.0)]))).0,
        201
    );
    sandbox.run("token revoke 1").exits(0);
    for (method, path) in [
        ("POST", "runs"),
        ("DELETE", "runs/1"),
        ("POST", "regressions/1"),
        ("POST", "jobs"),
    ] {
        let request = || {
            server.client.request(
                method.parse().unwrap(),
                format!("{}/api/v1/{path}", server.url),
            )
        };
        assert_eq!(
            [
                send(request()).0,
                send(request().bearer_auth(&server.token)).0
            ],
            [401, 401],
            "{path}"
        );
    }
    assert_eq!(server.get("/api/v1/runs")["total"], 1);
}

#[test]
fn a_malformed_or_oversized_request_gets_a_4xx_that_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("etalon.yaml", "server: { upload_limit_mib: 1 }");
    let server = sandbox.serve();
    let get = |path: &str| server.client.get(format!("{}/api/v1{path}", server.url));
    let hyperfine = include_str!("../../fixtures/hyperfine.json");
    for (request, status, cause) in [
        (
            server.post("/runs").body(vec![b' '; 8 << 20]),
            413,
            "over the limit of 1 MiB",
        ),
        (
            server.post("/runs").body("{\"tests\": [{"),
            400,
            "the upload:1",
        ),
        (
            server.post("/runs").body(vec![0xff, 0, 7]),
            400,
            "the upload",
        ),
        (server.post("/runs").body(""), 400, "is empty"),
        (
            server.post("/runs").body(hyperfine),
            400,
            "names no machine",
        ),
        (
            server.post("/runs?date=soon").body(hyperfine),
            400,
            "is no date",
        ),
        (
            server.post("/runs?revison=1").body(hyperfine),
            400,
            "revison",
        ),
        (
            server
                .post("/regressions/1")
                .json(&json!({"action": "burn"})),
            422,
            "burn",
        ),
        (
            server
                .post("/regressions/1")
                .json(&json!({"action": "comment", "text": "a"})),
            404,
            "no regression 1",
        ),
        (
            server
                .post("/regressions/1")
                .json(&json!({"text": "a".repeat(300_000)})),
            413,
            "too large",
        ),
        (
            server
                .post("/jobs")
                .json(&json!({"repository": "a/b", "pull_request": 1, "commit": ""})),
            403,
            "are off",
        ),
        (get("/series/x"), 400, "x"),
        (get("/regressions?state=new"), 400, "is no state"),
        (get("/nowhere"), 404, "nothing at this address"),
        (
            get("/status").header("host", "other.example.org"),
            403,
            "server.url",
        ),
    ] {
        let (found, body) = send(request);
        assert!(
            found == status && body["error"].as_str().unwrap().contains(cause),
            "{cause}: {found} {body}"
        );
    }
    assert_eq!(server.get("/api/v1/runs")["total"], 0);
}

#[test]
fn an_upload_that_needs_too_much_memory_is_refused_and_costs_the_server_none() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    let ones = "1,".repeat(5_000_000) + "1";
    let samples = report("m", "1", &[("a", 0.5)]).replace("0.5", &format!("[{ones}]"));
    let name = "a".repeat(1000);
    let events: String = (0..300_000)
        .map(|event| format!("\"e{event}\":1,"))
        .collect();
    let series =
        report("m", "1", &[(&name, 0.5)]).replace("\"execution_time\"", &(events + "\"last\""));
    for body in [samples, series] {
        let (status, answer) = send(server.post("/runs").body(body));
        assert_eq!(status, 413, "{answer}");
        assert!(
            answer["error"]
                .as_str()
                .unwrap()
                .contains("192 MiB of memory")
        );
    }
    let peak = format!(
        "awk '/VmHWM/ {{ print $2 }}' /proc/{}/status",
        server.daemon.0.id()
    );
    let kilobytes: u64 = sandbox.shell(&peak).parse().unwrap();
    assert!(kilobytes < 100_000, "{kilobytes}");
    // The settings were read at the start, and an edit in progress stops no upload.
    sandbox.write("etalon.yaml", "server: [");
    assert_eq!(
        send(server.post("/runs").body(report("m", "1", &[("a", 1.0)]))).0,
        201
    );
    assert_eq!(server.get("/api/v1/runs")["total"], 1);
}

#[test]
fn two_runs_are_compared_but_other_machines_get_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.import_profile(1, 1);
    sandbox.import_profile(2, 2);
    sandbox.run("import profile.jsonl --env other").exits(0);
    let server = sandbox.serve();
    let compared = server.get("/api/v1/compare?baseline=1&candidate=2");
    let row = &compared["comparisons"][0];
    assert!(
        row["verdict"] == "slower" && (row["ratio"].as_f64().unwrap() - 2.0).abs() < 1e-9,
        "{row}"
    );
    assert!(
        compared["profiles"][0]["functions"][0]["difference"]
            .as_f64()
            .unwrap()
            > 0.0
    );
    let foreign = server.get("/api/v1/compare?baseline=1&candidate=3");
    assert_eq!(foreign["comparisons"][0]["verdict"], "unsure");
    assert!(
        foreign["warnings"][0]
            .as_str()
            .unwrap()
            .contains("different machines")
    );
}

#[test]
fn a_second_server_is_refused_and_the_first_stops_when_asked() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve();
    assert!(server.url.starts_with("http://127.0.0.1:"));
    sandbox
        .run("serve --port 0")
        .exits(3)
        .says("another server uses");
    crate::support::signal(&server.daemon.0, "TERM");
    assert!(server.daemon.0.wait().unwrap().success());
}
