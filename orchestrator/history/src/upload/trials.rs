//! Our run files and Sightglass's results, which `report` reads.

use std::path::Path;

use etalon_model::{Event, Host, Lineage, Phase, Workload};
use etalon_report::EngineResults;
use etalon_support::{Result, Text};
use itertools::chain;

use super::run::{Failed, Measurement, Parsed, Run};
use crate::Moment;
use crate::environment::Environment;

pub(super) fn read(path: &Path, text: Text) -> Result<Parsed> {
    let (all, warnings) = EngineResults::read(path, text)?;
    let header = all.first().and_then(|measured| measured.header.as_ref());
    let origin = header.map(|header| {
        serde_json::json!([
            header.started_unix_ms,
            header.seed,
            header.host,
            header.engines,
            header.benchmarks
        ])
    });
    let mut runs: Vec<_> = all.iter().map(run).collect();
    // Two libraries by path can share a name, and their labels then tell them apart.
    let key = |run: &Run| {
        [
            &run.machine,
            &run.engine,
            &run.builder,
            &run.flags,
            &run.revision,
        ]
        .map(String::clone)
    };
    let keys: Vec<_> = runs.iter().map(key).collect();
    for (run, measured) in runs.iter_mut().zip(&all) {
        let this_key = key(run);
        if measured.lineage.is_none() && keys.iter().filter(|other| **other == this_key).count() > 1
        {
            run.engine.clone_from(&measured.label);
        }
    }
    Ok(Parsed {
        format: if origin.is_some() {
            "etalon"
        } else {
            "sightglass"
        },
        origin: origin.map(|origin| origin.to_string()),
        runs,
        warnings,
    })
}

fn run(measured: &EngineResults) -> Run {
    let header = measured.header.as_ref();
    let lineage = measured.lineage.as_ref();
    let digests: std::collections::HashMap<_, _> = header
        .into_iter()
        .flat_map(|header| {
            let all = header.benchmarks.iter();
            all.map(|benchmark| {
                (
                    &benchmark.name,
                    header.benchmark_digest(benchmark).to_string(),
                )
            })
        })
        .collect();
    let digest = |name: &String| digests.get(name).cloned().unwrap_or_default();
    let measurement =
        |(name, (phase, event), values): &(String, (Phase, Event), Vec<f64>)| Measurement {
            digest: digest(name),
            ..Measurement::new(name, *phase, event.clone(), values.clone())
        };
    let host = measured.host.as_ref();
    let is_dirty = lineage.is_some_and(|lineage| lineage.dirty);
    let mark = if is_dirty { "+dirty" } else { "" };
    Run {
        machine: host.and_then(|host| host.name.clone()).unwrap_or_default(),
        arch: measured.arch.clone(),
        processor: host
            .and_then(|host| host.processor.clone())
            .unwrap_or_default(),
        engine: measured.name.clone(),
        builder: lineage.map(builder).unwrap_or_default(),
        flags: measured.flags.clone().unwrap_or_default(),
        conditions: header
            .map(|header| header.conditions().beyond_benchmark_digest().to_string())
            .unwrap_or_default(),
        revision: measured
            .rev
            .as_ref()
            .map_or(String::new(), |rev| format!("{rev}{mark}")),
        commit: lineage.and_then(|lineage| lineage.commit.clone()),
        is_dirty,
        is_small: header.is_some_and(|header| header.settings.workload == Workload::Small),
        started: header.map(|header| Moment(header.started_unix_ms.cast_signed())),
        date: None,
        measurements: measured.trials.iter().map(measurement).collect(),
        ratios: measured.ratios.iter().map(measurement).collect(),
        failures: failures(measured),
        environment: environment(measured),
        profiles: measured
            .profiles
            .iter()
            .map(|profile| (digest(&profile.benchmark), profile.clone()))
            .collect(),
    }
}

/// An engine that comes to skip a benchmark has lost a feature, so a skip is kept as a failure.
fn failures(measured: &EngineResults) -> Vec<Failed> {
    let failures = measured.failures.iter().map(|failure| Failed {
        benchmark: failure.benchmark.clone(),
        kind: failure.kind.to_string(),
        message: failure.message.clone(),
        concerns_engine: failure.kind.concerns_engine()
            && !measured.reference_failures.contains(&failure.benchmark),
    });
    let skips = measured.skips.iter().map(|skip| Failed {
        kind: "skipped".into(),
        ..Failed::error(&skip.benchmark, skip.reason.clone())
    });
    chain!(failures, skips).collect()
}

fn environment(measured: &EngineResults) -> Environment {
    let header = measured.header.as_ref();
    let image = measured.lineage.as_ref().and_then(|lineage| lineage.image);
    let reference = header.and_then(|header| header.reference()).map(|engine| {
        let lineage = engine.lineage.as_ref();
        let name = lineage.map_or(engine.name.clone(), |lineage| lineage.label(&engine.name));
        format!("{name} ({})", engine.sha256.short())
    });
    Environment {
        processor: None,
        system: measured.host.as_ref().and_then(Host::system),
        image: image.map(|digest| digest.short()),
        method: header.map(|header| header.method.to_string()),
        reference,
    }
}

/// Describes how the engine was built, leaving out its commit.
fn builder(lineage: &Lineage) -> String {
    let how = Lineage {
        commit: None,
        dirty: false,
        ..lineage.clone()
    };
    how.details().join(", ")
}
