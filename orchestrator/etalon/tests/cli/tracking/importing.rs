use serde_json::{Value, json};

use crate::support::reporting::{as_csv, as_json, two_engines};
use crate::support::tracking::report;
use crate::support::{Sandbox, rows};

const HYPERFINE: &str = include_str!("../../fixtures/hyperfine.json");
const LNT: &str = include_str!("../../fixtures/lnt.json");
const HYPERFINE_2: &str = include_str!("../../fixtures/hyperfine-2.json");
const LNT_1: &str = include_str!("../../fixtures/lnt-1.json");
const LNT_SERVED: &str = include_str!("../../fixtures/lnt-served.json");
const RUN: &str = include_str!("../../fixtures/v1/run.jsonl");

fn runs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("history runs")["runs"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn each_format_is_told_by_its_contents_and_counts_once_however_it_is_saved() {
    let sandbox = Sandbox::new();
    let files = [
        ("etalon", RUN),
        ("sightglass", &as_json(&two_engines(1.5))),
        ("lnt", LNT),
        ("hyperfine", HYPERFINE),
    ];
    for (format, text) in files {
        sandbox.write("file", text);
        let first = &sandbox.json("import file")["files"][0];
        assert_eq!(
            (&first["format"], &first["new"]),
            (&json!(format), &json!(true))
        );
        sandbox.write("copy", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let again = &sandbox.json("import copy")["files"][0];
        assert_eq!(
            (&again["new"], &again["runs"]),
            (&json!(false), &first["runs"]),
            "{format}"
        );
    }
    sandbox.write("file", as_csv(&two_engines(1.5)));
    sandbox
        .run("import file")
        .exits(0)
        .says("from 0 of 1 files");
}

#[test]
fn units_are_ours_and_what_failed_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("lnt", LNT);
    sandbox.write("hyperfine", HYPERFINE);
    sandbox.write("served", LNT_SERVED);
    sandbox.write("hyperfine-2", HYPERFINE_2);
    sandbox
        .run("import lnt hyperfine served hyperfine-2")
        .exits(0)
        .says("hold text, and are left out: digest")
        .says("\"killed\" failed")
        .says("1 of its tests failed")
        .says("\"false\" failed");
    let server = sandbox.serve();
    let values = |run: usize| {
        let all = server.get(&format!("/api/v1/runs/{run}"))["values"].clone();
        let line = |row: &Value| {
            format!(
                "{} {} {} {}",
                row["benchmark"], row["phase"], row["event"], row["median"]
            )
            .replace('"', "")
        };
        all.as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let lnt = [
        "sort compilation code-bytes 4096.0",
        "sort execution nanoseconds 500000000.0",
        "sort execution score 12.5",
        "crash compilation nanoseconds 2000000000.0",
    ];
    assert_eq!(values(1), lnt);
    assert_eq!(
        values(2),
        [
            "sleep 0.25 execution nanoseconds 250000000.0",
            "sleep 0.25 execution cpu-nanoseconds 750000000.0"
        ]
    );
    assert_eq!(values(3), ["sort execution text_size 500.0"]);
    assert_eq!(
        values(4),
        [
            "make (jobs = 4) execution nanoseconds 250000000.0",
            "make (jobs = 4) execution cpu-nanoseconds 750000000.0",
            "make (jobs = 4) execution peak-memory-bytes 4096.0",
            "make (jobs = 4) execution instructions-retired 1000.0"
        ]
    );
    sandbox
        .run("history runs")
        .says("nts@7-77")
        .says("hyperfine@2026-03-01T10:00:00Z");
}

#[test]
fn an_lnt_report_of_format_1_is_the_same_run_as_in_format_2() {
    let sandbox = Sandbox::new();
    sandbox.write("one", LNT_1);
    sandbox.write("two", LNT);
    assert_eq!(sandbox.json("import one")["files"][0]["new"], true);
    assert_eq!(sandbox.json("import two")["files"][0]["new"], false);
}

#[test]
fn one_bad_file_is_named_and_none_of_its_fellows_lands() {
    let sandbox = Sandbox::new();
    sandbox.write("good", LNT);
    for (text, cause) in [
        (&LNT[..200], "the file is cut"),
        ("", "is empty"),
        (
            &format!("Benchmark 1: true\n{HYPERFINE}"),
            "other text stands before its JSON",
        ),
        ("{\"a\": 1}", "its format is unknown"),
        ("{\"Tests\": []}", "it has no `Machine`"),
        (&LNT.replace("\"2\"", "\"3\""), "formats 1 and 2"),
        (&LNT_1.replace("nts.crash", "crash"), "`nts.TEST.METRIC`"),
        (
            &LNT_SERVED.replace("major,", "minor,"),
            "ordered by \"minor\"",
        ),
        (&HYPERFINE_2.replace(": 2,", ": 3,"), "schemas 1 and 2"),
        (
            &HYPERFINE_2.replace("second", "minute"),
            "number of seconds",
        ),
        (
            &LNT.replace("12.5", "\"fast\""),
            "\"score\" of \"sort\" is not a number",
        ),
        (&LNT.replace("12.5", "\"NaN\""), "too large to be true"),
        (&LNT.replace("2026-03-01", "March"), "is no date"),
    ] {
        sandbox.write("bad", text);
        sandbox
            .run("import good bad")
            .exits(2)
            .says("error: bad")
            .says(cause);
    }
    sandbox.run("import good absent").exits(2).says("absent");
    assert_eq!(runs(&sandbox).len(), 0);
}

#[test]
fn a_resumed_run_replaces_its_shorter_self_and_a_wrong_one_can_be_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.write("whole", RUN);
    sandbox.write("part", RUN.rsplit_once("{\"type\":\"round\"").unwrap().0);
    sandbox.run("import part").exits(0).says("no closing line");
    let count = runs(&sandbox).len();
    sandbox
        .run("import whole part")
        .exits(0)
        .says("from 1 of 2 files");
    let all = runs(&sandbox);
    assert_eq!(rows(&json!(all), &[("file", "whole")]).len(), count);
    assert_eq!(all.len(), count);
    sandbox
        .run(&format!("history forget {} 999", all[0]["id"]))
        .exits(2)
        .says("there is no run 999");
    sandbox
        .run(&format!("history forget {}", all[0]["id"]))
        .exits(0);
    sandbox
        .run("import whole")
        .exits(0)
        .says("from 1 of 1 files");
    let ids: String = runs(&sandbox)
        .iter()
        .map(|run| format!(" {}", run["id"]))
        .collect();
    sandbox.run(&format!("history forget{ids}")).exits(0);
    sandbox.run("changes").exits(0).says("The history is empty");
    sandbox
        .run("import whole")
        .exits(0)
        .says("from 1 of 1 files");
}

#[test]
fn another_digest_or_processor_starts_a_new_series_and_no_regression() {
    let lines: Vec<_> = RUN
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect();
    let digest = json!("f".repeat(64));
    for (key, value, count) in [
        ("/etalon_version", &json!("9"), 1),
        ("/benchmarks/0/sha256", &digest, 0),
        ("/host/processor", &digest, 0),
    ] {
        let sandbox = Sandbox::new();
        for revision in 0..20 {
            let mut header = lines[0].clone();
            header["engines"].as_array_mut().unwrap().truncate(1);
            header["engines"][0]["rev"] = revision.to_string().into();
            if revision >= 10 {
                *header.pointer_mut(key).unwrap() = value.clone();
            }
            let samples = json!({"execution": {"nanoseconds": [1000 + 500 * (revision / 10)]}});
            let trial = json!({"engine": header["engines"][0]["label"], "samples": samples});
            let round = json!({"type": "round", "benchmark": header["benchmarks"][0]["name"], "trials": [trial]});
            sandbox.write(revision.to_string(), format!("{header}\n{round}\n"));
        }
        sandbox
            .run(&format!(
                "import{}",
                (0..20).map(|n| format!(" {n}")).collect::<String>()
            ))
            .exits(0);
        assert_eq!(sandbox.changes().len(), count, "{key}");
    }
}

#[test]
fn labels_replace_what_a_file_says_but_never_pool_its_engines() {
    let sandbox = Sandbox::new();
    sandbox.write("one", report("a", "1", &[("x", 1.0)]));
    sandbox
        .run("import one --env b --engine c --revision 2.0 --date 2026-05-01")
        .exits(0);
    let run = &runs(&sandbox)[0];
    assert_eq!(
        [&run["machine"], &run["engine"], &run["revision"]],
        ["b", "c", "2.0"]
    );
    sandbox.write("two", as_json(&two_engines(1.0)));
    sandbox
        .run("import two --engine c")
        .exits(2)
        .says("it holds 2 engines");
    sandbox
        .run("import one --env ''")
        .exits(2)
        .says("names no machine");
    sandbox
        .run("import one --revision main")
        .exits(2)
        .says("`main` moves");
}

#[test]
fn a_benchmark_may_be_named_as_another_formats_key_and_a_status_may_be_a_word() {
    let sandbox = Sandbox::new();
    let text = report(
        "m",
        "1",
        &[("summaries", 1.0), ("etalon_version", 1.0), ("bad", 1.0)],
    );
    let text = text.replace("\"bad\"", "\"bad\", \"execution_status\": \"FAIL\"");
    sandbox.write(
        "one",
        text.replace(
            "\"summaries\"",
            "\"summaries\", \"hash_status\": 1, \"wall_time\": 2",
        ),
    );
    sandbox
        .run("import one")
        .exits(0)
        .says("1 of its tests failed")
        .says("Imported 3 points");
}

#[test]
fn each_of_hyperfines_results_is_a_benchmark_of_its_own_in_one_file_or_in_several() {
    let sandbox = Sandbox::new();
    let result = |command: &str, parameters: Value, mean: u32| json!({"command": command, "parameters": parameters, "mean": mean});
    let files = [
        vec![
            result("make", json!({"mode": "debug"}), 1),
            result("cc -O2 a.c", json!({"level": "2"}), 2),
            result("python3 a.py", json!({"jobs": "2"}), 3),
            result("python3 a.py", json!({"jobs": "3"}), 4),
            json!({"command": "grep a", "mean": 5, "exit_codes": [1]}),
            json!({"command": "grep a", "mean": 6}),
            json!({"command": "grep a", "mean": 7}),
        ],
        vec![
            result("make", json!({"mode": "release"}), 8),
            result("head -n 10", json!({"jobs": 1, "lines": "10"}), 9),
            result("run a 1", json!({"wasm": "a", "iteration": "1"}), 10),
        ],
    ];
    for results in files {
        sandbox.write("file", json!({"results": results}).to_string());
        sandbox.run("import file --revision 1").exits(0);
    }
    let server = sandbox.serve();
    let listed = server.get("/api/v1/series");
    let ids = listed["items"].as_array().unwrap().iter();
    let ids: std::collections::BTreeSet<_> =
        ids.filter_map(|series| series["id"].as_u64()).collect();
    let seconds: Vec<String> = ids
        .iter()
        .map(|id| {
            let series = server.get(&format!("/api/v1/series/{id}"));
            let value = series["points"][0]["value"].as_f64().unwrap() / 1e9;
            format!("{}: {value}", series["benchmark"].as_str().unwrap())
        })
        .collect();
    assert_eq!(
        seconds,
        [
            "make (mode = debug): 1",
            "cc -O2 a.c: 2",
            "python3 a.py (jobs = 2): 3",
            "python3 a.py (jobs = 3): 4",
            "grep a #2: 6",
            "grep a #3: 7",
            "make (mode = release): 8",
            "head -n 10 (jobs = 1): 9",
            "run a 1: 10"
        ]
    );
}

#[test]
fn a_whole_number_that_is_written_with_a_point_is_the_same_number() {
    let sandbox = Sandbox::new();
    sandbox.write("lnt", LNT);
    sandbox.write("hyperfine", HYPERFINE);
    let words = "import lnt hyperfine --date 2026-01-01";
    sandbox.run(words).exits(0);
    sandbox.write("lnt", LNT.replace("1207", "1207.0"));
    sandbox.write(
        "hyperfine",
        HYPERFINE.replace("[0, 0, 0]", "[0.0, 0.0, 0.0]"),
    );
    sandbox.run(words).exits(0).says("from 0 of 2 files");
}
