use std::path::PathBuf;

use etalon_history::{Database, text, view};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Copy the database to a new file, even while the server runs
    Backup { file: PathBuf },
    /// List the runs, the latest to arrive first
    Runs {
        /// Only runs whose machine, engine, flags, conditions, revision or subject hold all of these
        #[arg(value_name = "WORD")]
        words: Vec<String>,

        #[command(flatten)]
        output: OutputArgs,
    },
    /// Take out runs that were wrong, or wrongly labelled
    Forget {
        /// Their numbers
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<i64>,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    let path = context.workspace.settings.database();
    if !path.exists() {
        return Err(Failure::input(format!(
            "there is no history at {}; import results, or set ETALON_DATA_DIR",
            path.display()
        )));
    }
    let mut database = Database::open(&path)?;
    match command {
        Command::Backup { file } => {
            database.back_up(&file)?;
            context.note(format!("copied {} to {}", path.display(), file.display()));
        }
        Command::Forget { runs } => {
            database.forget(&runs)?;
            context.note(format_args!("forgot {} runs", runs.len()));
        }
        Command::Runs { words, output } => {
            output.check(&[path])?;
            let query = view::Query {
                q: words.join(" "),
                ..view::Query::default()
            };
            let runs = database.read(|db| view::runs(db, &query))?.items;
            output.print(&text::runs(&runs), &json!({"runs": runs}))?;
        }
    }
    Ok(())
}
