use std::num::NonZeroUsize;
use std::path::PathBuf;

use etalon_gate::{Repository, ShowRequest};
use etalon_support::Result;
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Merge a remote's notes into the local ones
    Fetch(RemoteArgs),
    /// Merge a remote's notes, and push the result
    Push(RemoteArgs),
    /// Show metrics across commits
    Show(ShowArgs),
}

#[derive(clap::Args)]
pub(crate) struct RemoteArgs {
    /// A remote's name, or a repository's URL or path
    #[arg(default_value = "origin")]
    remote: String,

    #[command(flatten)]
    notes: NotesArgs,
}

#[derive(clap::Args)]
pub(super) struct NotesArgs {
    /// The engine's git repository
    #[arg(long, value_name = "PATH", default_value = ".")]
    repo: PathBuf,

    /// The notes, under refs/notes/
    #[arg(long = "ref", value_name = "NAME", default_value = "perf")]
    reference: String,
}

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    /// A benchmark's name or a glob [default: all]
    benchmark: Option<String>,

    /// A metric, such as execution/nanoseconds, or a glob [default: all]
    metric: Option<String>,

    /// Only this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,

    /// Only these engine flags, or `default` for none
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Option<String>,

    /// The last commit to show
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    revision: String,

    /// How many commits to look back [default: `gate.depth` in etalon.yaml, else 1000]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,

    #[command(flatten)]
    notes: NotesArgs,

    #[command(flatten)]
    output: OutputArgs,
}

impl NotesArgs {
    pub(super) fn open<'a>(&'a self, context: &'a Context) -> Result<Repository<'a>> {
        Repository::open(context, &self.repo, &self.reference)
    }
}

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Fetch(args) => args.notes.open(context)?.fetch(&args.remote)?,
        Command::Push(args) => args.notes.open(context)?.push(&args.remote)?,
        Command::Show(args) => {
            args.output.check(&[])?;
            let request = ShowRequest {
                env: args.env,
                benchmark: args.benchmark,
                way: args.engine_flags,
                metric: args.metric,
                revision: args.revision,
                depth: args.depth,
            };
            let (text, series) = etalon_gate::show(&args.notes.open(context)?, &request)?;
            args.output.print(&text, &json!({"series": series}))?;
        }
    }
    Ok(())
}
