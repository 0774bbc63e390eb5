use std::path::PathBuf;

use etalon_history::{FileImport, Labels, Moment, text};
use etalon_server::Remote;
use etalon_support::{Failure, Result};
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files, Sightglass's CSV or JSON, LNT's reports or hyperfine's JSON; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The commit, version or number that was measured [default: the file's, else its date]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,

    /// The revision's date, for one that has no number and is in no repository [default: the run's, else the file's]
    #[arg(long, value_name = "DATE")]
    date: Option<Moment>,

    /// The machine or CI job that measured [default: the file's, else this one]
    #[arg(long, value_name = "NAME", env = "ETALON_MACHINE")]
    env: Option<String>,

    /// What was measured [default: the file's]
    #[arg(short, long, value_name = "NAME")]
    engine: Option<String>,

    /// An event of which more is better, as LNT's `score` is; repeat for more
    #[arg(long, value_name = "EVENT")]
    higher_is_better: Vec<String>,

    /// Take that back
    #[arg(long, value_name = "EVENT")]
    lower_is_better: Vec<String>,

    /// The engine's git repository, whose history orders the commits; a path is remembered. With --server it only resolves --revision [default: etalon.yaml's]
    #[arg(long, value_name = "URL_OR_PATH")]
    repo: Option<String>,

    /// Send the files to this `etalon serve`, one at a time, with the token in ETALON_TOKEN
    #[arg(long, value_name = "URL", env = "ETALON_SERVER")]
    server: Option<String>,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output
        .check(&[&args.files[..], &[context.workspace.settings.database()]].concat())?;
    let list = |events: &[String]| (!events.is_empty()).then(|| events.join(","));
    let labels = Labels {
        machine: args.env,
        engine: args.engine,
        revision: args.revision,
        date: args.date,
        higher_is_better: list(&args.higher_is_better),
        lower_is_better: list(&args.lower_is_better),
        ..Labels::default()
    };
    let import = FileImport::new(context, labels, args.repo.as_deref())?;
    let imported = match &args.server {
        Some(_) if import.has_unused_repository() => {
            return Err(Failure::input(
                "with --server, --repo only finds the commit of a --revision such as HEAD; leave it out, and name the repository under `repositories` in the server's etalon.yaml",
            ));
        }
        Some(address) => Remote::new(address, token()?)?.import_files(&import, &args.files)?,
        None => import.store(&args.files)?,
    };
    for warning in imported.iter().flat_map(|file| &file.warnings) {
        context.warn(warning);
    }
    args.output
        .print(&text::imported(&imported), &json!({"files": imported}))
}

fn token() -> Result<String> {
    match std::env::var("ETALON_TOKEN").unwrap_or_default().trim() {
        "" => Err(Failure::input(
            "--server needs a token in ETALON_TOKEN; `etalon token create`, on the server, makes one",
        )),
        token => Ok(token.to_owned()),
    }
}
