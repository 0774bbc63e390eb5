//! Records what benchmarks print, as their expected output.

use std::fs;
use std::path::PathBuf;

use etalon_build::{Checksums, Goal, Reach};
use etalon_measure::{Benchmark, Engine, Tryout};
use etalon_model::{NATIVE, RunSettings, Workload};
use etalon_workspace::{Benchmark as Selected, Kind, write_atomically};

use super::selection::{Selection, natives};
use crate::lineup::Lineup;
use crate::options::BuildOptions;
use crate::prepare::{DEFAULT_ENGINE, prepare};
use crate::{Context, Failure};

/// Files of expected output are meant to be read and committed.
const LARGEST_FILE: usize = 1 << 20;

/// Writes nothing unless every engine agrees on every benchmark. Gives the builds to pin.
pub(super) fn record(
    context: &Context,
    selection: &Selection,
    (options, reach): (&BuildOptions, Reach),
) -> Result<Vec<Goal>, Failure> {
    let workspace = &context.workspace;
    workspace.writable_root()?;
    let targets = match selection.targets.is_empty() {
        true => workspace.every(Kind::Benchmark)?,
        false => selection.named(workspace)?,
    };
    if let Some(target) = targets.iter().find(|target| target.embedded) {
        return Err(Failure::input(format!(
            "{target} is the catalogue's, and not in this workspace's benchmarks/; name only your own"
        )));
    }
    let selected = Vec::from_iter(
        targets
            .iter()
            .map(|target| Selected::Recipe(Box::new(target.clone()), None)),
    );
    // What is pinned must have been run: the module always, and a native build that has checksums.
    let mut words = selection.engines.clone();
    if words.iter().all(|word| word == NATIVE) {
        words.insert(0, DEFAULT_ENGINE.into());
    }
    let asks_native = words.iter().any(|word| word == NATIVE);
    let natives = natives(workspace, &targets, asks_native);
    if !asks_native && !natives.is_empty() {
        words.push(NATIVE.into());
    }
    let lineup = Lineup::of(&words);
    let engines = (&lineup.words()?[..], &selection.source.sourcing());
    let prepared = options.with_session(context, reach, |session| {
        prepare(session, (&selected, Checksums::Ignore), engines)
    });
    let mut prepared = prepared?.whole()?;
    lineup.dress(context, &mut prepared.engines)?;

    let (_alone, mut files) = (context.alone()?, Vec::new());
    for benchmark in &prepared.benchmarks {
        for workload in [Workload::Default, Workload::Small] {
            let found = agreed_output(context, benchmark, &prepared.engines, workload);
            files.extend(found.map_err(|failure| failure.about(&benchmark.identity.name))?);
        }
    }
    for (path, bytes) in files {
        if !fs::read(&path).is_ok_and(|old| old == bytes) {
            let verb = if path.exists() { "replaced" } else { "wrote" };
            write_atomically(&path, bytes)?;
            context
                .progress
                .say(format_args!("{verb} {}", path.display()));
        }
    }
    let mut goals = Vec::new();
    targets
        .iter()
        .cloned()
        .chain(natives)
        .for_each(|target| Goal::from(target).add_to(&mut goals));
    Ok(goals)
}

/// The files to write. Each engine runs the workload twice.
fn agreed_output(
    context: &Context,
    benchmark: &Benchmark,
    engines: &[Engine],
    workload: Workload,
) -> Result<Vec<(PathBuf, Vec<u8>)>, Failure> {
    let scratch = context.workspace.cache()?.scratch()?;
    let tryout = Tryout {
        settings: RunSettings::single_round(workload),
        scratch: scratch.path(),
        interrupt: &context.interrupt,
    };
    // A digest in the recipe still holds, since only the recipe's author can change it.
    let free = Benchmark {
        expected_in: Vec::new(),
        ..benchmark.clone()
    };
    let mut agreed: Option<(&str, [Vec<u8>; 2])> = None;
    for engine in engines.iter().flat_map(|engine| [engine; 2]) {
        let (outcome, label) = (
            tryout.round(&free, &[engine])?,
            engine.identity.label.as_str(),
        );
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
    let (size, digest) = match workload {
        Workload::Default => ("", benchmark.stdout_sha256),
        Workload::Small => (".small", benchmark.small_stdout_sha256),
    };
    let own = benchmark.module.file_stem().unwrap_or_default().display();
    let file = |(stream, bytes): (&str, Vec<u8>)| {
        if bytes.len() > LARGEST_FILE {
            return Err(Failure::check(
                "it prints over 1 MiB; print a checksum, or give `stdout_sha256` in its recipe",
            ));
        }
        let [own, shared] = [&own.to_string(), "default"]
            .map(|stem| benchmark.expected_in[0].join(format!("{stem}{size}.{stream}.expected")));
        let is_alone = !benchmark.identity.name.contains('/') && !own.exists();
        Ok((if is_alone { shared } else { own }, bytes))
    };
    let streams = ["stdout", "stderr"].into_iter().zip(printed);
    streams
        .skip(usize::from(digest.is_some()))
        .map(file)
        .collect()
}
