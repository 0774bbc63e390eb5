//! A run on a cluster: a shard for each benchmark, with all of its engines, merged into one run file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_farm::{Batch, Lost};
use etalon_model::{BenchmarkFailure, FailureKind, Fault, Host, Record, RunHeader, RunSettings};
use etalon_workspace::run_file::{Reader, Writer};
use etalon_workspace::{IoContext, describe_changes};
use serde_json::{Value, json};

use super::Args;
use crate::parcel::{Parcel, Part};
use crate::prepare::Prepared;
use crate::{Context, Failure, farming, sampling, saving, sitting};

/// The header's host. Each benchmark's node is a record of its own.
const CLUSTER: &str = "slurm";

pub(super) fn run(
    context: &Context,
    args: &Args,
    prepared: &Prepared,
    mut settings: RunSettings,
    path: PathBuf,
) -> Result<ExitCode, Failure> {
    etalon_measure::fit_schedule(&mut settings, &prepared.engines);
    let cluster = Host {
        name: Some(CLUSTER.into()),
        arch: std::env::consts::ARCH.into(),
        processor: None,
        logical_cpus: None,
        kernel: None,
        memory_bytes: None,
    };
    let mut header = sitting::header(
        (&prepared.benchmarks, &prepared.engines),
        cluster,
        settings,
        args.sampling.seed,
    );
    let question = json!([
        header.engines,
        header.benchmarks,
        header.settings,
        args.profile,
        args.host
    ]);
    let whole = std::path::absolute(&path).writing(&path)?;
    let folder = farming::folder(context, whole.as_os_str().as_encoded_bytes());
    let batch = match args.resume {
        true => {
            let (saved, _) = Reader::open(&path)?;
            let name_parts = |own: &Value| json!({"engines": own[0], "benchmarks": own[1], "settings": own[2], "profile": own[3], "host": own[4]});
            if let Some(seed) = args.sampling.seed.filter(|&seed| seed != saved.seed) {
                return Err(Failure::input(format!(
                    "cannot resume {}: seed was {}, and is now {seed}; leave out --seed",
                    path.display(),
                    saved.seed
                )));
            }
            let Some(batch) = farming::resumable(context, &folder, &question, name_parts)? else {
                let identity = |own: &RunHeader| json!({"engines": own.engines, "benchmarks": own.benchmarks, "host": own.host.name});
                if let Some(changes) = describe_changes(&identity(&saved), &identity(&header)) {
                    return Err(Failure::input(format!(
                        "cannot resume {}: {changes}; leave out --resume",
                        path.display()
                    )));
                }
                context.warn(format_args!("{} has no shard left to run", path.display()));
                return args.report.present(context, &[path], &[]);
            };
            (header.started_unix_ms, header.seed) = (saved.started_unix_ms, saved.seed);
            batch
        }
        false => {
            let scripts = || scripts(context, &folder, prepared, header.seed);
            let batch = Batch::create(
                &folder,
                &context.workspace.settings.slurm,
                question,
                scripts,
            )?;
            saving::begin(context, &path, &header)?;
            batch
        }
    };
    farming::attend(context, &batch, args.farm.detach)?;
    if args.farm.detach {
        return Ok(ExitCode::SUCCESS);
    }
    let interrupted = context.interrupt.check().is_err();
    merge(header, batch.results(), prepared, &path, interrupted)?;
    batch.close();
    if interrupted {
        let next = format!(
            "`etalon report {}` reads the finished shards, and --resume runs the rest",
            path.display()
        );
        return Err(Failure::new(
            Fault::Interrupted,
            format!("interrupted, and the jobs are cancelled; {next}"),
        ));
    }
    context
        .progress
        .say(format_args!("merged into {}", path.display()));
    args.report.present(context, &[path], &[])
}

/// A node keeps its copies on its own disk.
fn scripts(
    context: &Context,
    folder: &Path,
    prepared: &Prepared,
    seed: u64,
) -> Result<Vec<Vec<u8>>, Failure> {
    let named = context.workspace.settings.slurm.store.clone();
    let store = match named.unwrap_or_else(|| folder.join("store").to_string_lossy().into_owned()) {
        address if address.contains(':') => address,
        path => std::path::absolute(&path)
            .writing(Path::new(&path))?
            .to_string_lossy()
            .into_owned(),
    };
    let (parcel, command) = (
        Parcel::send(context, store, prepared)?,
        farming::own_command(folder)?,
    );
    let of = prepared.benchmarks.len();
    let script = |index| {
        let path = folder.join(format!("{index}.parcel"));
        parcel.part(index, Part { of, seed }).write(&path)?;
        Ok([
            &b"ETALON_CACHE_DIR=$SCRATCH ETALON_PARCEL="[..],
            &farming::quoted(path),
            b" ",
            &command,
        ]
        .concat())
    };
    (0..of).map(script).collect()
}

/// The earlier file stays until the new one is whole.
fn merge(
    mut header: RunHeader,
    results: Vec<Result<PathBuf, Lost>>,
    prepared: &Prepared,
    path: &Path,
    interrupted: bool,
) -> Result<(), Failure> {
    let (mut records, mut events) = (Vec::from_iter(prepared.unbuilt()), BTreeSet::new());
    for (benchmark, result) in prepared
        .benchmarks
        .iter()
        .map(|own| own.identity.name.clone())
        .zip(results)
    {
        match result {
            Ok(shard) => {
                let (own, lines) = Reader::open(&shard)?;
                events.extend(own.events);
                header.settings.cpus = own.settings.cpus;
                records.push(Record::Node {
                    benchmark,
                    host: own.host,
                    findings: own.findings,
                });
                for record in lines {
                    records.extend(Some(record?).filter(|own| !matches!(own, Record::End { .. })));
                }
            }
            Err(_) if interrupted => {}
            Err(lost) => {
                let message = lost.to_string();
                records.push(Record::Failure(BenchmarkFailure {
                    benchmark,
                    engine: None,
                    kind: FailureKind::Lost,
                    message,
                }));
            }
        }
    }
    header.events = events.into_iter().collect();
    if !header.events.is_empty() {
        // Each node that lacks one has said so.
        sampling::drop_unavailable(&mut header.settings, &header.events);
    }
    records.push(Record::End { interrupted });
    Writer::write(path, &header, records.into_iter().map(Ok)).map(drop)
}
