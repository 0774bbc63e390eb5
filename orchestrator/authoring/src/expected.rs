//! Records what benchmarks print, as their expected output.

use std::fs;
use std::path::PathBuf;

use etalon_builder::{BuildOptions, BuildTarget, Checksums, Selection, pinned_natives};
use etalon_measure::{Benchmark, Engine, RoundRunner};
use etalon_model::{NATIVE, RunSettings, Workload};
use etalon_runner::{
    BenchmarkRequest, DEFAULT_ENGINE, EngineRequest, HostRequest, Plan, RunRequest,
};
use etalon_support::{Failure, Result, write_atomically};
use etalon_workspace::{Context, Kind, ResolvedBenchmark, Target};

/// Files of expected output are meant to be read and committed.
const LARGEST_FILE: usize = 1 << 20;

/// Writes nothing unless every engine agrees on every benchmark. Gives the builds to pin.
pub fn record_expected_output(
    context: &Context,
    selection: &Selection,
    build: &BuildOptions,
) -> Result<Vec<BuildTarget>> {
    let workspace = &context.workspace;
    workspace.writable_root()?;
    let targets = if selection.benchmarks.is_empty() {
        workspace.every(Kind::Benchmark)?
    } else {
        selection.named(workspace)?
    };
    if let Some(target) = targets.iter().find(|target| target.embedded) {
        return Err(Failure::input(format!(
            "{target} is the catalogue's, and not in this workspace's benchmarks/; name only your own"
        )));
    }
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    // What is pinned must have been run: the module always, and a native build that has checksums.
    let mut names = selection.engines.clone();
    if names.iter().all(|name| name == NATIVE) {
        names.insert(0, DEFAULT_ENGINE.into());
    }
    let asks_native = names.iter().any(|name| name == NATIVE);
    let natives = if asks_native {
        targets.iter().filter_map(Target::native).collect()
    } else {
        pinned_natives(workspace, &targets)
    };
    if !asks_native && !natives.is_empty() {
        names.push(NATIVE.into());
    }
    let resolved = targets
        .iter()
        .map(|target| ResolvedBenchmark::Recipe(Box::new(target.clone()), None));
    let request = RunRequest {
        benchmarks: BenchmarkRequest {
            resolved: resolved.collect(),
            checksums: Checksums::Ignore,
            ..BenchmarkRequest::default()
        },
        engines: Some(EngineRequest {
            names,
            source: selection.source.clone(),
            ..EngineRequest::default()
        }),
        build: build.clone(),
        host: HostRequest::UNPINNED,
        ..RunRequest::default()
    };
    let plan = Plan::resolve(context, request)?.complete()?;

    let _host_guard = context.lock_host()?;
    let mut files = Vec::new();
    for benchmark in &plan.benchmarks {
        for workload in [Workload::Default, Workload::Small] {
            let found = agreed_output(context, benchmark, &plan.engines, workload);
            files.extend(found.map_err(|failure| failure.about(&benchmark.name))?);
        }
    }
    for (path, bytes) in files {
        if !fs::read(&path).is_ok_and(|old| old == bytes) {
            let verb = if path.exists() { "replaced" } else { "wrote" };
            write_atomically(&path, bytes)?;
            context.note(format_args!("{verb} {}", path.display()));
        }
    }
    let mut to_pin = Vec::new();
    for target in targets.into_iter().chain(natives) {
        BuildTarget::from(target).add_to(&mut to_pin);
    }
    Ok(to_pin)
}

/// The files to write. Each engine runs the workload twice.
fn agreed_output(
    context: &Context,
    benchmark: &Benchmark,
    engines: &[Engine],
    workload: Workload,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let scratch = context.scratch()?;
    let round_runner = RoundRunner {
        settings: RunSettings::single_round(workload),
        scratch: scratch.path(),
        interrupt: &context.interrupt,
    };
    // A digest in the recipe still holds, since only the recipe's author can change it.
    let mut unchecked = benchmark.clone();
    unchecked.expected.folders.clear();
    let mut agreed: Option<(&str, [Vec<u8>; 2])> = None;
    for engine in engines.iter().flat_map(|engine| [engine; 2]) {
        let outcome = round_runner.round(&unchecked, &[engine])?;
        let label = engine.identity.label.as_str();
        if let Some(failure) = outcome.failures.first() {
            return Err(Failure::check(format!("on {label}, {}", failure.message)));
        }
        match &agreed {
            _ if !outcome.skips.is_empty() => {}
            None => agreed = Some((label, outcome.printed)),
            Some((_, printed)) if *printed == outcome.printed => {}
            Some((first, _)) => {
                return Err(Failure::check(format!(
                    "a run on {first} and one on {label} printed different things; print no times, addresses or random numbers"
                )));
            }
        }
    }
    let (_, printed) =
        agreed.ok_or_else(|| Failure::input("every engine skips it; name another with -e"))?;
    let expected = &benchmark.expected;
    let (size, digest) = match workload {
        Workload::Default => ("", expected.stdout_sha256),
        Workload::Small => (".small", expected.small_stdout_sha256),
    };
    let module = expected.stem.display();
    let file = |(stream, bytes): (&str, Vec<u8>)| {
        if bytes.len() > LARGEST_FILE {
            return Err(Failure::check(
                "it prints over 1 MiB; print a checksum, or give `stdout_sha256` in its recipe",
            ));
        }
        let [specific, shared] = [&module.to_string(), "default"]
            .map(|stem| expected.folders[0].join(format!("{stem}{size}.{stream}.expected")));
        let is_alone = !benchmark.name.contains('/') && !specific.exists();
        Ok((if is_alone { shared } else { specific }, bytes))
    };
    let streams = ["stdout", "stderr"].into_iter().zip(printed);
    streams
        .skip(usize::from(digest.is_some()))
        .map(file)
        .collect()
}
