//! The targets that `build` and `verify` take.

use std::path::Path;

use etalon_model::NATIVE;
use etalon_support::{Failure, Result};
use etalon_workspace::{Kind, ResolvedBenchmark, Target, Workspace};
use serde::{Deserialize, Serialize};

use crate::{BuildTarget, ResolvedEngine, Session, SourceOptions, resolve_engines};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Selection {
    /// Names, suites and globs.
    pub benchmarks: Vec<String>,
    /// `native` stands for the benchmarks as programs for the host.
    pub engines: Vec<String>,
    /// Every benchmark, every native program that has checksums, and every engine's default release.
    pub all: bool,
    pub all_releases: bool,
    pub source: SourceOptions,
}

impl Selection {
    pub fn is_default(&self) -> bool {
        self.benchmarks.is_empty() && self.engines.is_empty() && !self.all_releases
    }

    pub fn resolve(&self, session: &Session) -> Result<Vec<BuildTarget>> {
        let workspace = session.workspace;
        let mut recipes = Vec::new();
        if self.is_default() || self.all {
            recipes.extend(workspace.every(Kind::Benchmark)?);
        }
        if self.all_releases {
            for engine in workspace.every(Kind::Engine)? {
                recipes.extend(engine.every_release());
            }
        } else if self.all {
            recipes.extend(workspace.every(Kind::Engine)?);
        }
        let named = self.named(workspace)?;
        let mut engines = self.engines.clone();
        engines.retain(|word| word != NATIVE);
        if self.all || self.engines.iter().any(|word| word == NATIVE) {
            let every = named
                .is_empty()
                .then(|| workspace.every(Kind::Benchmark))
                .transpose()?;
            let benchmarks = every.as_ref().unwrap_or(&named);
            let programs = if self.all {
                pinned_natives(workspace, benchmarks)
            } else {
                benchmarks.iter().filter_map(Target::native).collect()
            };
            if programs.is_empty() && !self.all {
                return Err(Failure::input(
                    "-e native: none of these benchmarks builds for the host; leave it out, or remove `native: false` from a recipe",
                ));
            }
            recipes.extend(programs);
        }
        let mut targets = Vec::new();
        for recipe in named.into_iter().chain(recipes) {
            BuildTarget::from(recipe).add_to(&mut targets);
        }
        add_engines(&mut targets, session, &engines, &self.source)?;
        Ok(targets)
    }

    /// The recipes of the benchmarks that were named.
    pub fn named(&self, workspace: &Workspace) -> Result<Vec<Target>> {
        let recipe = |benchmark| match benchmark {
            ResolvedBenchmark::Recipe(recipe, _) => Ok(*recipe),
            ResolvedBenchmark::Module(path) => Err(prebuilt(&path)),
        };
        workspace
            .select_benchmarks(&self.benchmarks)?
            .into_iter()
            .map(recipe)
            .collect()
    }
}

/// The native builds of these benchmarks that have checksums, even damaged ones.
pub fn pinned_natives(workspace: &Workspace, recipes: &[Target]) -> Vec<Target> {
    let is_wanted = |native: &Target| !matches!(workspace.record(&native.into()), Ok(None));
    recipes
        .iter()
        .filter_map(Target::native)
        .filter(is_wanted)
        .collect()
}

/// Adds the benchmarks' native builds that have checksums, which would otherwise be left out of date.
pub fn add_pinned_natives(workspace: &Workspace, targets: &mut Vec<BuildTarget>) -> Result<()> {
    let mut recipes = Vec::new();
    for target in targets.iter() {
        if target.kind() == Kind::Benchmark {
            recipes.extend(workspace.target(Kind::Benchmark, target.name())?);
        }
    }
    for native in pinned_natives(workspace, &recipes) {
        BuildTarget::from(native).add_to(targets);
    }
    Ok(())
}

/// Adds the engines that are not among the targets yet.
pub fn add_engines(
    targets: &mut Vec<BuildTarget>,
    session: &Session,
    words: &[String],
    source: &SourceOptions,
) -> Result<()> {
    for engine in resolve_engines(session, words, source)? {
        match engine {
            ResolvedEngine::Target(target) => target.add_to(targets),
            ResolvedEngine::Library(path) => return Err(prebuilt(&path)),
            ResolvedEngine::Command(word) => return Err(prebuilt(word.as_ref())),
            ResolvedEngine::Native => {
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
