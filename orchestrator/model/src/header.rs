//! The first line of a run file: what was measured, where and how.

use std::collections::BTreeMap;

use etalon_stats::{Risk, Stopping, Threshold};
use serde::{Deserialize, Serialize};

use crate::{Digest, Event, Finding, Host, Lineage, Phase};

/// The version of the way of measuring. It changes when numbers stop being comparable.
pub const METHOD: u32 = 1;

/// Wall time decides when to stop, so it gets most of a run's risk and the tightest intervals.
const WALL_TIME_SHARE: f64 = 0.8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunHeader {
    pub schema: u32,
    pub method: u32,
    pub etalon_version: String,
    pub started_unix_ms: u64,
    pub seed: u64,
    pub host: Host,
    pub findings: Vec<Finding>,
    pub settings: RunSettings,
    /// Every event that the run may record.
    pub events: Vec<Event>,
    /// The first is the baseline.
    pub engines: Vec<EngineIdentity>,
    pub benchmarks: Vec<BenchmarkIdentity>,
}

impl RunHeader {
    /// The risk that a row of this event may take when `pairings` of a benchmark with a candidate
    /// are judged together. The supervisor and the report both ask here, so they agree.
    pub fn risk(&self, event: &Event, pairings: usize, resumptions: u32) -> Risk {
        let (share, events) = if *event == Event::NANOSECONDS {
            (WALL_TIME_SHARE, 1)
        } else {
            (
                1.0 - WALL_TIME_SHARE,
                self.events.len().saturating_sub(1).max(1),
            )
        };
        let stopping = match self.settings.processes {
            Some(_) => Stopping::Fixed,
            None => Stopping::Adaptive,
        };
        let rows = pairings * self.settings.phases().count() * events;
        Risk::per_row(share, rows, stopping, resumptions)
    }

    /// How many pairings of a benchmark with a candidate the run holds.
    pub fn pairings(&self) -> usize {
        self.benchmarks.len() * self.engines.len().saturating_sub(1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    /// Rounds per benchmark; `None` samples until the verdicts are known.
    pub processes: Option<u32>,
    /// `None` lets each benchmark's first round choose.
    pub iterations_per_process: Option<u32>,
    /// Per benchmark.
    pub time_limit_seconds: Option<f64>,
    /// Per phase.
    pub timeout_seconds: f64,
    pub threshold_percent: Threshold,
    pub stop_after: Phase,
    pub workload: Workload,
    /// Where workers are pinned; `None` leaves them to the scheduler.
    pub cpus: Option<Vec<usize>>,
}

impl RunSettings {
    pub fn phases(&self) -> impl Iterator<Item = Phase> {
        Phase::ALL
            .into_iter()
            .filter(|&phase| phase <= self.stop_after)
    }

    /// Whether sampling goes on until this phase has a verdict.
    pub fn waits_for(&self, phase: Phase) -> bool {
        phase == Phase::Compilation || phase == self.stop_after
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    Default,
    Small,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EngineIdentity {
    /// What results call it; distinct within a run.
    pub label: String,
    pub name: String,
    pub rev: Option<String>,
    pub flags: Option<String>,
    pub sha256: Digest,
    /// Unknown for a library that was given by its path.
    #[serde(default)]
    pub lineage: Option<Lineage>,
}

impl EngineIdentity {
    /// Its name, revision and flags, as a user would write them, and which library it is.
    pub fn describe(&self) -> String {
        let rev = self.rev.iter().map(|rev| format!("@{rev}"));
        let flags = self.flags.iter().map(|flags| format!(" {flags}"));
        let details = self.lineage.iter().map(Lineage::details);
        let details = details.filter(|details| !details.is_empty());
        [self.name.clone()]
            .into_iter()
            .chain(rev)
            .chain(details.map(|details| format!(" ({})", details.join(", "))))
            .chain(flags)
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BenchmarkIdentity {
    /// Distinct within a run.
    pub name: String,
    /// The module's digest.
    pub sha256: Digest,
    /// The known files of its working directory.
    pub files: BTreeMap<String, Digest>,
}
