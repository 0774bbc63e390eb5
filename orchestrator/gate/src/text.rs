//! The gate's outcome, for a terminal or a pull request.

use etalon_report::{markdown_table, markdown_text, readable, words};
use etalon_support::{columns, printable, short_rev, table};
use itertools::Itertools;

use crate::outcome::{Outcome, Row, Status};

/// With more rows than this, those that are the same are only counted.
const MOST_ROWS: usize = 30;
const HEADING: [&str; 9] = [
    "STATUS",
    "BENCHMARK",
    "METRIC",
    "BASELINE",
    "VALUE",
    "CHANGE",
    "NOISE",
    "LIMIT",
    "SINCE",
];
const NUMBERS: [usize; 5] = [3, 4, 5, 6, 7];
const EXPLANATIONS: [(Status, &str); 3] = [
    (
        Status::Unsure,
        "`unsure` means that the noise reaches past the tolerance. Counts from `--measure callgrind` have none,\nand --measure-baseline has less than timings from different days.\n",
    ),
    (
        Status::Lost,
        "`lost` means that the commit has no result in that way: the benchmark failed, was skipped or was not run,\nor was measured under other conditions. `etalon gate --measure-baseline` judges it under the same ones.\n",
    ),
    (
        Status::Tolerated,
        "`tolerated` is a change within the tolerance. The baseline stays, so such changes add up.\n",
    ),
];
const DECLARE: &str = "If the change is meant, add this to the commit's message:";

/// The rows of one environment and way.
struct Section {
    title: String,
    lines: Vec<[String; 9]>,
}

fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

pub(crate) fn text(outcome: &Outcome, is_failed: bool, declarations: &str) -> String {
    let mut blocks = Vec::new();
    for Section { title, lines } in sections(outcome) {
        let mut block = columns(&[[title]], &[]);
        if !lines.is_empty() {
            block += &table(HEADING, lines, &NUMBERS);
        }
        blocks.push(block);
    }
    blocks.extend(explanations(outcome));
    let verdict = verdict(outcome, is_failed);
    blocks.push(if is_failed && !declarations.is_empty() {
        format!("{verdict}. {DECLARE}\n\n{declarations}")
    } else {
        format!("{verdict}.\n")
    });
    blocks.join("\n")
}

/// A pull request shows no standard error, so this has the errors and warnings too.
pub(crate) fn markdown(
    outcome: &Outcome,
    is_failed: bool,
    declarations: &str,
    errors: &[String],
) -> String {
    let mut blocks = vec![format!("### {}\n", verdict(outcome, is_failed))];
    for Section { title, lines } in sections(outcome) {
        blocks.push(format!("#### {}\n", markdown_text(&title)));
        if !lines.is_empty() {
            blocks.push(markdown_table(HEADING, lines.iter(), &NUMBERS));
        }
    }
    let errors = errors.iter().map(|error| ("Error", error));
    let warnings = outcome
        .warnings
        .iter()
        .map(|warning| ("Warning", &warning.message));
    let item =
        |(kind, message): (&str, &String)| format!("- **{kind}:** {}\n", markdown_text(message));
    blocks.push(errors.chain(warnings).map(item).collect());
    blocks.extend(explanations(outcome));
    if is_failed && !declarations.is_empty() {
        // Unlike a fence, an indented block cannot be closed by a benchmark's name.
        let lines = declarations
            .lines()
            .map(|line| format!("    {}\n", printable(line)));
        blocks.push(format!("{DECLARE}\n\n{}", lines.collect::<String>()));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn sections(outcome: &Outcome) -> impl Iterator<Item = Section> {
    let groups = outcome
        .rows
        .iter()
        .into_group_map_by(|row| (&row.key.env, &row.key.way));
    let groups = groups.into_iter().sorted_by_key(|(scope, _)| *scope);
    groups.map(|((env, way), mut rows)| {
        rows.sort_by_key(|row| row.status);
        let tally = (rows.chunk_by(|a, b| a.status == b.status))
            .map(|group| format!("{} {}", group.len(), word(group[0].status)))
            .join(", ");
        rows.retain(|row| row.status != Status::Same || outcome.rows.len() <= MOST_ROWS);
        Section {
            title: format!("{env}, way {way}: {tally}"),
            lines: rows.into_iter().map(line).collect(),
        }
    })
}

fn explanations(outcome: &Outcome) -> impl Iterator<Item = String> {
    EXPLANATIONS
        .into_iter()
        .filter(|(status, _)| outcome.rows.iter().any(|row| row.status == *status))
        .map(|(_, text)| text.to_owned())
}

fn verdict(outcome: &Outcome, is_failed: bool) -> String {
    let verdict = if is_failed {
        "fails the gate"
    } else if outcome.missing.is_some() {
        "cannot be judged, since a baseline is missing"
    } else if outcome.rows.iter().all(|row| row.status == Status::New) {
        "starts a new baseline for every metric"
    } else {
        "passes the gate"
    };
    format!("{} {verdict}", short_rev(&outcome.commit))
}

fn line(row: &Row) -> [String; 9] {
    let event = row.key.event();
    let judgement = row.judgement;
    let noise = judgement
        .high
        .zip(judgement.ratio)
        .filter(|&(high, ratio)| high > ratio && ratio > 0.0);
    let since = row.baseline_commit.as_deref().zip(row.anchor);
    [
        Some(word(row.status)),
        Some(row.key.benchmark.clone()),
        Some(row.key.metric.clone()),
        row.baseline.map(|value| readable(value, &event)),
        row.value.map(|value| readable(value, &event)),
        judgement
            .ratio
            .map(words::percent)
            .or(judgement.low.map(|_| "from 0".into())),
        noise.map(|(high, ratio)| words::percent(high / ratio).replace('+', "±")),
        Some(format!("{}%", row.tolerance_percent.percent())),
        since.map(|(commit, anchor)| format!("{} ({})", &commit[..8], word(anchor))),
    ]
    .map(Option::unwrap_or_default)
}
