//! A run on a cluster: a shard for each benchmark, with all of its engines, merged into one run file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etalon_model::run_file::{Reader, Writer};
use etalon_model::{BenchmarkFailure, EngineIdentity, FailureKind, Host, Record, RunHeader};
use etalon_support::{Failure, Fault, IoContext, Result, describe_changes};
use etalon_workspace::Context;
use serde_json::{Value, json};

use crate::session::drop_unavailable_events;
use crate::slurm::{self, Batch, Lost};
use crate::{Bundle, Plan, RunRequest, saving};

/// The name of the header's host. Each benchmark's node is a record of its own.
const CLUSTER: &str = "slurm";

pub(crate) fn execute(context: &Context, plan: &Plan, path: &Path, detach: bool) -> Result<()> {
    let request = &plan.request;
    let mut header = plan.header(Host {
        name: Some(CLUSTER.into()),
        arch: std::env::consts::ARCH.into(),
        processor: None,
        logical_cpus: None,
        kernel: None,
        memory_bytes: None,
    });
    let question = json!([
        header.engines,
        header.benchmarks,
        header.settings,
        request.profile,
        request.host
    ]);
    let absolute = std::path::absolute(path).writing(path)?;
    let folder = slurm::batch_folder(context, absolute.as_os_str().as_encoded_bytes());
    let batch = if request.resume {
        let cannot_resume =
            |why: String| Failure::input(format!("cannot resume {}: {why}", path.display()));
        let (saved, _) = Reader::open(path)?;
        if let Some(seed) = request.seed.filter(|&seed| seed != saved.seed) {
            return Err(cannot_resume(format!(
                "seed was {}, and is now {seed}; leave out --seed",
                saved.seed
            )));
        }
        let Some(batch) = slurm::find_resumable(context, &folder, &question, name_parts)? else {
            if let Some(changes) = describe_changes(&subjects(&saved), &subjects(&header)) {
                return Err(cannot_resume(format!("{changes}; leave out --resume")));
            }
            let asked = |header: &RunHeader| {
                (
                    header.settings.processes,
                    header.settings.time_limit_seconds,
                )
            };
            if asked(&saved) != asked(&header) {
                return Err(cannot_resume(
                    "its shards have finished, and a cluster adds no rounds to them; leave out --resume, and --save to another file".into(),
                ));
            }
            context.warn(format_args!("{} has no shard left to run", path.display()));
            return Ok(());
        };
        header.started_unix_ms = saved.started_unix_ms;
        header.seed = saved.seed;
        batch
    } else {
        let scripts = || write_shards(context, plan, &folder, header.seed);
        let settings = &context.workspace.settings.slurm;
        let batch = Batch::create(&folder, settings, question, scripts)?;
        saving::create(context, path, &header)?;
        batch
    };
    slurm::submit_and_wait(context, &batch, detach)?;
    if detach {
        return Ok(());
    }
    let interrupted = context.interrupt.check().is_err();
    merge(header, batch.results(), plan, path, interrupted)?;
    batch.close();
    if interrupted {
        let message = format!(
            "interrupted, and the jobs are cancelled; `etalon report {}` reads the finished shards, and --resume runs the rest",
            path.display()
        );
        return Err(Failure::new(Fault::Interrupted, message));
    }
    context.note(format_args!("merged into {}", path.display()));
    Ok(())
}

/// A batch stores its question as a list, and a message needs the names of its parts.
fn name_parts(question: &Value) -> Value {
    let names = ["engines", "benchmarks", "settings", "profile", "host"];
    let parts = question.as_array().into_iter().flatten().cloned();
    names.into_iter().zip(parts).collect()
}

fn subjects(header: &RunHeader) -> Value {
    // Only the nodes learn an engine's tier.
    let engines = header.engines.iter().map(|engine| EngineIdentity {
        tier: None,
        ..engine.clone()
    });
    json!({"engines": engines.collect::<Vec<_>>(), "benchmarks": header.benchmarks, "host": header.host.name})
}

/// Writes a request for each benchmark, and gives the scripts that execute them.
fn write_shards(context: &Context, plan: &Plan, folder: &Path, seed: u64) -> Result<Vec<Vec<u8>>> {
    let store = match &context.workspace.settings.slurm.store {
        Some(address) if address.contains(':') => address.clone(),
        named => {
            let path = named
                .as_ref()
                .map_or_else(|| folder.join("store"), PathBuf::from);
            std::path::absolute(&path)
                .writing(&path)?
                .to_string_lossy()
                .into_owned()
        }
    };
    let bundle = Bundle::send(context, store, &plan.benchmarks, &plan.engines)?;
    let count = plan.benchmarks.len();
    let requests = (0..count).map(|index| RunRequest {
        bundle: Some(bundle.only(index)),
        settings: plan.settings.clone(),
        host: plan.request.host.clone(),
        seed: Some(seed.wrapping_add(index as u64)),
        profile: plan.request.profile,
        is_check: plan.request.is_check,
        part_of: Some(count),
        ..RunRequest::default()
    });
    // A node keeps its copies on its own disk.
    slurm::write_requests(
        folder,
        b"ETALON_CACHE_DIR=$SCRATCH",
        "run-request",
        requests,
    )
}

/// Joins the shards' run files. The earlier file at `path` stays until the new one is whole.
fn merge(
    mut header: RunHeader,
    results: Vec<Result<PathBuf, Lost>>,
    plan: &Plan,
    path: &Path,
    interrupted: bool,
) -> Result<()> {
    let mut records = plan.failure_records();
    let mut events = BTreeSet::new();
    for (benchmark, result) in plan.benchmarks.iter().zip(results) {
        let benchmark = benchmark.name.clone();
        match result {
            Ok(shard_file) => {
                let (shard, shard_records) = Reader::open(&shard_file)?;
                events.extend(shard.events);
                header.settings.cpus = shard.settings.cpus;
                for (engine, measured) in header.engines.iter_mut().zip(shard.engines) {
                    engine.tier = measured.tier;
                }
                records.push(Record::Node {
                    benchmark,
                    host: shard.host,
                    findings: shard.findings,
                });
                for record in shard_records {
                    match record? {
                        Record::End { .. } => {}
                        record => records.push(record),
                    }
                }
            }
            Err(_) if interrupted => {}
            Err(lost) => records.push(Record::Failure(BenchmarkFailure {
                benchmark,
                engine: None,
                kind: FailureKind::Lost,
                message: lost.to_string(),
            })),
        }
    }
    header.events = events.into_iter().collect();
    if !header.events.is_empty() {
        // Each node that lacks an event has recorded its own warning.
        drop_unavailable_events(&mut header.settings, &header.events);
    }
    records.push(Record::End { interrupted });
    Writer::write(path, &header, records.into_iter().map(Ok)).map(drop)
}
