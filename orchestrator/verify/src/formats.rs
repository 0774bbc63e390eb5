//! The results of `verify` for a terminal, a pull request and a CI server.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_builder::Status;
use etalon_report::{View, markdown_table, markdown_text, words};
use etalon_support::{Failure, Result, printable, table};
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Cost, TargetResult, Verification};

fn tally(all: &[TargetResult]) -> String {
    if all.is_empty() {
        return "nothing verified".into();
    }
    let counts = all
        .iter()
        .map(|target| target.status)
        .sorted()
        .dedup_with_count();
    counts
        .map(|(count, status)| format!("{count} {status}"))
        .join(", ")
}

fn unreproduced(all: &[TargetResult]) -> impl Iterator<Item = &TargetResult> {
    all.iter()
        .filter(|target| target.status != Status::Reproduced)
}

fn indented(text: &str, margin: &str) -> String {
    text.lines()
        .map(|line| format!("{}\n", format!("{margin}{line}").trim_end()))
        .collect()
}

pub fn text(verification: &Verification) -> String {
    let all = &verification.targets;
    let rows = all.iter().map(|target| {
        let seconds = format!("{:.1}", target.seconds);
        [target.label.clone(), target.status_and_node(), seconds]
    });
    let mut text = table(["TARGET", "STATUS", "SECONDS"], rows, &[2]);
    for target in unreproduced(all) {
        text += &format!("\n{}: {}\n", target.label, target.status);
        text += &indented(&target.details, "  ");
    }
    for cost in &verification.costs {
        text += &format!("\n{}\n", printable(&cost.heading()));
        text.extend(
            cost.report
                .iter()
                .map(|report| report.text(&View::default(), &[])),
        );
    }
    format!("{text}\n{}\n", tally(all))
}

impl Cost {
    fn heading(&self) -> String {
        let targets = self.targets.join(", ");
        match &self.error {
            Some(why) => format!("The drift of {targets} is not measured: {why}"),
            None => format!("What the drift of {targets} costs:"),
        }
    }
}

/// Each input once, however many targets have it.
fn changed_inputs(all: &[TargetResult]) -> Vec<[String; 4]> {
    let mut targets = BTreeMap::<_, Vec<_>>::new();
    for target in all {
        for change in &target.changed_inputs {
            targets
                .entry(change)
                .or_default()
                .push(target.label.clone());
        }
    }
    let rows = targets.into_iter().map(|(change, labels)| {
        let [old, new] = [&change.old, &change.new]
            .map(|value| value.as_ref().map_or("(none)".into(), ToString::to_string));
        [
            change.subject(),
            old,
            new,
            words::list(&labels).unwrap_or_default(),
        ]
    });
    rows.collect()
}

fn changed_files(all: &[TargetResult]) -> Vec<[String; 5]> {
    let mut rows = Vec::new();
    for target in all.iter().filter(|target| target.status == Status::Drifted) {
        for (path, sizes) in &target.changed_files {
            let [old, new] =
                sizes.map(|bytes| bytes.map_or_else(String::new, |bytes| bytes.to_string()));
            let change = sizes[0].zip(sizes[1]).map(|(old, new)| {
                format!(
                    "{:+} ({})",
                    i128::from(new) - i128::from(old),
                    words::percent(new as f64 / old as f64)
                )
            });
            rows.push([
                target.label.clone(),
                path.clone(),
                old,
                new,
                change.unwrap_or_default(),
            ]);
        }
    }
    rows
}

/// Names hold no backtick or bar, and details are in indented code blocks, which nothing can close.
pub fn markdown(verification: &Verification) -> String {
    let all = &verification.targets;
    let mut text = format!(
        "## Reproducibility: {}\n\n| Target | Status | Seconds |\n| --- | --- | ---: |\n",
        tally(all)
    );
    for target in all {
        let status = target.status;
        let stress = if status == Status::Reproduced {
            ""
        } else {
            "**"
        };
        text += &format!(
            "| `{}` | {stress}{}{stress} | {:.1} |\n",
            target.label,
            target.status_and_node(),
            target.seconds
        );
    }
    let inputs = changed_inputs(all);
    if !inputs.is_empty() {
        text += "\n### What changed\n\n";
        text += &markdown_table(["Input", "Old", "New", "Targets"], inputs.iter(), &[]);
    }
    let files = changed_files(all);
    if !files.is_empty() {
        text += "\n### By how many bytes\n\n";
        text += &markdown_table(
            ["Target", "File", "Old", "New", "Change"],
            files.iter(),
            &[2, 3, 4],
        );
    }
    if !verification.costs.is_empty() {
        text += "\n### At what cost\n";
    }
    for cost in &verification.costs {
        text += &format!("\n{}\n", markdown_text(&cost.heading()));
        text.extend(
            cost.report
                .iter()
                .map(|report| format!("\n{}", report.markdown(&View::default()))),
        );
    }
    for target in unreproduced(all) {
        text += &format!("\n### `{}`: {}\n\n", target.label, target.status);
        text += &indented(&target.details, "    ");
    }
    text
}

pub fn junit(all: &[TargetResult]) -> Result<String> {
    let mut suite = TestSuite::new("etalon verify");
    for target in all {
        let mut status = match target.status {
            Status::Reproduced => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        status
            .set_type(target.status.to_string())
            .set_message(&*target.cause)
            .set_description(&*target.details);
        let mut case = TestCase::new(&*target.label, status);
        case.set_classname(&*target.folder)
            .set_time(Duration::from_secs_f64(target.seconds));
        suite.add_test_case(case);
    }
    let mut report = Report::new("etalon");
    report.add_test_suite(suite);
    report.to_string().map_err(Failure::input)
}
