//! Run files that are damaged, or that do not belong together.

use serde_json::Value;

use crate::support::measuring::executions;
use crate::support::{RUN_V1, Sandbox, rows};

fn report(texts: &[&str]) -> crate::support::Ran {
    let sandbox = Sandbox::new();
    let names = texts.iter().enumerate().map(|(index, text)| {
        sandbox
            .write(format!("run{index}"), text)
            .display()
            .to_string()
    });
    sandbox.run(&format!(
        "report --format json {}",
        names.into_iter().collect::<Vec<_>>().join(" ")
    ))
}

fn observations(report: &Value) -> u64 {
    executions(&report["summaries"], "nanoseconds")[0]["observations"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_rounds_and_no_part_of_another() {
    let lines: Vec<_> = RUN_V1.split_inclusive('\n').collect();
    let last_round = lines
        .iter()
        .rposition(|line| line.contains(r#""type":"round""#))
        .unwrap();
    let before = lines[..last_round].concat();
    let whole = observations(&report(&[RUN_V1]).json());
    for (length, ending) in [
        (1, ""),
        (20, "\n"),
        (200, ""),
        (lines[last_round].len() - 4, "\r\n"),
    ] {
        let cut = format!("{before}{}{ending}", &lines[last_round][..length]);
        let ran = report(&[&cut])
            .exits(0)
            .says(&format!(":{}: the file is cut", last_round + 1));
        assert_eq!(observations(&ran.json()), whole - 1);
    }
}

#[test]
fn an_editors_line_ends_and_byte_order_mark_change_nothing() {
    let edited = format!("\u{feff}{}", RUN_V1.replace('\n', "\r\n\r\n"));
    for text in [edited, RUN_V1.replace('\n', "\r")] {
        assert_eq!(report(&[&text]).exits(0).json(), report(&[RUN_V1]).json());
    }
}

#[test]
fn a_file_that_cannot_be_trusted_is_refused_at_its_line() {
    for (text, why) in [
        (String::new(), "is empty"),
        ("a,b\n1,2\n".into(), ":1: this is neither a run file nor"),
        (
            RUN_V1.replacen(r#""schema":1"#, r#""schema":9"#, 1),
            "upgrade Etalon",
        ),
        (
            RUN_V1.replacen(r#""nanoseconds":["#, r#""nanoseconds":[-"#, 1),
            "restore the line",
        ),
        (
            RUN_V1.replacen(r#""engine":"wasmi""#, r#""engine":"x""#, 1),
            r#"the header has no "x""#,
        ),
        (RUN_V1.repeat(2), "a second run begins here"),
    ] {
        report(&[&text]).exits(2).says(why);
    }
}

#[test]
fn runs_are_compared_only_if_they_measured_the_same_thing_on_the_same_machine() {
    let compared = |other: &str| {
        let report = report(&[RUN_V1, other]).exits(0).json();
        assert_eq!(observations(&report), 3, "runs were pooled");
        (
            rows(&report["comparisons"], &[("candidate", "wasmtime (run1)")]).len(),
            report["warnings"].to_string(),
        )
    };
    let (count, warnings) = compared(RUN_V1);
    assert!(count > 0 && warnings.contains("separate runs"));
    let header: Value = serde_json::from_str(RUN_V1.lines().next().unwrap()).unwrap();
    for (field, other, what) in [
        (&header["host"]["arch"], "riscv64", "architectures"),
        (&header["host"]["name"], "another", "machines"),
        (&header["settings"]["workload"], "default", "workloads"),
        (
            &header["benchmarks"][0]["sha256"],
            &"a".repeat(64),
            "benchmark digests",
        ),
    ] {
        let (count, warnings) =
            compared(&RUN_V1.replace(&field.to_string(), &format!("{other:?}")));
        assert!(
            count == 0 && warnings.contains(&format!("different {what}")),
            "{warnings}"
        );
    }
}
