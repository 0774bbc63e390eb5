use std::process::ExitCode;

use etalon_history::view::{self, Change};
use etalon_model::{SCHEMA, short_rev};
use etalon_report::words;
use serde_json::json;

use crate::output::{Printing, table};
use crate::{Context, Failure, tracking};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only series whose benchmark, phase, event, engine, flags, conditions or machine hold all of these
    #[arg(value_name = "WORD")]
    words: Vec<String>,

    /// Look at every series again, and not only at those with new results
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    tracking::check_printing(context, &args.printing)?;
    let query = view::Query {
        q: args.words.join(" "),
        ..view::Query::default()
    };
    let (changes, series) = tracking::up_to_date(context, args.full)?.read(|db| {
        let counted = view::Query {
            limit: Some(0),
            ..query.clone()
        };
        Ok((
            view::changes(db, &query)?.items,
            view::series(db, &counted)?.total,
        ))
    })?;
    let text = match (changes.len(), series) {
        (0, 0) if args.words.is_empty() => {
            "The history is empty. `etalon import` adds results to it.\n".into()
        }
        (0, _) => format!("No change was found in {series} series.\n"),
        (count, _) => format!(
            "{}\nFound {count} in {series} series. `etalon triage` tracks the regressions.\n",
            listing(&changes)
        ),
    };
    args.printing
        .print(&text, &json!({"schema": SCHEMA, "changes": changes}))?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn range(good: &str, bad: &str) -> String {
    format!("{}..{}", short_rev(good), short_rev(bad))
}

/// The machine, and any unusual conditions of measuring.
pub(super) fn setting(machine: &str, conditions: Option<&str>) -> String {
    conditions.map_or_else(|| machine.to_owned(), |own| format!("{machine} ({own})"))
}

pub(super) fn listing(changes: &[Change]) -> String {
    let lines = changes.iter().map(|own| {
        let news = match own.regression.zip(own.state) {
            _ if own.withdrawn => "no longer found".into(),
            Some((id, _)) if own.recovered => format!("#{id} recovered"),
            Some((id, state)) => format!("#{id} {state}"),
            None => "improved".into(),
        };
        let flags = own.engine_flags.as_ref().map(|flags| format!(" {flags}"));
        [
            own.id.to_string(),
            range(&own.good, &own.bad),
            own.ratio.map_or_else(
                || format!("{} to {}", own.before, own.after),
                words::percent,
            ),
            news,
            own.benchmark.clone(),
            format!("{}/{}", own.phase, own.event),
            format!(
                "{}{} on {}",
                own.engine,
                flags.unwrap_or_default(),
                setting(&own.machine, own.conditions.as_deref())
            ),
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
