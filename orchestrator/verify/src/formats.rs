//! The results of `verify` for a terminal, a pull request and a CI server.

use std::time::Duration;

use etalon_builder::Status;
use etalon_support::{Failure, Result, table};
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::TargetResult;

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

pub fn text(all: &[TargetResult]) -> String {
    let rows = all.iter().map(|target| {
        let seconds = format!("{:.1}", target.seconds);
        [target.label.clone(), target.status_and_node(), seconds]
    });
    let mut text = table(["TARGET", "STATUS", "SECONDS"], rows, &[2]);
    for target in unreproduced(all) {
        text += &format!("\n{}: {}\n", target.label, target.status);
        text += &indented(&target.details, "  ");
    }
    format!("{text}\n{}\n", tally(all))
}

/// Names hold no backtick or bar, and all else is in indented code blocks, which nothing can close.
pub fn markdown(all: &[TargetResult]) -> String {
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
