use etalon_history::{open_updated, text, view};
use etalon_support::Result;
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only series whose benchmark, phase, event, engine, flags, conditions or machine hold all of these
    #[arg(value_name = "WORD")]
    words: Vec<String>,

    /// Look at every series again, and not only at those with new results
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output
        .check(&[context.workspace.settings.database()])?;
    let mut query = view::Query {
        q: args.words.join(" "),
        ..view::Query::default()
    };
    let mut database = open_updated(context, args.full)?;
    let changes = database.read(|db| view::changes(db, &query))?.items;
    query.limit = Some(0);
    let series = database.read(|db| view::series(db, &query))?.total;
    let text = match (changes.len(), series) {
        (0, 0) if args.words.is_empty() => {
            "The history is empty. `etalon import` adds results to it.\n".into()
        }
        (0, _) => format!("No change was found in {series} series.\n"),
        (count, _) => format!(
            "{}\nFound {count} in {series} series. `etalon triage` tracks the regressions.\n",
            text::changes(&changes)
        ),
    };
    args.output.print(&text, &json!({"changes": changes}))
}
