//! The gate's outcome, for a terminal or a CI log.

use std::collections::BTreeMap;

use etalon_investigate::gate::{Outcome, Row, Status};
use etalon_model::short_rev;
use etalon_report::{columns, readable, words};

use crate::output::table;

/// With more rows than this, those that are the same are only counted.
const MOST_ROWS: usize = 30;

fn word(own: impl std::fmt::Debug) -> String {
    format!("{own:?}").to_lowercase()
}

pub(super) fn of(outcome: &Outcome, is_failed: bool, declarations: &str) -> String {
    let mut groups = BTreeMap::<_, Vec<&Row>>::new();
    for row in &outcome.rows {
        groups
            .entry((&row.key.env, &row.key.way))
            .or_default()
            .push(row);
    }
    let mut blocks = Vec::from_iter(groups.into_iter().map(|((env, way), mut rows)| {
        rows.sort_by_key(|row| row.status);
        let tally = (rows.chunk_by(|a, b| a.status == b.status))
            .map(|own| format!("{} {}", own.len(), word(own[0].status)));
        let title = columns(
            &[[format!(
                "{env}, way {way}: {}",
                Vec::from_iter(tally).join(", ")
            )]],
            &[],
        );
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
        match rows.is_empty() {
            true => title,
            false => title + &table(heading, rows.into_iter().map(line), &[3, 4, 5, 6, 7]),
        }
    }));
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
    blocks.push(match (is_failed, declarations.is_empty()) {
        (true, false) => format!("{commit} fails the gate. If the change is meant, add this to the commit's message:\n\n{declarations}"),
        (true, true) => format!("{commit} fails the gate.\n"),
        _ if outcome.missing.is_some() => format!("{commit} cannot be judged, since a baseline is missing.\n"),
        _ if outcome.rows.iter().all(|row| row.status == Status::New) => format!("{commit} starts a new baseline for every metric.\n"),
        _ => format!("{commit} passes the gate.\n"),
    });
    blocks.join("\n")
}

fn line(row: &Row) -> [String; 9] {
    let (event, judgement) = (row.key.event(), row.judgement);
    let noise = judgement
        .high
        .zip(judgement.ratio)
        .filter(|&(high, ratio)| high > ratio && ratio > 0.0);
    let since = row.baseline_commit.as_deref().zip(row.anchor);
    [
        Some(word(row.status)),
        Some(row.key.benchmark.clone()),
        Some(row.key.metric.clone()),
        row.baseline.map(|own| readable(own, &event)),
        row.value.map(|own| readable(own, &event)),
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
