//! From a run's arguments to files that are ready to measure.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use etalon_build::{Artifact, Checksums, Session};
use etalon_model::{Digest, Fault};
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

pub(crate) struct ReadyBenchmark {
    /// No other benchmark of the run has it.
    pub(crate) name: String,
    pub(crate) module: PathBuf,
    pub(crate) sha256: Digest,
    pub(crate) working_dir: PathBuf,
    /// Every file of a built benchmark, by its path in `working_dir`; empty for a module by path.
    pub(crate) files: BTreeMap<String, Digest>,
    /// Where to look for expected output, in order.
    pub(crate) expected_in: Vec<PathBuf>,
    pub(crate) stdout_sha256: Option<Digest>,
    pub(crate) small_stdout_sha256: Option<Digest>,
}

pub(crate) struct ReadyEngine {
    pub(crate) name: String,
    pub(crate) rev: Option<String>,
    pub(crate) library: PathBuf,
    pub(crate) sha256: Digest,
}

pub(crate) fn prepare(
    context: &Context,
    targets: &[String],
    engines: &[String],
    options: &BuildOptions,
) -> Result<Prepared, Failure> {
    let or_default = |words: &[String], default: &str| match words {
        [] => vec![default.to_owned()],
        _ => words.to_vec(),
    };
    let workspace = &context.workspace;
    let benchmarks = workspace.select_benchmarks(&or_default(targets, DEFAULT_SUITE))?;
    let engines = or_default(engines, DEFAULT_ENGINE);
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
    tell_namesakes_apart(&mut prepared.benchmarks);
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
        name: stem(path),
        rev: None,
        sha256: Digest::of_file(path).reading(path)?,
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
        name: target.name.clone(),
        rev: target.recipe.release.clone(),
        library: artifact.folder().join(library.path.as_path()),
        sha256: library.sha256,
    })
}

fn module_by_path(path: &Path) -> Result<ReadyBenchmark, Failure> {
    let folder = path.parent().unwrap_or(path);
    let name = match folder.file_name() {
        Some(folder) if stem(path) == "benchmark" => folder.to_string_lossy().into_owned(),
        _ => stem(path),
    };
    Ok(ReadyBenchmark {
        name,
        module: path.to_owned(),
        sha256: Digest::of_file(path).reading(path)?,
        working_dir: folder.to_owned(),
        files: BTreeMap::new(),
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
        name: match modules.len() {
            1 => target.name.clone(),
            _ => format!(
                "{}/{}",
                target.name,
                module.path.as_str().trim_end_matches(".wasm")
            ),
        },
        module: artifact.folder().join(module.path.as_path()),
        sha256: module.sha256,
        working_dir: artifact.folder(),
        files: artifact
            .files
            .iter()
            .map(|file| (file.path.to_string(), file.sha256))
            .collect(),
        expected_in: vec![target.folder.clone(), artifact.folder()],
        stdout_sha256: target.recipe.stdout_sha256.default,
        small_stdout_sha256: target.recipe.stdout_sha256.small,
    });
    Ok(ready.collect())
}

/// Modules given by path that share a name go by as much of their paths as tells them apart.
fn tell_namesakes_apart(benchmarks: &mut [ReadyBenchmark]) {
    for depth in 2.. {
        let names: Vec<String> = benchmarks
            .iter()
            .map(|benchmark| benchmark.name.clone())
            .collect();
        let mut renamed = false;
        for benchmark in benchmarks
            .iter_mut()
            .filter(|benchmark| benchmark.files.is_empty())
        {
            let parts: Vec<_> = benchmark.module.iter().collect();
            if depth <= parts.len()
                && names.iter().filter(|name| **name == benchmark.name).count() > 1
            {
                benchmark.name = PathBuf::from_iter(&parts[parts.len() - depth..])
                    .display()
                    .to_string();
                renamed = true;
            }
        }
        if !renamed {
            break;
        }
    }
}
