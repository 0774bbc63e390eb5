//! From files and artifacts to what the supervisor takes.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_build::{Artifact, Goal, NATIVE_EXTENSION, check_library};
use etalon_measure::{Benchmark as ReadyBenchmark, Engine as ReadyEngine};
use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity, NATIVE};
use etalon_workspace::{IoContext, Target, did_you_mean, existing_file};

use crate::Failure;

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(super) fn engine_by_path(path: &Path) -> Result<ReadyEngine, Failure> {
    let identity = EngineIdentity {
        label: stem(path),
        name: stem(path),
        rev: None,
        flags: None,
        sha256: Digest::of_file(path).reading(path)?,
        lineage: None,
        programs: BTreeMap::new(),
    };
    Ok(ReadyEngine::new(identity, Some(path.to_owned())))
}

pub(super) fn built_engine(goal: &Goal, artifact: &Artifact) -> Result<ReadyEngine, Failure> {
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
        programs: BTreeMap::new(),
    };
    Ok(ReadyEngine::new(identity, Some(library)))
}

pub(super) fn module_by_path(path: &Path) -> Result<ReadyBenchmark, Failure> {
    let path = &existing_file(path)?;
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
        program: None,
        working_dir: folder.to_owned(),
        expected_in: vec![folder.to_owned()],
        stdout_sha256: None,
        small_stdout_sha256: None,
    })
}

pub(super) fn native_engine(benchmarks: &[ReadyBenchmark]) -> ReadyEngine {
    let program = |own: &ReadyBenchmark| Some((own.identity.name.clone(), own.program.as_ref()?.1));
    let programs = BTreeMap::from_iter(benchmarks.iter().filter_map(program));
    let listing = programs
        .iter()
        .map(|(name, sha256)| format!("{sha256}  {name}\n"));
    let identity = EngineIdentity {
        label: NATIVE.into(),
        name: NATIVE.into(),
        rev: None,
        flags: None,
        sha256: Digest::of(String::from_iter(listing)),
        lineage: None,
        programs,
    };
    ReadyEngine::new(identity, None)
}

/// A recipe with several modules gives `NAME/MODULE` for each, or for the one that is `wanted`.
pub(super) fn built_modules(
    (target, wanted): (&Target, Option<&str>),
    artifact: &Artifact,
    native: Option<&Artifact>,
) -> Result<Vec<ReadyBenchmark>, Failure> {
    let files = artifact.files.iter();
    let mut modules = Vec::from_iter(
        files.filter_map(|file| Some((file.path.as_str().strip_suffix(".wasm")?, file))),
    );
    let stems = Vec::from_iter(modules.iter().map(|(stem, _)| *stem));
    modules.retain(|(stem, _)| wanted.is_none_or(|wanted| wanted == *stem));
    match wanted.filter(|_| !stems.is_empty()) {
        _ if !modules.is_empty() => {}
        None => return Err(Failure::check("its build left no .wasm file in $OUT")),
        Some(wanted) => {
            let next = did_you_mean(wanted, &stems)
                .unwrap_or_else(|| format!("it has {}", stems.join(", ")));
            return Err(Failure::input(format!(
                "it has no module named `{wanted}`; {next}"
            )));
        }
    }
    let program = |stem: &str| {
        let (native, name) = (native?, format!("{stem}.{NATIVE_EXTENSION}"));
        let file = native
            .files
            .iter()
            .find(|file| file.path.as_str() == name)?;
        Some((native.folder().join(name), file.sha256))
    };
    let ready = modules.iter().map(|(stem, module)| ReadyBenchmark {
        identity: BenchmarkIdentity {
            name: match stems.len() {
                1 => target.name.clone(),
                _ => format!("{}/{stem}", target.name),
            },
            sha256: module.sha256,
            files: artifact
                .files
                .iter()
                .map(|file| (file.path.to_string(), file.sha256))
                .collect(),
        },
        module: artifact.folder().join(module.path.as_path()),
        program: program(stem),
        working_dir: artifact.folder(),
        expected_in: vec![target.folder.clone(), artifact.folder()],
        stdout_sha256: target.recipe.stdout_sha256.default,
        small_stdout_sha256: target.recipe.stdout_sha256.small,
    });
    Ok(ready.collect())
}
