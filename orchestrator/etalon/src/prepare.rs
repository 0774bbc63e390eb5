//! From a run's arguments to files that are ready to measure.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use etalon_build::{Artifact, Checksums, Session};
use etalon_measure::{Benchmark as ReadyBenchmark, Engine as ReadyEngine};
use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity, Fault};
use etalon_workspace::{Benchmark, Engine, IoContext, Target};

use crate::{Context, Failure};

pub(crate) const DEFAULT_ENGINE: &str = "wasmtime";
const DEFAULT_SUITE: &str = "default";

#[derive(Default, clap::Args)]
pub(crate) struct BuildOptions {
    /// How many targets to build at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl BuildOptions {
    /// Runs `work` with progress shown. Builds stop holding the host when it returns.
    pub(crate) fn with_session<T>(&self, context: &Context, work: impl FnOnce(&Session) -> T) -> T {
        let on_event = |event: etalon_build::Event| context.progress.on_build_event(event);
        let jobs = self.jobs.unwrap_or(context.workspace.settings.jobs);
        work(&Session::new(&context.workspace, jobs, &on_event))
    }
}

pub(crate) struct Prepared {
    pub(crate) benchmarks: Vec<ReadyBenchmark>,
    /// One for each engine asked for, in order.
    pub(crate) engines: Vec<ReadyEngine>,
    /// The benchmarks that did not build, or not to their checksums.
    pub(crate) failures: Vec<(String, Failure)>,
}

pub(crate) fn prepare(
    context: &Context,
    targets: &[String],
    engines: &[String],
    options: &BuildOptions,
) -> Result<Prepared, Failure> {
    let workspace = &context.workspace;
    let benchmarks = workspace.select_benchmarks(&match targets {
        [] => vec![DEFAULT_SUITE.to_owned()],
        _ => targets.to_vec(),
    })?;
    let engines: Vec<_> = engines
        .iter()
        .map(|word| workspace.select_engine(word))
        .collect::<Result<_, _>>()?;

    let recipes = engines
        .iter()
        .filter_map(Engine::recipe)
        .chain(benchmarks.iter().filter_map(Benchmark::recipe));
    let artifacts = build(context, recipes, options)?;
    let artifact = |target: &Target| artifacts[&target.folder].as_ref().map_err(Clone::clone);

    let ready_engine = |engine: &Engine| match engine {
        Engine::Library(path) => engine_by_path(path),
        Engine::Recipe(target) => (artifact(target)
            .and_then(|artifact| built_engine(target, artifact)))
        .map_err(|failure| failure.about(format!("engine {target}"))),
    };
    let mut prepared = Prepared {
        engines: engines.iter().map(ready_engine).collect::<Result<_, _>>()?,
        benchmarks: Vec::new(),
        failures: Vec::new(),
    };
    for benchmark in &benchmarks {
        match benchmark {
            Benchmark::Module(path) => prepared.benchmarks.push(module_by_path(path)?),
            Benchmark::Recipe(target) => {
                match artifact(target).and_then(|artifact| built_modules(target, artifact)) {
                    Ok(modules) => prepared.benchmarks.extend(modules),
                    Err(failure) if failure.fault == Fault::Check => {
                        prepared.failures.push((target.name.clone(), failure))
                    }
                    Err(failure) => return Err(failure.about(target)),
                }
            }
        }
    }
    crate::labels::tell_benchmarks_apart(&mut prepared.benchmarks);
    Ok(prepared)
}

/// Each recipe's artifact, by the recipe's folder.
fn build<'a>(
    context: &Context,
    recipes: impl Iterator<Item = &'a Target>,
    options: &BuildOptions,
) -> Result<BTreeMap<PathBuf, Result<Artifact, Failure>>, Failure> {
    let mut targets: Vec<Target> = Vec::new();
    for target in recipes {
        if targets.iter().all(|other| other.folder != target.folder) {
            targets.push(target.clone());
        }
    }
    if targets.is_empty() {
        return Ok(BTreeMap::new());
    }
    let builds = options.with_session(context, |session| {
        etalon_build::build(session, &targets, Checksums::Check)
    })?;
    let artifacts = builds
        .targets
        .into_iter()
        .map(|built| built.map(|built| built.artifact));
    Ok(targets
        .into_iter()
        .map(|target| target.folder)
        .zip(artifacts)
        .collect())
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn engine_by_path(path: &Path) -> Result<ReadyEngine, Failure> {
    Ok(ReadyEngine {
        identity: EngineIdentity {
            label: stem(path),
            name: stem(path),
            rev: None,
            flags: None,
            sha256: Digest::of_file(path).reading(path)?,
        },
        library: path.to_owned(),
    })
}

fn built_engine(target: &Target, artifact: &Artifact) -> Result<ReadyEngine, Failure> {
    let libraries = Vec::from_iter(
        artifact
            .files
            .iter()
            .filter(|file| file.path.as_str().ends_with(".so")),
    );
    let [library] = libraries[..] else {
        return Err(Failure::check(
            "its build must leave exactly one .so file in $OUT",
        ));
    };
    Ok(ReadyEngine {
        identity: EngineIdentity {
            label: target.name.clone(),
            name: target.name.clone(),
            rev: target.recipe.release.clone(),
            flags: None,
            sha256: library.sha256,
        },
        library: artifact.folder().join(library.path.as_path()),
    })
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
