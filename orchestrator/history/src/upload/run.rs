//! What the reader of each format makes of a file.

use etalon_model::{Event, Phase, Profile};
use serde::Serialize;

use crate::Moment;
use crate::environment::Environment;

/// Texts are empty where the file does not say. What is serialised makes a file's identity, and so
/// must stay as it was stored.
#[derive(Default, Serialize)]
pub(crate) struct Run {
    pub(crate) machine: String,
    pub(crate) arch: String,
    pub(crate) processor: String,
    pub(crate) engine: String,
    pub(crate) builder: String,
    pub(crate) flags: String,
    /// The unusual conditions that a benchmark's digest does not cover.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) conditions: String,
    pub(crate) revision: String,
    /// The commit of a revision that is a release.
    pub(crate) commit: Option<String>,
    pub(crate) is_dirty: bool,
    pub(crate) is_small: bool,
    pub(crate) started: Option<Moment>,
    /// The revision's date, as far as is known without its repository.
    pub(crate) date: Option<Moment>,
    pub(crate) measurements: Vec<Measurement>,
    /// Each profile comes with its benchmark's digest.
    pub(crate) profiles: Vec<(String, Profile)>,
    /// Its times over those of its reference engine.
    #[serde(skip)]
    pub(crate) ratios: Vec<Measurement>,
    #[serde(skip)]
    pub(crate) failures: Vec<Failed>,
    /// The machine has the processor, so that is not read.
    #[serde(skip)]
    pub(crate) environment: Environment,
}

/// A benchmark that gave no result, or none to trust.
pub(crate) struct Failed {
    pub(crate) benchmark: String,
    /// As in a report, or `skipped`.
    pub(crate) kind: String,
    pub(crate) message: String,
    /// Whether a commit of the engine could be the cause.
    pub(crate) concerns_engine: bool,
}

impl Failed {
    /// Another tool's failure, of which little more is known.
    pub(super) fn error(benchmark: &str, message: String) -> Self {
        Self {
            benchmark: benchmark.to_owned(),
            kind: "error".into(),
            message,
            concerns_engine: true,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Measurement {
    pub(crate) benchmark: String,
    pub(crate) digest: String,
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) higher_is_better: bool,
    /// There is one value for each trial.
    pub(crate) values: Vec<f64>,
}

impl Measurement {
    pub(crate) fn new(benchmark: &str, phase: Phase, event: Event, values: Vec<f64>) -> Self {
        Self {
            benchmark: benchmark.to_owned(),
            digest: String::new(),
            phase,
            event,
            higher_is_better: false,
            values,
        }
    }
}

pub(super) struct Parsed {
    pub(super) format: &'static str,
    /// What stays the same when the file grows. Without it, all of the contents count.
    pub(super) origin: Option<String>,
    pub(super) runs: Vec<Run>,
    pub(super) warnings: Vec<String>,
}
