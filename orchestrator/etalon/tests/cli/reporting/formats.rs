//! What each format promises.

use std::fs;

use crate::support::reporting::{
    HOSTILE, as_csv, as_json, judged, report, samples, steady, two_engines,
};
use crate::support::{RUN_V1, Sandbox};

#[test]
fn the_table_fits_100_columns_with_the_changes_first() {
    let long = format!("benchmarks/{}/benchmark.wasm", "long-name-".repeat(12));
    let results = as_json(&two_engines(1.12))
        .replace("a.wasm", &long)
        .replace("\"new\"", &format!("\"{}\"", "path/".repeat(30)));
    for (text, options) in [
        (&results[..], "--summary"),
        (RUN_V1, "--event all --summary"),
    ] {
        let printed = report(text, options).exits(0).never_says("\x1b").stdout;
        assert!(
            printed.lines().all(|line| line.chars().count() <= 100),
            "{printed}"
        );
    }
    let printed = report(&results, "").stdout;
    let [slower, same, geomean] =
        ["1.12x slower", "same     ", "(geomean)"].map(|text| printed.find(text).expect(&printed));
    assert!(
        slower < same && same < geomean && printed.contains("within ±0."),
        "{printed}"
    );
    report(&results, "--color always").says("\x1b[31mexecution");
}

#[test]
fn the_format_follows_the_output_files_extension_unless_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("results", as_csv(&two_engines(1.5)));
    for (options, file, start) in [
        ("-o", "a.md", "### "),
        ("--output-file", "a.HTML", "<!doctype html>"),
        ("-o", "a.csv", "kind,"),
        ("--pretty -o", "a.json", "{\n  \"schema\": 1"),
        ("--format json -o", "b.csv", "{\"schema\":1"),
        ("-o", "a.txt", "Wall time"),
    ] {
        assert_eq!(
            sandbox
                .run(&format!("report results {options} {file}"))
                .exits(0)
                .stdout,
            ""
        );
        assert!(
            fs::read_to_string(sandbox.path(file))
                .unwrap()
                .starts_with(start),
            "{file}"
        );
    }
}

#[test]
fn markdown_has_both_values_and_both_commits() {
    let lineage = |digit: &str| {
        format!(
            r#""lineage":{{"commit":"{}","builder":"adapter","features":[],"no_default_features":false,"dirty":false,"hermetic":true}},"rev":"#,
            digit.repeat(40)
        )
    };
    let parts: Vec<_> = RUN_V1.split("\"rev\":").collect();
    let run = [parts[0], &lineage("a"), parts[1], &lineage("b"), parts[2]].concat();
    let ran = report(run, "--format md")
        .exits(0)
        .says(&"a".repeat(40))
        .says(&"b".repeat(40));
    ran.says("| compilation | bzip2 | 145 ms | 3.46 ms | 42.0x faster |")
        .says("<details>");
}

#[test]
fn a_hostile_name_stays_text_in_markdown_and_csv_and_survives_a_round_trip() {
    let results = [
        samples(HOSTILE, HOSTILE, steady(40.0)),
        samples("new", HOSTILE, steady(80.0)),
    ]
    .concat();
    let print = |options| report(as_json(&results), options).exits(0).stdout;
    let markdown = print("--format markdown");
    assert!(
        !markdown.contains("<script") && !markdown.contains("[a](b)") && !markdown.contains('\x1b'),
        "{markdown}"
    );
    let bars = |line: &str| line.matches('|').count() - line.matches("\\|").count();
    assert!(
        markdown.lines().all(|line| [0, 5, 8].contains(&bars(line))),
        "{markdown}"
    );
    assert!(!print("").contains('\x1b'));
    for options in ["--format csv", "--format csv --raw"] {
        let table = print(options);
        let records: Vec<_> = csv::Reader::from_reader(table.as_bytes())
            .into_records()
            .map(Result::unwrap)
            .collect();
        let cells: Vec<_> = records.iter().flatten().collect();
        assert!(
            cells.contains(&format!("'{HOSTILE}").as_str())
                && cells.iter().all(|cell| !cell.starts_with('='))
        );
    }
    assert_eq!(
        report(print("--format csv --raw"), "--format json").json(),
        judged(&results)
    );
}
