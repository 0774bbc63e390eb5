use crate::support::Sandbox;
use crate::support::tracking::{Slow, noise, report};

const FOR_EVER: usize = usize::MAX;

#[test]
fn revisions_go_by_number_whenever_they_arrive_and_a_spike_is_no_change() {
    let sandbox = Sandbox::new();
    let benchmarks = [("step", 100..FOR_EVER), ("spike", 95..96), ("gain", 0..110)];
    let mut commits: Vec<_> = (80..130).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut commits);
    sandbox.import("m", commits, &benchmarks);
    assert_eq!(
        sandbox.changes(),
        ["step 99..100 #1", "gain 109..110 #null"]
    );
    let first = &sandbox.json("changes step")["changes"][0];
    assert!((first["ratio"].as_f64().unwrap() - 1.2).abs() < 0.01);
    assert_eq!(
        [
            &first["machine"],
            &first["phase"],
            &first["event"],
            &first["engine"]
        ],
        ["m", "execution", "nanoseconds", "nts"]
    );
    sandbox
        .run("changes")
        .exits(0)
        .says("99..100")
        .says("#1 detected")
        .says("improved");
}

#[test]
fn a_late_result_narrows_a_range_that_a_gap_had_left_wide() {
    let sandbox = Sandbox::new();
    let benchmarks = [("a", 23..FOR_EVER)];
    sandbox.import("m", (0..15).chain(35..50), &benchmarks);
    assert_eq!(sandbox.changes(), ["a 14..35 #1"]);
    sandbox.import("m", 15..35, &benchmarks);
    assert_eq!(sandbox.changes(), ["a 22..23 #1"]);
}

#[test]
fn a_fall_in_a_score_is_the_regression() {
    let sandbox = Sandbox::new();
    let mut words = String::from("import");
    for commit in 0..30 {
        let level = noise(commit, 0) * if commit < 15 { 1.0 } else { 0.8 };
        let text = report("m", &commit.to_string(), &[("a", level)]);
        sandbox.write(
            format!("s{commit}"),
            text.replace("execution_time", "score"),
        );
        sandbox.write(
            format!("t{commit}"),
            text.replace("execution_time", "throughput"),
        );
        words += &format!(" s{commit} t{commit}");
    }
    sandbox.run(&words).exits(0);
    assert_eq!(sandbox.changes(), ["a 14..15 #1", "a 14..15 #null"]);
    sandbox
        .run("import t0 --higher-is-better throughput")
        .exits(0);
    assert_eq!(sandbox.changes(), ["a 14..15 #1", "a 14..15 #1"]);
    sandbox
        .run("import t0 --lower-is-better throughput --lower-is-better scor")
        .exits(2)
        .says("no event \"scor\"");
    assert_eq!(sandbox.changes(), ["a 14..15 #1", "a 14..15 #1"]);
    sandbox
        .run("import s0 t0 --lower-is-better throughput")
        .exits(0);
    assert_eq!(sandbox.changes(), ["a 14..15 #1", "a 14..15 #null"]);
}

#[test]
fn overlapping_ranges_are_one_regression_across_benchmarks_and_machines() {
    let sandbox = Sandbox::new();
    let benchmarks: [Slow; 3] = [
        ("a", 42..FOR_EVER),
        ("b", 42..FOR_EVER),
        ("c", 44..FOR_EVER),
    ];
    sandbox.import("dense", 20..70, &benchmarks);
    assert_eq!(
        sandbox.changes(),
        ["a 41..42 #1", "b 41..42 #1", "c 43..44 #2"]
    );
    sandbox.import("sparse", (0..100).step_by(5), &benchmarks[..1]);
    assert_eq!(sandbox.changes()[3], "a 40..45 #1");
    let case = sandbox.json("triage 1");
    assert_eq!(
        (&case["good"], &case["bad"], &case["series_count"]),
        (&"41".into(), &"42".into(), &3.into())
    );
}

#[test]
fn the_repository_orders_commits_against_their_dates_and_names_the_suspects() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(60, "");
    std::fs::remove_file(sandbox.path("etalon.yaml")).unwrap();
    let files = |commits: std::ops::Range<usize>| {
        sandbox.reports(
            "m",
            commits.step_by(2).rev(),
            &[("a b", 29..FOR_EVER)],
            &ids,
        )
    };
    sandbox
        .run(&format!("import {} --repo repo", files(30..60)))
        .exits(0);
    sandbox.run(&format!("import {}", files(0..30))).exits(0);
    assert_eq!(
        sandbox.changes(),
        [format!("a b {}..{} #1", ids[28], ids[30])]
    );
    let case = sandbox.json("triage 1");
    let suspects = case["suspects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|suspect| suspect["author"].as_str().unwrap());
    assert_eq!(
        suspects.into_iter().collect::<Vec<_>>(),
        ["Dev 30", "Dev 29"]
    );
    let command = format!(
        "etalon bisect -e nts --good {} --bad {} --phase execution 'a b'",
        ids[28], ids[30]
    );
    assert_eq!(case["bisect"], command);
}

