//! The same results, saved in other ways, and damaged.

use etalon_report::{Report, ReportOptions};
use serde_json::json;

use crate::support::reporting::{
    COLUMNS, as_csv, as_json, as_table, judged, report, samples, steady, two_engines,
};
use crate::support::{Sandbox, rows};

#[test]
fn results_read_the_same_however_an_editor_or_a_spreadsheet_saved_them() {
    let results = two_engines(1.5);
    let clean = as_csv(&results);
    let wanted = judged(&results);
    let mut reversed = COLUMNS;
    reversed.reverse();
    let builder = csv::WriterBuilder::new;
    let semicolons = as_table(
        &results,
        &reversed,
        builder()
            .delimiter(b';')
            .quote_style(csv::QuoteStyle::Always)
            .terminator(csv::Terminator::CRLF),
    );
    let (header, body) = clean.split_once('\n').unwrap();
    let lines: Vec<_> = results.iter().map(ToString::to_string).collect();
    for text in [
        clean.clone(),
        format!("\u{feff}sep=;\r\n{semicolons};;;;;;;;\r\n\r\n"),
        as_table(&results, &COLUMNS, builder().delimiter(b'\t')),
        format!(
            "Results, Monday\n\n{}\n{}",
            header.to_uppercase(),
            body.replace(',', ", ").replace('\n', ",,\n\n")
        ),
        format!("{header}\n{clean}").replace('\n', "\r"),
        clean
            .replace(",1234567\n", ",\"1,234,567\"\n")
            .replace(",0,", ",0.0,"),
        clean.trim_end().to_owned(),
        format!("\u{feff}{:#}", json!(results)).replace('\n', "\r\n"),
        lines.join("\n"),
        as_json(&results[..60]) + &as_json(&results[60..]),
    ] {
        assert_eq!(
            report(&text, "--format json").exits(0).json(),
            wanted,
            "{text}"
        );
    }
    let utf16: Vec<_> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(report(utf16, "--format json").exits(0).json(), wanted);
    let western: Vec<_> = clean
        .replace("b.wasm", "é.wasm")
        .chars()
        .map(|c| c as u8)
        .collect();
    report(western, "").exits(2).says("not UTF-8");
}

#[test]
fn a_file_cut_at_any_byte_gives_no_sample_that_it_did_not_hold() {
    let sandbox = Sandbox::new();
    let results = samples("only", "a.wasm", [1_234_567.0, 1_234_568.0]);
    for text in [as_csv(&results), as_json(&results)] {
        for length in 0..text.len() {
            let path = sandbox.write("cut", &text[..length]);
            let Ok(report) = Report::of_files(&[path], &ReportOptions::default()) else {
                continue;
            };
            let report = json!(report);
            let kept = &text[..length];
            assert!(
                rows(&report["summaries"], &[])
                    .iter()
                    .all(|row| row["min"].as_f64() >= Some(1_234_567.0)),
                "{kept}"
            );
            let is_whole =
                kept.ends_with('\n') || (text.starts_with('a') && text[length..].starts_with('\n'));
            assert_eq!(
                rows(&report["warnings"], &[("kind", "unfinished")]).is_empty(),
                is_whole,
                "{kept}"
            );
        }
    }
}

#[test]
fn what_cannot_be_read_is_refused_at_its_line_and_past_a_limit() {
    let results = two_engines(1.0);
    let csv = as_csv(&results);
    let json = format!("{:#}", json!(results));
    for (text, why) in [
        ("[]".to_owned(), "holds no sample"),
        (
            csv.replacen("count", "cuont", 1),
            ":1: the header has no column `count`",
        ),
        (
            csv.replacen("1238270", "1.24E+06", 1),
            r#":2: "1.24E+06" is no `count`"#,
        ),
        (
            csv.replace('\n', "\r\n").replacen("1229628", "-5", 1),
            r#":5: "-5" is no `count`"#,
        ),
        (
            csv.replacen("Execution", "Linking", 1),
            r#":2: "Linking" is no `phase`"#,
        ),
        (
            csv.replacen(",nanoseconds", "", 1),
            ":2: the row has 8 cells",
        ),
        (json.replacen("1238270", "null", 1), ":4: this is no row"),
        (format!("{csv}\"{}", "x".repeat(2 << 20)), "limit of 1 MiB"),
        (
            format!("[{{\"arch\": \"{}", "x".repeat(2 << 20)),
            "limit of 1 MiB",
        ),
        (judged(&results).to_string(), "it is a report"),
    ] {
        report(text, "").exits(2).says(why);
    }
    let sandbox = Sandbox::new();
    sandbox.shell("truncate -s 5G huge");
    sandbox.run("report huge").exits(2).says("limit of 4 GiB");
    sandbox
        .run("report /dev/zero")
        .exits(2)
        .says("limit of 1 MiB");
}

#[test]
fn a_process_is_one_observation_even_when_its_id_recurs() {
    let mut results = samples("only", "a.wasm", steady(1e6));
    results.iter_mut().for_each(|row| row["process"] = json!(7));
    results.sort_by_key(|row| row["iteration"].as_u64());
    let summary = &judged(&results)["summaries"][0];
    assert_eq!(
        (&summary["observations"], &summary["min"]),
        (&json!(10), &json!(995_000.0))
    );
}

#[test]
fn files_are_never_pooled_and_architectures_are_never_compared() {
    let sandbox = Sandbox::new();
    let results = samples("same.so", "a.wasm", steady(1e6));
    sandbox.write("before.csv", as_csv(&results));
    sandbox.write(
        "after.json",
        as_json(&samples("same.so", "a.wasm", steady(2e6))),
    );
    sandbox
        .run("report before.csv after.json")
        .exits(0)
        .says("2.00x slower")
        .says("(after)")
        .says("separate runs");
    let mixed = as_csv(&results) + &as_csv(&results).replace("x86_64", "aarch64");
    let ran = report(mixed, "--format json")
        .exits(0)
        .says("different architectures")
        .json();
    assert!(ran["comparisons"] == json!([]) && ran["summaries"][0]["observations"] == 10);
}
