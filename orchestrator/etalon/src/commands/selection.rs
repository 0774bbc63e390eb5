//! The targets that `build` and `verify` take.

use std::path::Path;

use etalon_build::{Engine, Goal, Session};
use etalon_workspace::{Benchmark, Kind, Workspace};

use crate::Failure;
use crate::options::SourceOptions;

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Benchmarks, by name, suite or glob [default: every benchmark, unless -e is given]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// An engine, as NAME or NAME@REV; repeat for more
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Every benchmark, and every engine's default release
    #[arg(long, conflicts_with_all = ["targets", "engines"])]
    pub(super) all: bool,

    /// Every catalogued release of every engine
    #[arg(long)]
    all_releases: bool,

    #[command(flatten)]
    source: SourceOptions,
}

impl Selection {
    pub(super) fn is_default(&self) -> bool {
        self.targets.is_empty() && self.engines.is_empty() && !self.all_releases
    }

    pub(super) fn resolve(
        &self,
        workspace: &Workspace,
        session: &Session,
    ) -> Result<Vec<Goal>, Failure> {
        let mut targets = Vec::new();
        if self.is_default() || self.all {
            targets.extend(workspace.every(Kind::Benchmark)?);
        }
        if self.all_releases {
            targets.extend(
                workspace
                    .every(Kind::Engine)?
                    .iter()
                    .flat_map(|engine| engine.every_release()),
            );
        } else if self.all {
            targets.extend(workspace.every(Kind::Engine)?);
        }
        for benchmark in workspace.select_benchmarks(&self.targets)? {
            match benchmark {
                Benchmark::Recipe(target) => targets.push(*target),
                Benchmark::Module(path) => return Err(prebuilt(&path)),
            }
        }
        let mut goals = Vec::from_iter(targets.into_iter().map(Goal::from));
        add_engines(&mut goals, session, &self.engines, &self.source)?;
        Ok(goals)
    }
}

/// Adds those that are not there yet.
pub(super) fn add_engines(
    goals: &mut Vec<Goal>,
    session: &Session,
    words: &[String],
    source: &SourceOptions,
) -> Result<(), Failure> {
    for engine in etalon_build::resolve_engines(session, words, &source.sourcing())? {
        match engine {
            Engine::Goal(goal) if goals.iter().any(|other| other.is(&goal)) => {}
            Engine::Goal(goal) => goals.push(goal),
            Engine::Library(path) => return Err(prebuilt(&path)),
        }
    }
    Ok(())
}

fn prebuilt(path: &Path) -> Failure {
    Failure::input(format!(
        "{} has no recipe to build; measure it with `etalon run`",
        path.display()
    ))
}
