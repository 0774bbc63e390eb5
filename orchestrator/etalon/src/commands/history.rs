use std::path::PathBuf;
use std::process::ExitCode;

use etalon_history::view;
use etalon_model::{SCHEMA, short_rev};
use serde_json::json;

use super::changes::setting;
use crate::output::{Printing, table};
use crate::{Context, Failure, tracking};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Copy the database to a new file, even while the server runs
    Backup { file: PathBuf },
    /// List the runs, the latest to arrive first
    Runs {
        /// Only runs whose machine, engine, flags, conditions, revision or subject hold all of these
        #[arg(value_name = "WORD")]
        words: Vec<String>,

        #[command(flatten)]
        printing: Printing,
    },
    /// Take out runs that were wrong, or wrongly labelled
    Forget {
        /// Their numbers
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<i64>,
    },
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let path = context.workspace.settings.database();
    if !path.exists() {
        return Err(Failure::input(format!(
            "there is no history at {}; import results, or set ETALON_DATA_DIR",
            path.display()
        )));
    }
    let mut database = tracking::open(context)?;
    match args.command {
        Command::Backup { file } => {
            database.back_up(&file)?;
            context.progress.say(format_args!(
                "copied {} to {}",
                path.display(),
                file.display()
            ));
        }
        Command::Forget { runs } => {
            database.forget(&runs)?;
            context
                .progress
                .say(format_args!("forgot {} runs", runs.len()));
        }
        Command::Runs { words, printing } => {
            tracking::check_printing(context, &printing)?;
            let query = view::Query {
                q: words.join(" "),
                ..view::Query::default()
            };
            let runs = database.read(|db| view::runs(db, &query))?.items;
            let lines = runs.iter().map(|own| {
                let engine = format!(
                    "{}@{} {}",
                    own.engine,
                    short_rev(&own.revision),
                    own.engine_flags.as_deref().unwrap_or_default()
                );
                [
                    own.id.to_string(),
                    engine,
                    setting(&own.machine, own.conditions.as_deref()),
                    own.points.to_string(),
                    own.file.clone(),
                ]
            });
            let text = table(
                ["RUN", "ENGINE", "MACHINE", "POINTS", "FILE"],
                lines,
                &[0, 3],
            );
            printing.print(&text, &json!({"schema": SCHEMA, "runs": runs}))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
