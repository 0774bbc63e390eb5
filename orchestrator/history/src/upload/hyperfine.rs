//! What `hyperfine --export-json` writes. Each command is a benchmark.

use etalon_model::{Event, Phase};
use serde::Deserialize;

use super::{Measurement, Read, Run};

/// Times are in seconds.
#[derive(Deserialize)]
pub(super) struct Outcome {
    command: String,
    mean: f64,
    times: Option<Vec<f64>>,
    user: Option<f64>,
    system: Option<f64>,
    /// `None` for a process that a signal ended.
    #[serde(default)]
    exit_codes: Vec<Option<i64>>,
}

pub(super) fn read(name: &str, results: Vec<Outcome>) -> Read {
    let (mut measurements, mut warnings) = (Vec::new(), Vec::new());
    for own in results {
        if own.exit_codes.iter().any(|code| *code != Some(0)) {
            warnings.push(format!("{name}: {:?} failed, and is left out", own.command));
            continue;
        }
        let cpu = own.user.zip(own.system).map(|(user, system)| user + system);
        for (event, seconds) in [
            (Event::NANOSECONDS, own.times.unwrap_or(vec![own.mean])),
            (Event::CPU_NANOSECONDS, Vec::from_iter(cpu)),
        ] {
            let values = seconds.iter().map(|seconds| seconds * 1e9).collect();
            measurements.push(Measurement::new(
                &own.command,
                (Phase::Execution, event),
                values,
            ));
        }
    }
    Read {
        format: "hyperfine",
        origin: None,
        runs: vec![Run {
            engine: "hyperfine".into(),
            measurements,
            ..Run::default()
        }],
        warnings,
    }
}
