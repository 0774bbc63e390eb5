//! The results of `verify` for a terminal, a pull request and a CI server.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_build::{Status, Verified};
use etalon_workspace::Kind;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::Failure;
use crate::output::columns;

fn label(target: &Verified) -> String {
    match &target.rev {
        _ if target.kind == Kind::Image => format!("{} image", target.name),
        _ if target.kind == Kind::Native => format!("{}:native", target.name),
        Some(rev) => format!("{}@{rev}", target.name),
        None => target.name.clone(),
    }
}

fn tally(all: &[Verified]) -> String {
    let mut counts = BTreeMap::<Status, usize>::new();
    for target in all {
        *counts.entry(target.outcome.status).or_default() += 1;
    }
    let counts = Vec::from_iter(
        counts
            .iter()
            .map(|(status, count)| format!("{count} {}", status.name())),
    );
    if counts.is_empty() {
        "nothing verified".into()
    } else {
        counts.join(", ")
    }
}

fn unsound(all: &[Verified]) -> impl Iterator<Item = &Verified> {
    all.iter()
        .filter(|target| target.outcome.status != Status::Reproduced)
}

/// The causes, then each file that differs.
fn details(target: &Verified) -> String {
    let mut lines = target.outcome.causes.clone();
    for mismatch in &target.outcome.mismatches {
        lines.push(format!("\n{}: {}", mismatch.path, mismatch.summary));
        for (name, side) in [("old", &mismatch.old), ("new", &mismatch.new)] {
            let Some(side) = side else { continue };
            let size = side
                .bytes
                .map(|bytes| format!(", {bytes} bytes"))
                .unwrap_or_default();
            let place = side
                .kept
                .as_ref()
                .map(|path| format!(", kept as {path}"))
                .unwrap_or_default();
            lines.push(format!("  {name}: {}{size}{place}", side.sha256.short()));
        }
        // The screen's own summary and file names have just been given.
        let screen = mismatch
            .difference
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let (head, body) = screen.split_once("\n\n").unwrap_or((&screen, ""));
        lines.extend(
            head.lines()
                .nth(1)
                .into_iter()
                .chain(body.lines())
                .map(|line| format!("  {line}")),
        );
    }
    lines
        .join("\n")
        .replace(|c: char| c.is_control() && c != '\n', " ")
}

fn indented(text: &str, margin: &str) -> String {
    text.lines()
        .map(|line| format!("{}\n", format!("{margin}{line}").trim_end()))
        .collect()
}

pub(super) fn text(all: &[Verified]) -> String {
    let mut rows = vec![["TARGET", "STATUS", "SECONDS"].map(String::from)];
    rows.extend(all.iter().map(|target| {
        [
            label(target),
            target.outcome.status.name().into(),
            format!("{:.1}", target.seconds),
        ]
    }));
    let mut text = columns(&rows, &[2]);
    for target in unsound(all) {
        text += &format!(
            "\n{}: {}\n{}",
            label(target),
            target.outcome.status.name(),
            indented(&details(target), "  ")
        );
    }
    format!("{text}\n{}\n", tally(all))
}

/// Names hold no backtick or bar, and all else is in indented code blocks, which nothing can close.
pub(super) fn markdown(all: &[Verified]) -> String {
    let mut text = format!(
        "## Reproducibility: {}\n\n| Target | Status | Seconds |\n| --- | --- | ---: |\n",
        tally(all)
    );
    for target in all {
        let status = target.outcome.status;
        let stress = if status == Status::Reproduced {
            ""
        } else {
            "**"
        };
        text += &format!(
            "| `{}` | {stress}{}{stress} | {:.1} |\n",
            label(target),
            status.name(),
            target.seconds
        );
    }
    for target in unsound(all) {
        text += &format!(
            "\n### `{}`: {}\n\n{}",
            label(target),
            target.outcome.status.name(),
            indented(&details(target), "    ")
        );
    }
    text
}

pub(super) fn junit(all: &[Verified]) -> Result<String, Failure> {
    let mut suite = TestSuite::new("etalon verify");
    for target in all {
        let mut status = match target.outcome.status {
            Status::Reproduced => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let cause = target
            .outcome
            .causes
            .first()
            .and_then(|cause| cause.lines().next());
        status
            .set_type(target.outcome.status.name())
            .set_message(cause.unwrap_or_default())
            .set_description(details(target));
        let mut case = TestCase::new(label(target), status);
        case.set_classname(target.kind.folder())
            .set_time(Duration::from_secs_f64(target.seconds));
        suite.add_test_case(case);
    }
    let mut report = Report::new("etalon");
    report.add_test_suite(suite);
    report.to_string().map_err(Failure::input)
}
