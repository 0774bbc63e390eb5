//! The history, as tables for a terminal.

use etalon_model::Event;
use etalon_report::{readable, shorten, words};
use etalon_support::{columns, short_rev, table};
use itertools::Itertools;

use crate::view::{self, Change, RegressionDetails};
use crate::{ChangeKind, Imported, SeriesKind};

/// More files than this are only counted.
const MOST_LISTED: usize = 20;

fn range(good: &str, bad: &str) -> String {
    format!("{}..{}", short_rev(good), short_rev(bad))
}

/// The machine, and any unusual conditions of measuring.
fn machine_label(machine: &str, conditions: Option<&str>) -> String {
    match conditions {
        Some(conditions) => format!("{machine} ({conditions})"),
        None => machine.to_owned(),
    }
}

/// How much a series changed, or in what way.
pub fn amount(change: &Change) -> String {
    let amount = match (change.kind, change.ratio) {
        (ChangeKind::Failure, _) if change.worse => "fails".into(),
        (ChangeKind::Failure, _) => "passes".into(),
        (ChangeKind::Drift, Some(ratio)) => format!("drifts {}", words::percent(ratio)),
        (_, Some(ratio)) => words::percent(ratio),
        (_, None) => format!("{} to {}", change.before, change.after),
    };
    match change.cause {
        Some(cause) => format!("{amount} (new {cause})"),
        None => amount,
    }
}

pub fn metric(change: &Change) -> String {
    let Change { phase, event, .. } = change;
    match change.series_kind {
        SeriesKind::Failures => String::new(),
        SeriesKind::Ratio => format!("{phase}/{event} ratio"),
        _ => format!("{phase}/{event}"),
    }
}

/// The first line of what each failing benchmark said.
pub fn messages(changes: &[Change]) -> impl Iterator<Item = [String; 2]> {
    let lines = changes.iter().filter_map(|change| {
        let line = change.message.as_ref()?.lines().next()?;
        Some([change.benchmark.clone(), line.to_owned()])
    });
    lines.unique()
}

pub fn changes(changes: &[Change]) -> String {
    let lines = changes.iter().map(|change| {
        let status = match change.regression.zip(change.state) {
            _ if change.withdrawn => "no longer found".into(),
            Some((id, _)) if change.recovered => format!("#{id} recovered"),
            Some((id, state)) => format!("#{id} {state}"),
            None => "improved".into(),
        };
        let flags = change.engine_flags.as_ref();
        let flags = flags.map_or(String::new(), |flags| format!(" {flags}"));
        let machine = machine_label(&change.machine, change.conditions.as_deref());
        [
            change.id.to_string(),
            range(&change.good, &change.bad),
            amount(change),
            status,
            change.benchmark.clone(),
            metric(change),
            format!("{}{flags} on {machine}", change.engine),
        ]
    });
    table(
        [
            "ID",
            "RANGE",
            "CHANGE",
            "REGRESSION",
            "BENCHMARK",
            "METRIC",
            "ENGINE",
        ],
        lines,
        &[0, 2],
    )
}

pub fn regressions(all: &[view::Regression]) -> String {
    let lines = all.iter().map(|regression| {
        [
            regression.id.to_string(),
            regression.state.to_string(),
            regression.ratio.map(words::percent).unwrap_or_default(),
            regression.series_count.to_string(),
            range(&regression.good, &regression.bad),
            regression.assignee.clone().unwrap_or_default(),
            format!("{}: {}", regression.engine, regression.title),
        ]
    });
    match all {
        [] => "There is no regression to list. `--state all` lists the closed ones too.\n".into(),
        _ => table(
            [
                "ID", "STATE", "CHANGE", "SERIES", "RANGE", "ASSIGNEE", "TITLE",
            ],
            lines,
            &[0, 2, 3],
        ),
    }
}

pub fn case(details: &RegressionDetails) -> String {
    let regression = &details.regression;
    let mut facts = vec![
        [format!("#{}", regression.id), regression.title.clone()],
        ["State".into(), regression.state.to_string()],
    ];
    let merged_into = regression.merged_into.map(|other| format!("#{other}"));
    for (name, value) in [
        ("Merged into", merged_into),
        ("Assignee", regression.assignee.clone()),
        ("Range", Some(range(&regression.good, &regression.bad))),
        ("Bisect", details.bisect.clone()),
    ] {
        facts.extend(value.map(|value| [name.into(), value]));
    }
    facts.extend(details.links.iter().map(|url| ["Link".into(), url.clone()]));
    let mut blocks = vec![columns(&facts, &[])];
    if !details.changes.is_empty() {
        blocks.push(changes(&details.changes));
    }
    if regression.kind == ChangeKind::Failure {
        blocks.push(table(
            ["FAILING", "MESSAGE"],
            messages(&details.changes),
            &[],
        ));
    }
    if details.suspect_count > 0 {
        let suspects = details.suspects.iter().map(view::Commit::cells);
        blocks.push(table(["SUSPECT", "AUTHOR", "SUBJECT"], suspects, &[]));
    }
    blocks.extend(details.profiles.iter().map(|profile| {
        let amount = |value| readable(value, &Event::named(&profile.event));
        let lines = profile.functions.iter().map(|row| {
            [
                amount(row.baseline),
                amount(row.candidate),
                shorten(&row.function.name, 70),
            ]
        });
        let function = format!("FUNCTION OF {}, {}", profile.benchmark, profile.phase);
        table(["BEFORE", "AFTER", &function], lines, &[0, 1])
    }));
    let log = details.log.iter().map(|entry| {
        let time = format!("{:.16}", entry.time.to_string()).replace('T', " ");
        [
            time,
            entry.actor.clone().unwrap_or("Etalon".into()),
            entry.text.clone(),
        ]
    });
    blocks.push(table(["TIME", "WHO", "LOG"], log, &[]));
    blocks.join("\n")
}

pub fn runs(runs: &[view::Run]) -> String {
    let lines = runs.iter().map(|run| {
        let engine = format!(
            "{}@{} {}",
            run.engine,
            short_rev(&run.revision),
            run.engine_flags.as_deref().unwrap_or_default()
        );
        [
            run.id.to_string(),
            engine,
            machine_label(&run.machine, run.conditions.as_deref()),
            run.points.to_string(),
            run.failure_count.to_string(),
            run.file.clone(),
        ]
    });
    let heading = ["RUN", "ENGINE", "MACHINE", "POINTS", "FAILED", "FILE"];
    table(heading, lines, &[0, 3, 4])
}

pub fn imported(imported: &[Imported]) -> String {
    let lines = imported.iter().map(|file| {
        let runs = file.runs.iter().join(", ");
        let points = if file.new {
            file.points.to_string()
        } else {
            "known".into()
        };
        [file.file.clone(), file.format.clone(), points, runs]
    });
    let listing = (imported.len() <= MOST_LISTED)
        .then(|| table(["FILE", "FORMAT", "POINTS", "RUNS"], lines, &[2]) + "\n");
    let new = imported.iter().filter(|file| file.new).count();
    format!(
        "{}Imported {} points from {new} of {} files{}.\n",
        listing.unwrap_or_default(),
        imported.iter().map(|file| file.points).sum::<i64>(),
        imported.len(),
        if new < imported.len() {
            "; the history had the rest already"
        } else {
            ""
        }
    )
}
