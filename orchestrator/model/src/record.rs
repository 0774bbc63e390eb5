//! The lines of a run file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Event, Finding, Host, Phase, Profile, RunHeader, Warning};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Record {
    Header(Box<RunHeader>),
    Round(Round),
    Failure(BenchmarkFailure),
    Skip(Skip),
    Warning(Warning),
    /// It comes from workers of its own, whose timings are kept nowhere.
    Profile(Box<Profile>),
    /// This benchmark was measured there, and not on the header's host.
    Node {
        benchmark: String,
        host: Host,
        findings: Vec<Finding>,
    },
    /// The run was taken up again, on the host as it then was.
    Resume {
        started_unix_ms: u64,
        findings: Vec<Finding>,
    },
    End {
        interrupted: bool,
    },
}

/// One trial per engine, taken together: one observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub benchmark: String,
    /// An engine that has failed on this benchmark has none.
    pub trials: Vec<Trial>,
    /// The phases that the workers took at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<Phase>,
    #[serde(default)]
    pub timing: Option<Timing>,
}

/// The wall time that a round took.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub nanoseconds: u64,
    /// The part of it that some worker spent inside the engine's calls.
    pub in_engine: u64,
}

/// What one worker process measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The engine's label.
    pub engine: String,
    #[serde(default)]
    pub process: Option<u32>,
    /// One count per iteration, in order.
    pub samples: BTreeMap<Phase, BTreeMap<Event, Vec<u64>>>,
}

impl Trial {
    /// One count for each iteration, if the phase has this event.
    pub fn counts(&self, phase: Phase, event: &Event) -> Option<Vec<f64>> {
        let counts = self.samples.get(&phase)?.get(event)?;
        Some(counts.iter().map(|&count| count as f64).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{}: {message}", self.place())]
pub struct BenchmarkFailure {
    pub benchmark: String,
    /// `None` when no engine was involved, as in a failed build.
    pub engine: Option<String>,
    pub kind: FailureKind,
    pub message: String,
}

impl BenchmarkFailure {
    /// The benchmark, and the engine if there was one.
    pub fn place(&self) -> String {
        match &self.engine {
            Some(engine) => format!("{} on {engine}", self.benchmark),
            None => self.benchmark.clone(),
        }
    }
}

/// A benchmark that an engine was never meant to run. It is no failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    pub benchmark: String,
    pub engine: String,
    pub reason: String,
}

impl Skip {
    pub fn warning(&self) -> Warning {
        let message = format!("{} skips {}: {}", self.engine, self.benchmark, self.reason);
        Warning::new("skipped", message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FailureKind {
    /// The benchmark did not build, or not to its pinned digest.
    Build,
    /// The engine reported an error: a bad module, a trap or a non-zero exit.
    Error,
    /// `bench.start` and `bench.end` were not each called once, in that order.
    Markers,
    WrongOutput,
    OutputLimit,
    Timeout,
    /// The worker process died.
    Crash,
    /// The worker died or stuck after its last iteration. Its samples stand.
    Unload,
    /// A library or module is no longer the one that the header names.
    Changed,
    /// Its job on a cluster ended with no result.
    Lost,
}

impl FailureKind {
    /// Whether a commit of the engine could be the cause.
    pub fn concerns_engine(self) -> bool {
        !matches!(self, Self::Build | Self::Changed | Self::Lost)
    }

    /// Whether the engine stops being measured on the benchmark.
    pub fn is_final(self) -> bool {
        self != Self::Unload
    }
}
