//! One engine at many commits, for the commands that search or judge a history.

use std::path::PathBuf;

use etalon_builder::{BuildOptions, Checksums, Session, Source};
use etalon_measure::Engine;
use etalon_support::{Result, short_rev};
use etalon_workspace::Context;

use crate::build::Artifacts;
use crate::{DEFAULT_ENGINE, RunRequest, identify};

pub struct Commits<'a> {
    context: &'a Context,
    build: BuildOptions,
    name: String,
    source: Source,
    flags: Option<String>,
}

impl<'a> Commits<'a> {
    /// Takes the engine out of the request, which then resolves to its benchmarks alone.
    pub fn take_from(context: &'a Context, request: &mut RunRequest) -> Result<Self> {
        let engine = request.engines.take().unwrap_or_default();
        let name = engine.names.first().map_or(DEFAULT_ENGINE, String::as_str);
        let expand = |flags: String| context.workspace.expand_flags(name, DEFAULT_ENGINE, &flags);
        Ok(Self {
            context,
            build: request.build.clone(),
            name: name.to_owned(),
            flags: engine.flags_at(0).map(expand).transpose()?,
            source: Source::open(
                &Session::new(context, &request.build),
                name,
                &engine.source_options(),
            )?,
        })
    }

    /// Each step has a session of its own, since a session that has built keeps runs off the host.
    fn session(&self) -> Session<'a> {
        Session::new(self.context, &self.build)
    }

    /// The commit that a revision names. `option` is the flag that gave it.
    pub fn resolve(&self, option: &str, rev: &str) -> Result<String> {
        let found = self.source.commit(&self.session(), rev);
        found.map_err(|failure| failure.about(format!("{option} {rev}")))
    }

    /// The folder of a bare copy of the repository, which has these commits.
    pub fn mirror(&self, commits: &[&str]) -> Result<PathBuf> {
        self.source.mirror(&self.session(), commits)
    }

    /// Builds or fetches a commit's engine, and labels it `name@commit`.
    pub fn engine(&self, commit: &str) -> Result<Engine> {
        let target = self.source.target(commit);
        let mut artifacts = Artifacts::default();
        artifacts.add(&self.session(), [target.clone()], Checksums::Check)?;
        let mut engine = identify::built_engine(&target, artifacts.get(&target)?)?;
        engine.identity.label = format!("{}@{}", self.name, short_rev(commit));
        engine.identity.flags.clone_from(&self.flags);
        Ok(engine)
    }

    /// Like [`Self::engine`], for a commit that the command needs. An error names its `role`.
    pub fn needed_engine(&self, role: &str, commit: &str) -> Result<Engine> {
        self.engine(commit)
            .map_err(|failure| failure.about(format!("{role}, {}", short_rev(commit))))
    }
}
