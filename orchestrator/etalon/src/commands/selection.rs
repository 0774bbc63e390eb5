//! The targets that `build` and `verify` take.

use std::path::Path;

use etalon_build::{Engine, Goal, Session};
use etalon_model::NATIVE;
use etalon_workspace::{Benchmark, Kind, Target, Workspace};

use crate::Failure;
use crate::options::SourceOptions;

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Benchmarks, by name, suite or glob [default: every benchmark, unless -e is given]
    #[arg(value_name = "TARGET")]
    pub(super) targets: Vec<String>,

    /// An engine, as NAME or NAME@REV, or `native` for the targets as programs for the host; repeat for more
    #[arg(short, long = "engine", value_name = "ENGINE")]
    pub(super) engines: Vec<String>,

    /// Every benchmark, every native program that has checksums, and every engine's default release
    #[arg(long, conflicts_with_all = ["targets", "engines"])]
    pub(super) all: bool,

    /// Every catalogued release of every engine
    #[arg(long)]
    all_releases: bool,

    #[command(flatten)]
    pub(super) source: SourceOptions,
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
        let named = self.named(workspace)?;
        let (native, engines): (Vec<_>, Vec<_>) = self
            .engines
            .iter()
            .cloned()
            .partition(|word| word == NATIVE);
        if self.all || !native.is_empty() {
            let every = named
                .is_empty()
                .then(|| workspace.every(Kind::Benchmark))
                .transpose()?;
            let programs = natives(workspace, every.as_ref().unwrap_or(&named), !self.all);
            if programs.is_empty() && !self.all {
                return Err(Failure::input(
                    "-e native: none of these benchmarks builds for the host; leave it out, or remove `native: false` from a recipe",
                ));
            }
            targets.extend(programs);
        }
        let mut goals = Vec::new();
        named
            .into_iter()
            .chain(targets)
            .for_each(|target| Goal::from(target).add_to(&mut goals));
        add_engines(&mut goals, session, &engines, &self.source)?;
        Ok(goals)
    }

    /// The recipes of the benchmarks that were named.
    pub(super) fn named(&self, workspace: &Workspace) -> Result<Vec<Target>, Failure> {
        let recipe = |benchmark| match benchmark {
            Benchmark::Recipe(target, _) => Ok(*target),
            Benchmark::Module(path) => Err(prebuilt(&path)),
        };
        workspace
            .select_benchmarks(&self.targets)?
            .into_iter()
            .map(recipe)
            .collect()
    }
}

/// The native builds of these benchmarks: all that were `asked` for, or else those that have
/// checksums, even damaged ones.
pub(super) fn natives(workspace: &Workspace, targets: &[Target], asked: bool) -> Vec<Target> {
    let is_wanted =
        |native: &Target| asked || !matches!(workspace.record(&native.into()), Ok(None));
    targets
        .iter()
        .filter_map(Target::native)
        .filter(is_wanted)
        .collect()
}

/// Adds the benchmarks' native builds that have checksums, which would otherwise be left out of date.
pub(super) fn add_pinned_natives(
    workspace: &Workspace,
    goals: &mut Vec<Goal>,
) -> Result<(), Failure> {
    let mut targets = Vec::new();
    for goal in goals.iter().filter(|goal| goal.kind() == Kind::Benchmark) {
        targets.extend(workspace.target(Kind::Benchmark, goal.name())?);
    }
    for native in natives(workspace, &targets, false) {
        Goal::from(native).add_to(goals);
    }
    Ok(())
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
            Engine::Goal(goal) => goal.add_to(goals),
            Engine::Library(path) => return Err(prebuilt(&path)),
            Engine::Native => {
                return Err(Failure::input(
                    "`native` is no library, but a build of each benchmark; use `etalon build -e native`",
                ));
            }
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
