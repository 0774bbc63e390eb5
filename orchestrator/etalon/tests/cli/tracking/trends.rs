//! The front page's geomeans and machines, and the graphs.

use itertools::Itertools;
use serde_json::Value;

use crate::support::server::{Server, send};
use crate::support::tracking::report;
use crate::support::{Sandbox, rows};

/// The id of each geomean that the front page draws first in a graph.
fn geomeans(server: &Server) -> Vec<String> {
    server.wait_for_no("stale_series");
    let page = server.get("/");
    let parts = page.as_str().unwrap().split("data-series=\"").skip(1);
    parts
        .map(|rest| rest.split(['"', ',']).next().unwrap().into())
        .collect()
}

fn values(series: &Value) -> Vec<f64> {
    let points = rows(&series["points"], &[]).into_iter();
    points
        .map(|point| point["value"].as_f64().unwrap())
        .collect()
}

#[test]
fn a_geomean_moves_with_the_engine_and_not_with_its_benchmarks_or_its_host() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..70, &[], |run| {
        let since = |commit| run.commit >= commit;
        let [joined, rebuilt, kernel, processor, left, slowed] =
            [10, 20, 30, 35, 40, 55].map(since);
        run.benchmarks
            .extend(joined.then_some(("c", 0, Some(5000.0))));
        if rebuilt {
            run.benchmarks[1] = ("b", 1, Some(50.0));
        }
        if kernel {
            run.host["kernel"] = "6.8".into();
            run.slowness = 1.3;
        }
        if processor {
            run.host["processor"] = "new".into();
            run.slowness = 0.5;
        }
        run.slow_down(1, if slowed { 1.21 } else { 1.0 });
        run.benchmarks.retain(|(name, ..)| *name != "a" || !left);
    });
    let server = sandbox.serve();
    let id = &geomeans(&server)[0];
    let values = values(&server.get(&format!("/api/v1/series/{id}")));
    for (commit, value) in values.iter().enumerate() {
        let wanted = if commit < 55 { 1.0 } else { 1.1 };
        assert!((value / wanted - 1.0).abs() < 0.01, "{commit}: {value}");
    }
    assert_eq!(values.len(), 70);
    let page = server.get("/").to_string();
    assert!(page.contains("since 2026-02-09"), "{page}");
    let change: f64 = page
        .split("slower\\\">")
        .nth(1)
        .unwrap()
        .split('%')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!((change - 10.0).abs() < 0.6, "{change}");
}

#[test]
fn a_benchmark_that_is_measured_seldom_counts_once_and_each_suite_has_a_geomean() {
    let sandbox = Sandbox::new();
    sandbox.import_runs(0..=30, &[], |run| {
        run.benchmarks = vec![
            ("lua", 0, Some(100.0)),
            ("opus", 0, Some(100.0)),
            ("mine", 0, Some(1.0)),
        ];
        run.benchmarks.push(("kernels/jacobi-2d", 0, Some(100.0)));
        for index in [0, 1, 3] {
            run.slow_down(index, if run.commit < 11 { 1.0 } else { 2.0 });
        }
        run.benchmarks
            .truncate(if run.commit % 10 == 0 { 4 } else { 3 });
    });
    let server = sandbox.serve();
    let latest = |id: &String| {
        let series = server.get(&format!("/api/v1/series/{id}"));
        format!(
            "{} {:.1}",
            series["benchmark"],
            values(&series).last().unwrap()
        )
    };
    let found: Vec<_> = geomeans(&server).iter().map(latest).collect();
    assert_eq!(found[..2], ["\"default\" 2.0", "\"all\" 1.7"]);
}

#[test]
fn a_machine_is_quiet_once_it_is_long_overdue() {
    let sandbox = Sandbox::new();
    for (machine, days) in [
        ("daily", [9, 8, 7]),
        ("weekly", [21, 14, 7]),
        ("busy", [4, 3, 2]),
    ] {
        for (revision, day) in days.into_iter().enumerate() {
            let date = sandbox.shell(&format!("date -u +%FT%T -d '{day} days ago'"));
            sandbox.write("run", r#"{"results": [{"command": "a", "times": [1]}]}"#);
            sandbox
                .run(&format!(
                    "import run --env {machine} --revision {revision} --date {date}"
                ))
                .exits(0);
        }
    }
    let page = sandbox.serve().get("/");
    let lines = page.as_str().unwrap().lines();
    let quiet: Vec<_> = lines.filter(|line| line.contains(">quiet<")).collect();
    assert!(
        matches!(quiet[..], [only] if only.contains("daily")),
        "{quiet:?}"
    );
}

#[test]
fn a_graph_overlays_series_with_unlike_commits_and_refuses_what_it_cannot_draw() {
    let sandbox = Sandbox::new();
    sandbox.import("dense", 0..20, &[("a", 0..0)]);
    sandbox.import("sparse", [5, 25], &[("a", 0..0)]);
    let server = sandbox.serve();
    let graph = server.get("/graph?series=1,2&width=600&height=200&from=25&to=4");
    assert_eq!([&graph["from"], &graph["to"]], [4, 20]);
    assert_eq!(
        [
            &graph["lines"][1][0]["column"],
            &graph["lines"][1][1]["column"]
        ],
        [5, 20]
    );
    for window in [
        "limit=1",
        "from=3&to=3",
        "from=25&to=25",
        "at=nothing",
        "width=0&height=4000000000",
    ] {
        let size = if window.contains("width") {
            ""
        } else {
            "width=600&height=200"
        };
        let graph = server.get(&format!("/graph?series=1,2&{size}&{window}"));
        assert!(
            !graph["picture"]["svg"].as_str().unwrap().contains("NaN"),
            "{window}"
        );
    }
    for (series, wanted) in [
        ("1,x", 400),
        ("", 400),
        ("1,2,3,4,5,6,7,8,9", 400),
        ("99", 404),
    ] {
        let address = format!("{}/graph?series={series}&width=600&height=200", server.url);
        let (status, answer) = send(server.client.get(address));
        assert_eq!(status, wanted, "{answer}");
        assert!(answer["error"].as_str().unwrap().contains("series"));
    }
}

#[test]
fn values_that_are_absurdly_far_apart_stop_nothing() {
    let sandbox = Sandbox::new();
    for (revision, value) in [1e-300, 1e80, 1.0, 0.0, -1.0, 1.0].into_iter().enumerate() {
        sandbox.write("file", report("m", &revision.to_string(), &[("a", value)]));
        sandbox.run("import file").exits(0);
        sandbox.run("triage").exits(0);
    }
    let server = sandbox.serve();
    let ids = format!("1,{}", geomeans(&server)[0]);
    let graph = server.get(&format!("/graph?series={ids}&width=600&height=200"));
    assert_eq!(rows(&graph["lines"][0], &[]).len(), 6);
    for (from, to) in (0..6).tuple_combinations() {
        server.get(&format!(
            "/graph?series=1&width=600&height=200&from={from}&to={to}"
        ));
        server.get(&format!(
            "/graph?series=1&width=600&height=200&from={from}&to={from}"
        ));
    }
}
