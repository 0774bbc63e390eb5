use std::path::PathBuf;

use etalon_gate::RecordRequest;
use etalon_support::{Result, short_rev};
use etalon_workspace::Context;

use super::notes::NotesArgs;
use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file that `etalon run` saved; `-` is standard input
    run_file: PathBuf,

    /// The commit that was measured [default: HEAD]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,

    /// The machine or CI job; each is compared only with itself
    #[arg(long, value_name = "NAME", env = "ETALON_ENV", default_value = "local", value_parser = parse_env)]
    env: String,

    /// Which of the run's engines, by its label; repeat for more [default: those built from the commit]
    #[arg(short, long = "engine", value_name = "NAME")]
    engines: Vec<String>,

    /// Record this event, or `all`; repeat for more [default: what the run was to measure, and code size]
    #[arg(long = "event", value_name = "EVENT")]
    events: Vec<String>,

    /// Then merge with this remote's notes, and push
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, default_missing_value = "origin")]
    push: Option<String>,

    #[command(flatten)]
    notes: NotesArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn parse_env(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.trim() != text || text.contains(char::is_control) {
        Err("give a name such as ci-x86, with no tab, line break or outer space")
    } else {
        Ok(text.to_owned())
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(std::slice::from_ref(&args.run_file))?;
    let repository = args.notes.open(context)?;
    let request = RecordRequest {
        run_file: args.run_file,
        revision: args.revision,
        env: args.env,
        engines: args.engines,
        events: args.events,
    };
    let recorded = etalon_gate::record(&repository, &request)?;
    let text = format!(
        "Recorded {} metrics of {} on {}, in {}.\n",
        recorded.metrics,
        recorded.env,
        short_rev(&recorded.commit),
        recorded.reference
    );
    args.output.print(&text, &recorded)?;
    if let Some(remote) = &args.push {
        repository.push(remote)?;
    }
    Ok(())
}
