//! Builds or fetches the benchmarks and engines of a plan.

use etalon_builder::{
    Artifact, BuildTarget, Builds, Checksums, ResolvedEngine, Session, check_library,
};
use etalon_measure::{Benchmark, Engine};
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::{Kind, ResolvedBenchmark, Target};

use crate::{identify, labels};

/// A benchmark that did not build, or not to its checksums.
pub struct BuildFailure {
    pub benchmark: String,
    /// Whether its module built, and only its native program did not.
    pub is_native: bool,
    pub failure: Failure,
}

/// What building each target gave. Libraries from working trees last only as long as this does.
#[derive(Default)]
pub(crate) struct Artifacts {
    batches: Vec<(Vec<BuildTarget>, Builds)>,
    has_native: bool,
}

impl Artifacts {
    /// Engines are always held to their checksums, and benchmarks as `checksums` says.
    pub(crate) fn build(
        session: &Session,
        benchmarks: &[ResolvedBenchmark],
        engines: &[ResolvedEngine],
        checksums: Checksums,
    ) -> Result<Self> {
        let mut artifacts = Self::default();
        let mut targets = Vec::new();
        for engine in engines {
            match engine {
                ResolvedEngine::Library(path) => {
                    check_library(path).map_err(|failure| failure.about(path.display()))?;
                }
                ResolvedEngine::Target(target) => target.clone().add_to(&mut targets),
                ResolvedEngine::Native => artifacts.has_native = true,
                // A mistake in it is found before anything is built.
                ResolvedEngine::Command(word) => drop(identify::command_engine(word)?),
            }
        }
        for recipe in benchmarks.iter().filter_map(ResolvedBenchmark::recipe) {
            BuildTarget::from(recipe.clone()).add_to(&mut targets);
            if let Some(native) = artifacts.native_target(recipe) {
                native.add_to(&mut targets);
            }
        }
        let (checked, others): (Vec<_>, Vec<_>) = targets
            .into_iter()
            .partition(|target| checksums == Checksums::Check || target.kind() == Kind::Engine);
        for (targets, checksums) in [(others, checksums), (checked, Checksums::Check)] {
            let builds = etalon_builder::build(session, &targets, checksums)?;
            artifacts.batches.push((targets, builds));
        }
        Ok(artifacts)
    }

    fn native_target(&self, recipe: &Target) -> Option<BuildTarget> {
        recipe
            .native()
            .filter(|_| self.has_native)
            .map(BuildTarget::from)
    }

    pub(crate) fn get(&self, wanted: &BuildTarget) -> Result<&Artifact> {
        let (_, built) = self
            .batches
            .iter()
            .flat_map(|(targets, builds)| targets.iter().zip(&builds.targets))
            .find(|(target, _)| target.is(wanted))
            .ok_or_else(|| Failure::check("it was not built"))?;
        built
            .as_ref()
            .map(|built| &built.artifact)
            .map_err(Clone::clone)
    }

    /// The modules that were built, each with a name of its own, and the builds that failed.
    pub(crate) fn benchmarks(
        &self,
        resolved: &[ResolvedBenchmark],
    ) -> Result<(Vec<Benchmark>, Vec<BuildFailure>)> {
        let mut benchmarks = Vec::new();
        let mut failures = Vec::new();
        let mut native_failures = Vec::new();
        for benchmark in resolved {
            let (recipe, module) = match benchmark {
                ResolvedBenchmark::Recipe(recipe, module) => (&**recipe, module.as_deref()),
                ResolvedBenchmark::Module(path) => {
                    benchmarks.push(identify::module_by_path(path)?);
                    continue;
                }
            };
            let native = self
                .native_target(recipe)
                .map(|target| self.get(&target))
                .transpose();
            let modules = self.get(&recipe.clone().into()).and_then(|artifact| {
                identify::built_modules(recipe, module, artifact, native.clone().ok().flatten())
            });
            match (modules, native) {
                (Err(failure), _) | (_, Err(failure)) if failure.fault != Fault::Check => {
                    return Err(failure.about(recipe));
                }
                (Err(failure), _) => failures.push(BuildFailure {
                    benchmark: recipe.name.clone(),
                    is_native: false,
                    failure,
                }),
                (Ok(modules), native) => {
                    for module in modules {
                        if let Err(failure) = &native {
                            native_failures.push((benchmarks.len(), failure.clone()));
                        }
                        benchmarks.push(module);
                    }
                }
            }
        }
        labels::tell_benchmarks_apart(&mut benchmarks);
        for (index, failure) in native_failures {
            failures.push(BuildFailure {
                benchmark: benchmarks[index].identity.name.clone(),
                is_native: true,
                failure,
            });
        }
        Ok((benchmarks, failures))
    }

    pub(crate) fn engine(
        &self,
        engine: &ResolvedEngine,
        benchmarks: &[Benchmark],
    ) -> Result<Engine> {
        match engine {
            ResolvedEngine::Library(path) => identify::engine_by_path(path),
            ResolvedEngine::Command(word) => identify::command_engine(word),
            ResolvedEngine::Native => Ok(identify::native_engine(benchmarks)),
            ResolvedEngine::Target(target) => self
                .get(target)
                .and_then(|artifact| identify::built_engine(target, artifact))
                .map_err(|failure| failure.about(format!("engine {target}"))),
        }
    }
}