#[test]
fn series_follow_first_parents_and_a_tag_stands_where_it_forked() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(3, "");
    let side = sandbox.shell(
        "cd repo; git checkout -q -b release main~2; git commit -q --allow-empty -m release; git tag v9.0
         git checkout -q -b side main~1; git commit -q --allow-empty -m side; git rev-parse HEAD",
    );
    for (name, revision) in [&ids[2], &side, "9.0", &ids[1][..10], &ids[1], &ids[0]]
        .into_iter()
        .enumerate()
    {
        sandbox.write(
            name.to_string(),
            report("m", revision, &[("a", name as f64)]),
        );
    }
    sandbox
        .run("import 0 1 2 3 4 5")
        .exits(0)
        .says(&format!("nts@{} is kept, but is in no series", &side[..12]));
    let values = || {
        let points = sandbox.serve().get("/api/v1/series/1")["points"].clone();
        points
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["value"].as_f64().unwrap() / 1e9)
            .collect::<Vec<_>>()
    };
    assert_eq!(values(), [5.0, 2.0, 3.5, 0.0]);
    sandbox.shell("cd repo; git checkout -q main; git merge -q --no-ff -m merge side");
    sandbox.run("changes").exits(0);
    assert_eq!(values(), [5.0, 2.0, 3.5, 0.0]);
    // The same merge from the other side, which puts the other commit on the spine.
    let tip = sandbox.shell("cd repo; git checkout -q side; git merge -q --no-ff -m back main; git branch -f main; git rev-parse HEAD");
    sandbox.write("6", report("m", &tip, &[("a", 6.0)]));
    sandbox.run("import 6").exits(0);
    assert_eq!(values(), [5.0, 2.0, 3.5, 1.0, 6.0]);
    sandbox.write(
        "etalon.yaml",
        "repositories: { nts: repo }\nhistory: { branches: { nts: release } }",
    );
    sandbox.write(
        "7",
        report("m", "9.0", &[("a", 2.0)])
            .replace("2026", "2027")
            .replace("9.0", "v9.0"),
    );
    sandbox.run("import 7").exits(0);
    assert_eq!(values(), [5.0, 2.0]);
}

#[test]
fn a_repository_by_url_is_mirrored_and_one_that_is_gone_loses_no_result() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(20, "");
    sandbox.write(
        "etalon.yaml",
        format!(
            "repositories: {{ nts: 'file://{}' }}",
            sandbox.path("moved").display()
        ),
    );
    let files = sandbox.reports("m", 0..20, &[("a", 10..FOR_EVER)], &ids);
    sandbox
        .run(&format!("import {files}"))
        .exits(0)
        .says("ordered by date for now");
    sandbox.shell("mv repo moved");
    assert!(sandbox.changes()[0].starts_with(&format!("a {}..{} #", ids[9], ids[10])));
}

#[test]
fn descriptions_are_in_order_by_themselves_and_the_repository_gives_their_suspects() {
    let sandbox = Sandbox::new();
    let ids = sandbox.tracked_repository(24, "");
    let names = sandbox.shell(&format!(
        "cd repo; git tag -am tag v1.0.0-rc.1 {}; git tag -am tag v1.0.0 {}; git describe {}",
        ids[0],
        ids[3],
        ids.join(" ")
    ));
    let mut names: Vec<String> = names.lines().map(String::from).collect();
    names[12] += "-dirty";
    let files = sandbox.reports("m", 0..24, &[("a", 13..FOR_EVER)], &names);
    sandbox.shell("mv etalon.yaml later.yaml");
    sandbox.run(&format!("import {files}")).exits(0);
    let step = [format!("a {}..{} #1", names[12], names[13])];
    assert_eq!(sandbox.changes(), step);
    sandbox.shell("mv later.yaml etalon.yaml");
    assert_eq!(sandbox.changes(), step);
    let case = sandbox.json("triage 1");
    assert_eq!(case["suspect_count"], 1);
    assert_eq!(case["suspects"][0]["id"], ids[13]);
    assert!(!case["bisect"].as_str().unwrap().contains("dirty"));
}
