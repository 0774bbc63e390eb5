use etalon_history::view::{self};
use etalon_history::{Action, State, current_user, open_updated, text};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A regression's number [default: list them]
    #[arg(value_name = "REGRESSION", value_parser = parse_number)]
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
    #[arg(long, value_name = "REGRESSION", value_parser = parse_number, requires = "id", conflicts_with_all = ["state", "title", "assign"])]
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
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output
        .check(&[context.workspace.settings.database()])?;
    let mut database = open_updated(context, false)?;
    let Some(id) = args.id else {
        let query = view::Query {
            state: args.state.unwrap_or("open".into()),
            ..view::Query::default()
        };
        let all = database.read(|db| view::regressions(db, &query))?.items;
        args.output
            .print(&text::regressions(&all), &json!({"regressions": all}))?;
        return Ok(());
    };
    let state = args
        .state
        .map(|state| state.parse::<State>())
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
        let id = actions.try_fold(id, |id, action| {
            action.apply(db, id, &current_user(context))
        })?;
        view::case(db, id)
    })?;
    args.output.print(&text::case(&case), &case)
}

/// A regression's number, which tables print after a `#`.
fn parse_number(text: &str) -> Result<i64, std::num::ParseIntError> {
    text.trim_start_matches('#').parse()
}
