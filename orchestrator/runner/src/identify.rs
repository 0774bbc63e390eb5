//! Gives files and artifacts the identities under which they are measured.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_builder::{Artifact, BuildTarget, NATIVE_EXTENSION, check_library};
use etalon_measure::{Benchmark, CommandLine, Engine};
use etalon_model::{BenchmarkIdentity, COMMAND_PREFIX, Digest, EngineIdentity, NATIVE};
use etalon_support::{Failure, IoContext, Result, did_you_mean};
use etalon_workspace::{Target, existing_file};

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(crate) fn engine_by_path(path: &Path) -> Result<Engine> {
    let identity = EngineIdentity::new(&stem(path), Digest::of_file(path).reading(path)?);
    Ok(Engine::new(identity, Some(path.to_owned())))
}

/// Its name is the whole line, so that two ways to run one program are never one series.
pub(crate) fn command_engine(name: &str) -> Result<Engine> {
    let command = CommandLine::of_engine(name)?;
    let program = &command.program;
    let identity = EngineIdentity {
        label: format!(
            "{COMMAND_PREFIX}{}",
            program.file_name().unwrap_or_default().display()
        ),
        ..EngineIdentity::new(name, Digest::of_file(program).reading(program)?)
    };
    Ok(Engine::of_command(identity, command))
}

pub(crate) fn built_engine(target: &BuildTarget, artifact: &Artifact) -> Result<Engine> {
    let (library, sha256) = artifact.library()?;
    check_library(&library)?;
    let lineage = artifact.lineage.clone();
    let identity = EngineIdentity {
        rev: lineage
            .as_ref()
            .and_then(|lineage| lineage.rev())
            .map(String::from),
        lineage,
        ..EngineIdentity::new(target.name(), sha256)
    };
    Ok(Engine::new(identity, Some(library)))
}

/// Many modules are called `benchmark.wasm`, and go by their folder's name.
pub fn module_name(path: &Path) -> String {
    match path.parent().and_then(Path::file_name) {
        Some(folder) if stem(path) == "benchmark" => folder.to_string_lossy().into_owned(),
        _ => stem(path),
    }
}

pub(crate) fn module_by_path(path: &Path) -> Result<Benchmark> {
    let path = &existing_file(path)?;
    let folder = path.parent().unwrap_or(path);
    let name = module_name(path);
    Ok(Benchmark {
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

pub(crate) fn native_engine(benchmarks: &[Benchmark]) -> Engine {
    let program = |benchmark: &Benchmark| {
        let (_, sha256) = benchmark.program.as_ref()?;
        Some((benchmark.identity.name.clone(), *sha256))
    };
    let programs: BTreeMap<_, _> = benchmarks.iter().filter_map(program).collect();
    let listing = programs
        .iter()
        .map(|(name, sha256)| format!("{sha256}  {name}\n"));
    let sha256 = Digest::of(listing.collect::<String>());
    let identity = EngineIdentity {
        programs,
        ..EngineIdentity::new(NATIVE, sha256)
    };
    Engine::new(identity, None)
}

/// A recipe with several modules gives `NAME/MODULE` for each, or for the one that is `wanted`.
pub(crate) fn built_modules(
    target: &Target,
    wanted: Option<&str>,
    artifact: &Artifact,
    native: Option<&Artifact>,
) -> Result<Vec<Benchmark>> {
    let files = artifact.files.iter();
    let mut modules: Vec<_> = files
        .filter_map(|file| Some((file.path.as_str().strip_suffix(".wasm")?, file)))
        .collect();
    let stems: Vec<_> = modules.iter().map(|(stem, _)| *stem).collect();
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
        let native = native?;
        let name = format!("{stem}.{NATIVE_EXTENSION}");
        let file = native
            .files
            .iter()
            .find(|file| file.path.as_str() == name)?;
        Some((native.folder().join(name), file.sha256))
    };
    let ready = modules.iter().map(|(stem, module)| Benchmark {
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
