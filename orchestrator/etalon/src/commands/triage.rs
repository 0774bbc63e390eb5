use std::process::ExitCode;

use etalon_history::view::{self, Case};
use etalon_history::{Action, State};
use etalon_model::{Event, SCHEMA, short_rev};
use etalon_report::{readable, shorten, words};
use serde_json::json;

use super::changes::{listing, range};
use crate::output::{Printing, columns, extended, table};
use crate::{Context, Failure, tracking};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A regression's number [default: list them]
    #[arg(value_name = "REGRESSION")]
    id: Option<i64>,

    /// Move it to, or list: detected, active, to-verify, fixed, wont-fix or ignored; a list also takes `all`
    #[arg(long)]
    state: Option<String>,

    /// Add to its log
    #[arg(long, value_name = "TEXT", requires = "id")]
    comment: Option<String>,

    /// Give it to this person, or with '' to nobody
    #[arg(long, value_name = "NAME", requires = "id")]
    assign: Option<String>,

    /// Rename it
    #[arg(long, value_name = "TEXT", requires = "id")]
    title: Option<String>,

    /// Link a bug, in any tracker
    #[arg(long, value_name = "URL", requires = "id")]
    link: Option<String>,

    /// Take a link away
    #[arg(long, value_name = "URL", requires = "id")]
    unlink: Option<String>,

    /// Merge it into this regression, which keeps its own state, title and assignee
    #[arg(long, value_name = "REGRESSION", requires = "id", conflicts_with_all = ["state", "title", "assign"])]
    merge_into: Option<i64>,

    /// Move these changes, with commas between them, to a new regression
    #[arg(
        long,
        value_name = "CHANGES",
        requires = "id",
        value_delimiter = ',',
        conflicts_with = "merge_into"
    )]
    split: Vec<i64>,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    tracking::check_printing(context, &args.printing)?;
    let mut database = tracking::up_to_date(context, false)?;
    let Some(id) = args.id else {
        let query = view::Query {
            state: args.state.unwrap_or("open".into()),
            ..view::Query::default()
        };
        let all = database.read(|db| view::regressions(db, &query))?.items;
        args.printing
            .print(&list(&all), &json!({"schema": SCHEMA, "regressions": all}))?;
        return Ok(ExitCode::SUCCESS);
    };
    let state = args
        .state
        .map(|own| own.parse::<State>())
        .transpose()
        .map_err(Failure::input)?;
    let actions = [
        state.map(|state| Action::State { state }),
        args.assign.map(|name| Action::Assign {
            assignee: Some(name),
        }),
        args.title.map(|title| Action::Rename { title }),
        args.link.map(|url| Action::Link { url }),
        args.unlink.map(|url| Action::Unlink { url }),
        args.comment.map(|text| Action::Comment { text }),
        args.merge_into.map(|into| Action::Merge { into }),
        (!args.split.is_empty()).then_some(Action::Split {
            changes: args.split,
        }),
    ];
    let case = database.write(|db| {
        let mut actions = actions.iter().flatten();
        let id = actions.try_fold(id, |id, action| action.apply(db, id, &tracking::actor()))?;
        view::case(db, id)
    })?;
    args.printing.print(
        &describe(&case),
        &extended(&case, json!({"schema": SCHEMA})),
    )?;
    Ok(ExitCode::SUCCESS)
}

fn list(all: &[view::Regression]) -> String {
    let lines = all.iter().map(|own| {
        [
            own.id.to_string(),
            own.state.to_string(),
            own.ratio.map(words::percent).unwrap_or_default(),
            own.series_count.to_string(),
            range(&own.good, &own.bad),
            own.assignee.clone().unwrap_or_default(),
            format!("{}: {}", own.engine, own.title),
        ]
    });
    match all {
        [] => "There is no such regression. `--state all` lists the closed ones too.\n".into(),
        _ => table(
            [
                "ID", "STATE", "CHANGE", "SERIES", "RANGE", "ASSIGNEE", "TITLE",
            ],
            lines,
            &[0, 2, 3],
        ),
    }
}

fn describe(case: &Case) -> String {
    let own = &case.regression;
    let facts = [
        Some((format!("#{}", own.id), own.title.clone())),
        Some(("State".into(), own.state.to_string())),
        own.merged_into
            .map(|other| ("Merged into".into(), format!("#{other}"))),
        own.assignee.clone().map(|name| ("Assignee".into(), name)),
        Some(("Range".into(), range(&own.good, &own.bad))),
        case.bisect
            .clone()
            .map(|command| ("Bisect".into(), command)),
    ];
    let links = case.links.iter().map(|url| ("Link".into(), url.clone()));
    let facts = Vec::from_iter(
        facts
            .into_iter()
            .flatten()
            .chain(links)
            .map(<[String; 2]>::from),
    );
    let mut blocks = vec![columns(&facts, &[])];
    blocks.extend((!case.changes.is_empty()).then(|| listing(&case.changes)));
    let suspects = (case.suspects.iter()).map(|own| {
        [
            short_rev(&own.id).into(),
            own.author.clone(),
            own.subject.clone(),
        ]
    });
    blocks.extend(
        (case.suspect_count > 0).then(|| table(["SUSPECT", "AUTHOR", "SUBJECT"], suspects, &[])),
    );
    blocks.extend(case.profiles.iter().map(|own| {
        let amount = |value| readable(value, &Event::named(&own.event));
        let lines = (own.functions.iter()).map(|row| {
            [
                amount(row.baseline),
                amount(row.candidate),
                shorten(&row.function.name, 70),
            ]
        });
        table(
            [
                "BEFORE",
                "AFTER",
                &format!("FUNCTION OF {}, {}", own.benchmark, own.phase),
            ],
            lines,
            &[0, 1],
        )
    }));
    let log = case.log.iter().map(|own| {
        let time = String::from_iter(own.time.to_string().chars().take(16)).replace('T', " ");
        [
            time,
            own.actor.clone().unwrap_or("Etalon".into()),
            own.text.clone(),
        ]
    });
    blocks.push(table(["TIME", "WHO", "LOG"], log, &[]));
    blocks.join("\n")
}
