//! Builds or fetches the targets of a plan.

use etalon_builder::{
    Artifact, BuildTarget, Builds, Checksums, ResolvedEngine, Session, check_library,
};
use etalon_measure::{CommandLine, Engine};
use etalon_support::{Failure, Result};
use etalon_workspace::Target;
use itertools::chain;

use crate::identify;

/// What building each target gave. Libraries from working trees last only as long as this does.
#[derive(Default)]
pub(crate) struct Artifacts {
    batches: Vec<(Vec<BuildTarget>, Builds)>,
}

/// The engines that must be built. A mistake in any other is found now, before anything is built.
pub(crate) fn engine_targets(engines: &[ResolvedEngine]) -> Result<Vec<BuildTarget>> {
    let mut targets = Vec::new();
    for engine in engines {
        match engine {
            ResolvedEngine::Library(path) => {
                check_library(path).map_err(|failure| failure.about(path.display()))?;
            }
            ResolvedEngine::Target(target) => targets.push(target.clone()),
            ResolvedEngine::Native => {}
            ResolvedEngine::Command(word) => drop(CommandLine::of_engine(word)?),
        }
    }
    Ok(targets)
}

/// A recipe's module, and its program for the host if that is wanted.
pub(crate) fn recipe_targets(
    recipe: &Target,
    has_native: bool,
) -> impl Iterator<Item = Target> + use<> {
    chain!([recipe.clone()], recipe.native().filter(|_| has_native))
}

impl Artifacts {
    /// Builds those of the targets that it lacks.
    pub(crate) fn add(
        &mut self,
        session: &Session,
        wanted: impl IntoIterator<Item = BuildTarget>,
        checksums: Checksums,
    ) -> Result<()> {
        let mut targets = Vec::new();
        for target in wanted {
            if self.find(&target).is_none() {
                target.add_to(&mut targets);
            }
        }
        let builds = etalon_builder::build(session, &targets, checksums)?;
        self.batches.push((targets, builds));
        Ok(())
    }

    fn find(&self, wanted: &BuildTarget) -> Option<Result<&Artifact>> {
        let (_, built) = self
            .batches
            .iter()
            .flat_map(|(targets, builds)| targets.iter().zip(&builds.targets))
            .find(|(target, _)| target.is(wanted))?;
        Some(
            built
                .as_ref()
                .map(|built| &built.artifact)
                .map_err(Clone::clone),
        )
    }

    pub(crate) fn get(&self, wanted: &BuildTarget) -> Result<&Artifact> {
        self.find(wanted)
            .unwrap_or_else(|| Err(Failure::check("it was not built")))
    }

    pub(crate) fn engine(&self, engine: &ResolvedEngine) -> Result<Engine> {
        match engine {
            ResolvedEngine::Library(path) => identify::engine_by_path(path),
            ResolvedEngine::Command(word) => identify::command_engine(word),
            ResolvedEngine::Native => Ok(identify::native_engine()),
            ResolvedEngine::Target(target) => self
                .get(target)
                .and_then(|artifact| identify::built_engine(target, artifact))
                .map_err(|failure| failure.about(format!("engine {target}"))),
        }
    }
}
