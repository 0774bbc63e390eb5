//! Our run files and Sightglass's results, which `report` reads.

use std::path::Path;

use etalon_model::{Lineage, Workload};
use etalon_report::Measured;
use etalon_workspace::Result;
use etalon_workspace::run_file::Text;

use super::{Measurement, Read, Run};
use crate::Moment;

pub(super) fn read(path: &Path, text: Text) -> Result<Read> {
    let (all, warnings) = Measured::read(path, text)?;
    let header = all.first().and_then(|own| own.header.as_ref());
    let origin = header.map(|own| {
        serde_json::json!([
            own.started_unix_ms,
            own.seed,
            own.host,
            own.engines,
            own.benchmarks
        ])
    });
    let mut runs = Vec::from_iter(all.iter().map(run));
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
    let keys = Vec::from_iter(runs.iter().map(key));
    for (run, measured) in runs.iter_mut().zip(&all) {
        let own = key(run);
        if measured.lineage.is_none() && keys.iter().filter(|other| **other == own).count() > 1 {
            run.engine.clone_from(&measured.label);
        }
    }
    Ok(Read {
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

fn run(measured: &Measured) -> Run {
    let (header, lineage) = (measured.header.as_ref(), measured.lineage.as_ref());
    let digests =
        std::collections::HashMap::<_, _>::from_iter(header.into_iter().flat_map(|header| {
            let all = header.benchmarks.iter();
            all.map(|own| (&own.name, header.benchmark_digest(own).to_string()))
        }));
    let digest = |name: &String| digests.get(name).cloned().unwrap_or_default();
    let measurements = measured
        .trials
        .iter()
        .map(|(name, key, values)| Measurement {
            digest: digest(name),
            ..Measurement::new(name, key.clone(), values.clone())
        });
    let is_dirty = lineage.is_some_and(|own| own.dirty);
    let mark = if is_dirty { "+dirty" } else { "" };
    Run {
        machine: (measured.host.as_ref())
            .and_then(|own| own.name.clone())
            .unwrap_or_default(),
        arch: measured.arch.clone(),
        processor: (measured.host.as_ref())
            .and_then(|own| own.processor.clone())
            .unwrap_or_default(),
        engine: measured.name.clone(),
        builder: lineage.map(builder).unwrap_or_default(),
        flags: measured.flags.clone().unwrap_or_default(),
        conditions: header
            .map(|own| own.conditions().beyond_benchmark_digest().to_string())
            .unwrap_or_default(),
        revision: (measured.rev.as_ref()).map_or(String::new(), |rev| format!("{rev}{mark}")),
        commit: lineage.and_then(|own| own.commit.clone()),
        is_dirty,
        is_small: header.is_some_and(|own| own.settings.workload == Workload::Small),
        started: header.map(|own| Moment(own.started_unix_ms.cast_signed())),
        date: None,
        measurements: measurements.collect(),
        profiles: (measured.profiles.iter())
            .map(|own| (digest(&own.benchmark), own.clone()))
            .collect(),
    }
}

/// How it was built, without which code.
fn builder(lineage: &Lineage) -> String {
    let how = Lineage {
        commit: None,
        dirty: false,
        ..lineage.clone()
    };
    how.details().join(", ")
}
