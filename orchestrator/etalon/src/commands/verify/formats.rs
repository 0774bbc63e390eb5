//! The results of `verify` for a terminal, a pull request and a CI server.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_build::{Status, Verified};
use etalon_model::printable;
use etalon_workspace::Kind;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Failure;
use crate::output::{columns, extended};

/// One target's result, as every format needs it, and as it comes back from a node.
#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    pub(super) label: String,
    folder: String,
    pub(super) status: Status,
    /// Whether the machine, and not the target, is to blame for a failure.
    #[serde(default)]
    pub(super) is_untried: bool,
    seconds: f64,
    cause: String,
    details: String,
    node: Option<String>,
    pub(super) document: Value,
}

impl Line {
    pub(super) fn of(target: &Verified, node: Option<String>) -> Self {
        let cause = target
            .outcome
            .causes
            .first()
            .and_then(|cause| cause.lines().next());
        Self {
            label: label(target),
            folder: target.kind.folder().into(),
            status: target.outcome.status,
            is_untried: target.outcome.is_untried,
            seconds: target.seconds,
            cause: cause.unwrap_or_default().into(),
            details: details(target),
            document: json!(extended(target, json!({"node": node}))),
            node,
        }
    }

    fn standing(&self) -> String {
        let place = self.node.as_ref().map(|node| format!(" on {node}"));
        format!("{}{}", self.status.name(), place.unwrap_or_default())
    }
}

fn label(target: &Verified) -> String {
    match &target.rev {
        _ if target.kind == Kind::Image => format!("{} image", target.name),
        _ if target.kind == Kind::Native => format!("{}:native", target.name),
        Some(rev) => format!("{}@{rev}", target.name),
        None => target.name.clone(),
    }
}

fn tally(all: &[Line]) -> String {
    let mut counts = BTreeMap::<Status, usize>::new();
    for target in all {
        *counts.entry(target.status).or_default() += 1;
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

fn unsound(all: &[Line]) -> impl Iterator<Item = &Line> {
    all.iter()
        .filter(|target| target.status != Status::Reproduced)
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
    printable(&lines.join("\n"))
}

fn indented(text: &str, margin: &str) -> String {
    text.lines()
        .map(|line| format!("{}\n", format!("{margin}{line}").trim_end()))
        .collect()
}

pub(super) fn text(all: &[Line]) -> String {
    let mut rows = vec![["TARGET", "STATUS", "SECONDS"].map(String::from)];
    rows.extend(all.iter().map(|target| {
        [
            target.label.clone(),
            target.standing(),
            format!("{:.1}", target.seconds),
        ]
    }));
    let mut text = columns(&rows, &[2]);
    for target in unsound(all) {
        text += &format!(
            "\n{}: {}\n{}",
            target.label,
            target.status.name(),
            indented(&target.details, "  ")
        );
    }
    format!("{text}\n{}\n", tally(all))
}

/// Names hold no backtick or bar, and all else is in indented code blocks, which nothing can close.
pub(super) fn markdown(all: &[Line]) -> String {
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
            target.standing(),
            target.seconds
        );
    }
    for target in unsound(all) {
        text += &format!(
            "\n### `{}`: {}\n\n{}",
            target.label,
            target.status.name(),
            indented(&target.details, "    ")
        );
    }
    text
}

pub(super) fn junit(all: &[Line]) -> Result<String, Failure> {
    let mut suite = TestSuite::new("etalon verify");
    for target in all {
        let mut status = match target.status {
            Status::Reproduced => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        status
            .set_type(target.status.name())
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
