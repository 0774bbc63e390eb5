//! Gives builds their arguments and input, and rewrites those that engines cannot run as they are.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, Build};
use etalon_model::{Digest, Invocation, Phase, RunSettings};
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{existing_file, is_text_module};

const LARGEST_FILE: u64 = 1 << 30;

/// What the user gave takes the place of what recipes say. The input is copied, so that it cannot change.
pub(crate) fn invoke(
    benchmarks: &mut [Benchmark],
    asked: &Invocation<PathBuf>,
    scratch: &Path,
) -> Result<()> {
    if asked.is_empty() {
        return Ok(());
    }
    let copy = |path: &PathBuf| keep(&read(&existing_file(path)?)?, scratch);
    let stdin = asked.stdin.as_ref().map(copy).transpose();
    let stdin = stdin.map_err(|failure| failure.about("--stdin"))?;
    for benchmark in benchmarks {
        if benchmark.has_recipe() {
            benchmark.expected = Default::default();
        }
        for build in &mut benchmark.builds {
            let invocation = &mut build.identity.invocation;
            if asked.invoke.is_some() || !asked.args.is_empty() {
                invocation.invoke = asked.invoke.clone().or(invocation.invoke.take());
                invocation.args.clone_from(&asked.args);
            }
            invocation.guest_env.extend(asked.guest_env.clone());
            if let Some((path, sha256)) = &stdin {
                invocation.stdin = Some(*sha256);
                build.stdin = Some(path.clone());
            }
        }
    }
    Ok(())
}

/// A module that is only compiled or instantiated needs no entry, and is left as it is.
pub(crate) fn rewrite(
    benchmark: &mut Benchmark,
    settings: &RunSettings,
    scratch: &Path,
) -> Result<()> {
    let has_recipe = benchmark.has_recipe();
    for build in &mut benchmark.builds {
        let subject = match &build.variant {
            Some(variant) => format!("{}, variant {variant}", benchmark.name),
            None if has_recipe => benchmark.name.clone(),
            None => build.module.display().to_string(),
        };
        let rewritten = assemble(build, scratch).and_then(|()| {
            let (module, _) = build.runnable();
            build.bytes = module.metadata().reading(module)?.len();
            if settings.stop_after.runs_guest() {
                wrap(build, &benchmark.name, settings, scratch)?;
            }
            Ok(())
        });
        rewritten.map_err(|failure| failure.about(subject))?;
    }
    if settings.stop_after == Phase::Execution {
        check_markers_alike(benchmark)?;
    }
    Ok(())
}

/// All of one variant's `_start` cannot be compared with a part of another's.
fn check_markers_alike(benchmark: &Benchmark) -> Result<()> {
    let variant = |has_markers| {
        let mut builds = benchmark.builds.iter();
        let build = builds.find(|build| build.has_markers == has_markers)?;
        build.variant.as_deref()
    };
    match (variant(true), variant(false)) {
        (Some(marked), Some(unmarked)) => Err(Failure::input(format!(
            "{}: variant {marked} has markers and variant {unmarked} has none, so they would time different work; \
             give both markers, or compare all of each with --phase process",
            benchmark.name
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn assemble(build: &mut Build, scratch: &Path) -> Result<()> {
    if is_text_module(&build.module) && build.rewritten.is_none() {
        check_size(&build.module)?;
        substitute(build, &etalon_rewrite::assemble(&build.module)?, scratch)?;
    }
    Ok(())
}

fn wrap(build: &mut Build, name: &str, settings: &RunSettings, scratch: &Path) -> Result<()> {
    let (module, sha256) = build.runnable();
    let bytes = read(module)?;
    let request = etalon_rewrite::Request {
        name,
        invocation: &build.identity.invocation,
        wants_markers: settings.stop_after != Phase::Process,
    };
    let rewritten = etalon_rewrite::rewrite(&bytes, &request)?;
    // Workers check the digest of what they are given, which must stand for the original's.
    if rewritten.bytes.is_some() && Digest::of(&bytes) != sha256 {
        return Err(Failure::check(
            "it changed after it was checked; run again once it is stable",
        ));
    }
    build.has_markers = rewritten.has_markers;
    build.keeps_markers = rewritten.keeps_markers;
    rewritten
        .bytes
        .map_or(Ok(()), |bytes| substitute(build, &bytes, scratch))
}

fn substitute(build: &mut Build, bytes: &[u8], scratch: &Path) -> Result<()> {
    let (path, sha256) = keep(bytes, scratch)?;
    build.rewritten = Some(path);
    build.identity.rewritten_sha256 = Some(sha256);
    Ok(())
}

/// Some runtimes' commands go by a file's ending.
fn keep(bytes: &[u8], scratch: &Path) -> Result<(PathBuf, Digest)> {
    let sha256 = Digest::of(bytes);
    let path = scratch.join(format!("{sha256}.wasm"));
    fs::write(&path, bytes).writing(&path)?;
    Ok((path, sha256))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    check_size(path)?;
    fs::read(path).reading(path)
}

fn check_size(path: &Path) -> Result<()> {
    if path.metadata().reading(path)?.len() > LARGEST_FILE {
        return Err(Failure::input(
            "it is over the limit of 1 GiB; give a smaller file",
        ));
    }
    Ok(())
}
