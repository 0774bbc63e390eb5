//! Gives files and artifacts the identities under which they are measured.

use std::collections::BTreeMap;
use std::path::Path;

use etalon_builder::{Artifact, BuildTarget, NATIVE_EXTENSION, check_library};
use etalon_measure::{Benchmark, Build, CommandLine, Engine, EngineKind, ExpectedOutput};
use etalon_model::{
    BuildIdentity, COMMAND_PREFIX, Digest, EngineIdentity, Invocation, NATIVE, PairedVariant,
};
use etalon_support::{Failure, IoContext, Result, did_you_mean};
use etalon_workspace::{BuiltFiles, FileDigest, RelativePath, Target, Variant, existing_file};
use itertools::iproduct;

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(crate) fn engine_by_path(path: &Path) -> Result<Engine> {
    let identity = EngineIdentity::new(&stem(path), Digest::of_file(path).reading(path)?);
    Ok(Engine::new(identity, EngineKind::Library(path.to_owned())))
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
    Ok(Engine::new(identity, EngineKind::Command(command)))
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
    Ok(Engine::new(identity, EngineKind::Library(library)))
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
    let identity = BuildIdentity::new(Digest::of_file(path).reading(path)?, BTreeMap::new());
    Ok(Benchmark {
        name: module_name(path),
        builds: vec![Build::new(identity, path.to_owned(), folder.to_owned())],
        expected: ExpectedOutput {
            folders: vec![folder.to_owned()],
            stem: path.file_stem().unwrap_or_default().into(),
            ..ExpectedOutput::default()
        },
    })
}

/// It has no digest until [`add_programs`] has been called.
pub(crate) fn native_engine() -> Engine {
    Engine::new(
        EngineIdentity::new(NATIVE, Digest::of("")),
        EngineKind::Native,
    )
}

/// Native code is identified by the programs of its variant.
pub(crate) fn add_programs(native: &mut EngineIdentity, benchmarks: &[Benchmark]) {
    let program = |benchmark: &Benchmark| {
        let mut builds = benchmark.builds.iter();
        let build = builds.find(|build| build.variant.as_deref() == native.variant_name())?;
        Some((benchmark.name.clone(), build.program.as_ref()?.1))
    };
    native.programs = benchmarks.iter().filter_map(program).collect();
    let listing = native
        .programs
        .iter()
        .map(|(name, sha256)| format!("{sha256}  {name}\n"));
    native.sha256 = Digest::of(listing.collect::<String>());
}

/// Each engine with each variant. With one engine, a pair goes by its variant's name alone.
pub(crate) fn pairs(engines: Vec<Engine>, variants: &[Variant]) -> Vec<Engine> {
    if variants.is_empty() {
        return engines;
    }
    let pair = |(engine, variant): (&Engine, &Variant)| {
        let mut paired = engine.clone();
        let label = &engine.identity.label;
        paired.identity.label = match engines.len() {
            1 => variant.name.clone(),
            _ => format!("{label} {}", variant.name),
        };
        paired.identity.variant = Some(PairedVariant {
            name: variant.name.clone(),
            engine: label.clone(),
        });
        paired
    };
    iproduct!(&engines, variants).map(pair).collect()
}

/// A recipe with several modules gives `NAME/MODULE` for each, or for the one that is `wanted`.
pub(crate) fn built_modules(
    target: &Target,
    wanted: Option<&str>,
    artifact: &BuiltFiles,
    native: Option<&BuiltFiles>,
) -> Result<Vec<Benchmark>> {
    let files = artifact.files.iter();
    let mut modules: Vec<_> = files
        .filter_map(|file| Some((file.path.as_str().strip_suffix(".wasm")?, file)))
        .collect();
    let stems: Vec<_> = modules.iter().map(|(stem, _)| *stem).collect();
    modules.retain(|(stem, _)| wanted.is_none_or(|wanted| wanted == *stem));
    if stems.is_empty() {
        return Err(Failure::check("its build left no .wasm file in $OUT"));
    }
    if let Some(wanted) = wanted
        && modules.is_empty()
    {
        let next =
            did_you_mean(wanted, &stems).unwrap_or_else(|| format!("it has {}", stems.join(", ")));
        return Err(Failure::input(format!(
            "it has no module named `{wanted}`; {next}"
        )));
    }
    let program = |stem: &str| {
        let native = native?;
        let name = format!("{stem}.{NATIVE_EXTENSION}");
        let file = native
            .files
            .iter()
            .find(|file| file.path.as_str() == name)?;
        Some((native.folder.join(name), file.sha256))
    };
    let recipe = &target.recipe;
    let stdin = standard_input(target, artifact)?;
    let build = |stem: &str, module: &FileDigest| {
        let files = artifact
            .files
            .iter()
            .map(|file| (file.path.to_string(), file.sha256));
        let identity = BuildIdentity {
            invocation: Invocation {
                invoke: recipe.invoke.clone(),
                args: recipe.args.clone(),
                guest_env: recipe.guest_env.clone(),
                stdin: stdin.map(|file| file.sha256),
            },
            ..BuildIdentity::new(module.sha256, files.collect())
        };
        let path = |file: &FileDigest| artifact.folder.join(file.path.as_path());
        Build {
            program: program(stem),
            stdin: stdin.map(path),
            ..Build::new(identity, path(module), artifact.folder.clone())
        }
    };
    let ready = modules.iter().map(|(stem, module)| Benchmark {
        name: match stems.len() {
            1 => target.name.clone(),
            _ => format!("{}/{stem}", target.name),
        },
        builds: vec![build(stem, module)],
        expected: ExpectedOutput {
            folders: vec![target.folder.clone(), artifact.folder.clone()],
            stem: module.path.as_path().file_stem().unwrap_or_default().into(),
            stdout_sha256: recipe.stdout_sha256.default,
            small_stdout_sha256: recipe.stdout_sha256.small,
        },
    });
    Ok(ready.collect())
}

fn standard_input<'a>(target: &Target, artifact: &'a BuiltFiles) -> Result<Option<&'a FileDigest>> {
    let find = |name: &RelativePath| {
        let file = artifact.files.iter().find(|file| file.path == *name);
        file.ok_or_else(|| {
            Failure::check(format!(
                "its `stdin` is {name}, which is not in $OUT; have the build copy it there"
            ))
        })
    };
    target.recipe.stdin.as_ref().map(find).transpose()
}
