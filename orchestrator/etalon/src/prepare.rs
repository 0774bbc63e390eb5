//! From a run's arguments to files that are ready to measure.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_build::{Artifact, Builds, Checksums, Engine, Goal, Session, Sourcing, check_library};
use etalon_measure::{Benchmark as ReadyBenchmark, Engine as ReadyEngine};
use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity, Fault};
use etalon_workspace::{Benchmark, IoContext, Target};

use crate::{Context, Failure};

pub(crate) const DEFAULT_ENGINE: &str = "wasmtime";
const DEFAULT_SUITE: &str = "default";

#[derive(Clone, Copy)]
pub(crate) struct Targets<'a> {
    pub(crate) words: &'a [String],
    pub(crate) suites: &'a [String],
}

pub(crate) struct Prepared {
    pub(crate) benchmarks: Vec<ReadyBenchmark>,
    /// One for each engine asked for, in order.
    pub(crate) engines: Vec<ReadyEngine>,
    /// The benchmarks that did not build, or not to their checksums.
    pub(crate) failures: Vec<(String, Failure)>,
    /// They hold the copies of libraries from working trees.
    _builds: Builds,
}

pub(crate) fn prepare(
    context: &Context,
    session: &Session,
    targets: Targets,
    (engines, sourcing): (&[String], &Sourcing),
) -> Result<Prepared, Failure> {
    let benchmarks = match targets {
        Targets {
            words: [],
            suites: [],
        } => context
            .workspace
            .select_benchmarks(&[DEFAULT_SUITE.into()])?,
        Targets { words, suites } => context.workspace.select_with_suites(words, suites)?,
    };
    let engines = etalon_build::resolve_engines(session, engines, sourcing)?;
    let mut goals: Vec<Goal> = Vec::new();
    for engine in &engines {
        match engine {
            Engine::Library(path) => {
                check_library(path).map_err(|failure| failure.about(path.display()))?
            }
            Engine::Goal(goal) if goals.iter().any(|other| other.is(goal)) => {}
            Engine::Goal(goal) => goals.push(goal.clone()),
        }
    }
    goals.extend(
        benchmarks
            .iter()
            .filter_map(Benchmark::recipe)
            .cloned()
            .map(Goal::from),
    );
    let builds = etalon_build::build(session, &goals, Checksums::Check)?;
    let artifact = |goal: &Goal| {
        let index = goals
            .iter()
            .position(|other| other.is(goal))
            .unwrap_or_default();
        builds.targets[index]
            .as_ref()
            .map(|built| &built.artifact)
            .map_err(Clone::clone)
    };

    let ready_engine = |engine: &Engine| match engine {
        Engine::Library(path) => engine_by_path(path),
        Engine::Goal(goal) => (artifact(goal).and_then(|artifact| built_engine(goal, artifact)))
            .map_err(|failure| failure.about(format!("engine {goal}"))),
    };
    let engines = engines.iter().map(ready_engine).collect::<Result<_, _>>()?;
    let (mut ready, mut failures) = (Vec::new(), Vec::new());
    for benchmark in benchmarks {
        match benchmark {
            Benchmark::Module(path) => ready.push(module_by_path(&path)?),
            Benchmark::Recipe(target) => {
                let artifact = artifact(&Goal::Recipe(target.clone()));
                match artifact.and_then(|artifact| built_modules(&target, artifact)) {
                    Ok(modules) => ready.extend(modules),
                    Err(failure) if failure.fault == Fault::Check => {
                        failures.push((target.name, failure))
                    }
                    Err(failure) => return Err(failure.about(target)),
                }
            }
        }
    }
    crate::labels::tell_benchmarks_apart(&mut ready);
    Ok(Prepared {
        benchmarks: ready,
        engines,
        failures,
        _builds: builds,
    })
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn engine_by_path(path: &Path) -> Result<ReadyEngine, Failure> {
    let identity = EngineIdentity {
        label: stem(path),
        name: stem(path),
        rev: None,
        flags: None,
        sha256: Digest::of_file(path).reading(path)?,
        lineage: None,
    };
    Ok(ReadyEngine::new(identity, path.to_owned()))
}

fn built_engine(goal: &Goal, artifact: &Artifact) -> Result<ReadyEngine, Failure> {
    let (library, sha256) = artifact.library()?;
    check_library(&library)?;
    let lineage = artifact.lineage.clone();
    let identity = EngineIdentity {
        label: goal.name().to_owned(),
        name: goal.name().to_owned(),
        rev: lineage
            .as_ref()
            .and_then(|lineage| lineage.rev())
            .map(String::from),
        flags: None,
        sha256,
        lineage,
    };
    Ok(ReadyEngine::new(identity, library))
}

fn module_by_path(path: &Path) -> Result<ReadyBenchmark, Failure> {
    let folder = path.parent().unwrap_or(path);
    let name = match folder.file_name() {
        Some(folder) if stem(path) == "benchmark" => folder.to_string_lossy().into_owned(),
        _ => stem(path),
    };
    Ok(ReadyBenchmark {
        identity: BenchmarkIdentity {
            name,
            sha256: Digest::of_file(path).reading(path)?,
            files: BTreeMap::new(),
        },
        module: path.to_owned(),
        working_dir: folder.to_owned(),
        expected_in: vec![folder.to_owned()],
        stdout_sha256: None,
        small_stdout_sha256: None,
    })
}

/// A recipe with several modules gives `NAME/MODULE` for each.
fn built_modules(target: &Target, artifact: &Artifact) -> Result<Vec<ReadyBenchmark>, Failure> {
    let modules = Vec::from_iter(
        artifact
            .files
            .iter()
            .filter(|file| file.path.as_str().ends_with(".wasm")),
    );
    if modules.is_empty() {
        return Err(Failure::check("its build left no .wasm file in $OUT"));
    }
    let ready = modules.iter().map(|module| ReadyBenchmark {
        identity: BenchmarkIdentity {
            name: match modules.len() {
                1 => target.name.clone(),
                _ => format!(
                    "{}/{}",
                    target.name,
                    module.path.as_str().trim_end_matches(".wasm")
                ),
            },
            sha256: module.sha256,
            files: artifact
                .files
                .iter()
                .map(|file| (file.path.to_string(), file.sha256))
                .collect(),
        },
        module: artifact.folder().join(module.path.as_path()),
        working_dir: artifact.folder(),
        expected_in: vec![target.folder.clone(), artifact.folder()],
        stdout_sha256: target.recipe.stdout_sha256.default,
        small_stdout_sha256: target.recipe.stdout_sha256.small,
    });
    Ok(ready.collect())
}
