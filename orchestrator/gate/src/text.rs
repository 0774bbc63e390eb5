//! The gate's outcome, for a terminal or a CI log.

use etalon_report::{readable, words};
use etalon_support::{columns, short_rev, table};
use itertools::Itertools;

use crate::outcome::{Outcome, Row, Status};

/// With more rows than this, those that are the same are only counted.
const MOST_ROWS: usize = 30;

fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

pub(crate) fn render(outcome: &Outcome, is_failed: bool, declarations: &str) -> String {
    let groups = outcome
        .rows
        .iter()
        .into_group_map_by(|row| (&row.key.env, &row.key.way));
    let mut blocks: Vec<_> = groups
        .into_iter()
        .sorted_by_key(|(scope, _)| *scope)
        .map(|((env, way), mut rows)| {
            rows.sort_by_key(|row| row.status);
            let tally = (rows.chunk_by(|a, b| a.status == b.status))
                .map(|group| format!("{} {}", group.len(), word(group[0].status)))
                .join(", ");
            let title = columns(&[[format!("{env}, way {way}: {}", tally)]], &[]);
            rows.retain(|row| row.status != Status::Same || outcome.rows.len() <= MOST_ROWS);
            let heading = [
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
            if rows.is_empty() {
                title
            } else {
                title + &table(heading, rows.into_iter().map(line), &[3, 4, 5, 6, 7])
            }
        })
        .collect();
    let has = |status| outcome.rows.iter().any(|row| row.status == status);
    if has(Status::Unsure) {
        blocks.push("`unsure` means that the noise reaches past the tolerance. Counts from `--measure callgrind` have none,\nand --measure-baseline has less than timings from different days.\n".into());
    }
    if has(Status::Lost) {
        blocks.push("`lost` means that the commit has no result in that way: the benchmark failed, was skipped or was not run,\nor was measured under other conditions. `etalon gate --measure-baseline` judges it under the same ones.\n".into());
    }
    if has(Status::Tolerated) {
        blocks.push("`tolerated` is a change within the tolerance. The baseline stays, so such changes add up.\n".into());
    }
    let commit = short_rev(&outcome.commit);
    let verdict = if is_failed && !declarations.is_empty() {
        format!(
            "fails the gate. If the change is meant, add this to the commit's message:\n\n{declarations}"
        )
    } else if is_failed {
        "fails the gate.\n".into()
    } else if outcome.missing.is_some() {
        "cannot be judged, since a baseline is missing.\n".into()
    } else if outcome.rows.iter().all(|row| row.status == Status::New) {
        "starts a new baseline for every metric.\n".into()
    } else {
        "passes the gate.\n".into()
    };
    blocks.push(format!("{commit} {verdict}"));
    blocks.join("\n")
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
