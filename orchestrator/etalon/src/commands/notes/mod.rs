use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_investigate::gate::Notes;
use etalon_workspace::{GateSettings, Git, Settings};

use crate::{Context, Failure};

mod show;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Merge a remote's notes into the local ones
    Fetch(Exchange),
    /// Merge a remote's notes, and push the result
    Push(Exchange),
    /// Show metrics across commits
    Show(show::Args),
}

#[derive(clap::Args)]
struct Exchange {
    /// A remote's name, or a repository's URL or path
    #[arg(default_value = "origin")]
    remote: String,

    #[command(flatten)]
    notes: NotesOptions,
}

#[derive(clap::Args)]
pub(super) struct NotesOptions {
    /// The engine's git repository
    #[arg(long, value_name = "PATH", default_value = ".")]
    repo: PathBuf,

    /// The notes, under refs/notes/
    #[arg(long = "ref", value_name = "NAME", default_value = "perf")]
    reference: String,
}

/// The user's repository, with its notes.
pub(super) struct Checkout<'a> {
    pub(super) git: Git<'a>,
    pub(super) notes: Notes<'a>,
    folder: &'a Path,
}

impl NotesOptions {
    pub(super) fn open<'a>(&'a self, context: &'a Context) -> Result<Checkout<'a>, Failure> {
        let git = Git::new(&context.workspace, &self.repo);
        git.run(&["rev-parse", "--git-dir"])?.map_err(|complaint| {
            let place = std::path::absolute(&self.repo).unwrap_or_default();
            Failure::input(format!(
                "{} is in no git repository; go to the engine's, or give it with --repo{complaint}",
                place.display()
            ))
        })?;
        Ok(Checkout {
            git,
            notes: Notes::new(git, &self.reference)?,
            folder: &self.repo,
        })
    }
}

impl Checkout<'_> {
    /// `option` is what gave the revision.
    pub(super) fn commit(&self, option: &str, rev: &str) -> Result<String, Failure> {
        if let Some(commit) = self.git.commit(rev)? {
            return Ok(commit);
        }
        Err(
            match &*self
                .git
                .checked_text(&["rev-parse", "--is-shallow-repository"])?
            {
                "true" => Failure::environment(format!(
                    "{option} {rev}: this shallow clone has no such commit; fetch it, as with `git fetch --unshallow`"
                )),
                _ => Failure::input(format!(
                    "{option} {rev}: the repository has no such commit; check it, or fetch it"
                )),
            },
        )
    }

    /// Its top folder, or for a bare repository itself.
    pub(super) fn top(&self) -> Result<String, Failure> {
        let top = self.git.line(&["rev-parse", "--show-toplevel"])?;
        Ok(top.unwrap_or_else(|_| self.folder.to_string_lossy().into_owned()))
    }

    /// The workspace's, or else those in the `etalon.yaml` at the repository's top.
    pub(super) fn settings(
        &self,
        context: &Context,
        depth: Option<NonZeroUsize>,
    ) -> Result<GateSettings, Failure> {
        let written = match context.workspace.settings.gate.clone() {
            None => Settings::load(Path::new(&self.top()?), &|name| std::env::var_os(name))?.gate,
            own => own,
        };
        let mut settings = written.unwrap_or_default();
        settings.depth = depth.unwrap_or(settings.depth);
        Ok(settings)
    }

    pub(super) fn fetch(&self, context: &Context, remote: &str) -> Result<(), Failure> {
        let reference = self.notes.reference();
        context.progress.say(match self.notes.fetch(remote)? {
            true => format!("merged the remote's {reference}"),
            false => format!("the remote has nothing new in {reference}"),
        });
        Ok(())
    }

    pub(super) fn push(&self, context: &Context, remote: &str) -> Result<(), Failure> {
        self.notes.push(remote)?;
        context
            .progress
            .say(format_args!("pushed {}", self.notes.reference()));
        Ok(())
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    match args.command {
        Command::Fetch(Exchange { remote, notes }) => notes.open(context)?.fetch(context, &remote),
        Command::Push(Exchange { remote, notes }) => notes.open(context)?.push(context, &remote),
        Command::Show(args) => show::run(context, &args),
    }
    .map(|()| ExitCode::SUCCESS)
}
