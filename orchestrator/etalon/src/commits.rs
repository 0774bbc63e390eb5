//! One engine at many commits, for the commands that search or judge a history.

use std::path::PathBuf;

use etalon_build::{Checksums, Session, Source, Sourcing};
use etalon_measure::Engine;
use etalon_model::short_rev;
use etalon_workspace::Benchmark;

use crate::options::{BuildOptions, LibraryOptions, ReachOptions};
use crate::prepare::{DEFAULT_ENGINE, Prepared, prepare, prepare_engine};
use crate::{Context, Failure};

#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct CommitOptions {
    /// The engine that the repository holds
    #[arg(short, long, value_name = "NAME", default_value = DEFAULT_ENGINE)]
    engine: String,

    /// Flags, or a configuration's name, for every commit
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Option<String>,

    #[command(flatten)]
    library: LibraryOptions,

    #[command(flatten)]
    build: BuildOptions,

    #[command(flatten)]
    reach: ReachOptions,
}

pub(crate) struct Commits<'a> {
    context: &'a Context,
    options: &'a CommitOptions,
    source: Source,
    flags: Option<String>,
}

impl CommitOptions {
    pub(crate) fn open<'a>(
        &'a self,
        context: &'a Context,
        repository: Option<String>,
    ) -> Result<Commits<'a>, Failure> {
        let words = self
            .engine_flags
            .iter()
            .flat_map(|flags| flags.split_whitespace());
        let flags = Some(Vec::from_iter(words).join(" ")).filter(|flags| !flags.is_empty());
        let expand = |flags: String| {
            context
                .workspace
                .expand_flags((&self.engine, DEFAULT_ENGINE), &flags)
        };
        let sourcing = self.library.sourcing(repository);
        Ok(Commits {
            context,
            options: self,
            flags: flags.map(expand).transpose()?,
            source: self.with_session(context, |session| {
                Source::open(session, &self.engine, &sourcing)
            })?,
        })
    }

    /// Each step has a session of its own, since one that has built keeps measuring off the host.
    fn with_session<T>(&self, context: &Context, work: impl FnOnce(&Session) -> T) -> T {
        self.build.with_session(context, self.reach.reach(), work)
    }
}

impl Commits<'_> {
    /// `option` is what gave the revision.
    pub(crate) fn resolve(&self, option: &str, rev: &str) -> Result<String, Failure> {
        let found = self
            .options
            .with_session(self.context, |session| self.source.commit(session, rev));
        found.map_err(|failure| failure.about(format!("{option} {rev}")))
    }

    pub(crate) fn mirror(&self, commits: &[&str]) -> Result<PathBuf, Failure> {
        self.options
            .with_session(self.context, |session| self.source.mirror(session, commits))
    }

    /// Labelled `name@commit`.
    pub(crate) fn engine(&self, commit: &str) -> Result<Engine, Failure> {
        let goal = self.source.goal(commit);
        let mut engine = self
            .options
            .with_session(self.context, |session| prepare_engine(session, &goal))?;
        engine.identity.label = format!("{}@{}", self.options.engine, short_rev(commit));
        engine.identity.flags.clone_from(&self.flags);
        Ok(engine)
    }

    /// A commit that the command cannot do without. `role` says which.
    pub(crate) fn needed_engine(&self, role: &str, commit: &str) -> Result<Engine, Failure> {
        self.engine(commit)
            .map_err(|failure| failure.about(format!("{role}, {}", short_rev(commit))))
    }

    /// With no engines.
    pub(crate) fn benchmarks(&self, selected: &[Benchmark]) -> Result<Prepared, Failure> {
        let prepared = self.options.with_session(self.context, |session| {
            prepare(
                session,
                (selected, Checksums::Check),
                (&[], &Sourcing::default()),
            )
        });
        prepared?.whole()
    }
}
