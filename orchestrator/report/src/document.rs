//! What a report says. Its JSON is a promise to scripts.

use etalon_model::{
    BenchmarkFailure, Digest, EngineIdentity, Event, Lineage, Phase, Schedule, Skip, Warning,
};
use etalon_stats::{Judgement, Threshold, Verdict};
use serde::Serialize;

use crate::hottest::Hottest;
use crate::nodes::Node;
use crate::observations::Observations;

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) schema: u32,
    /// The first is the baseline.
    pub(crate) engines: Vec<Engine>,
    /// Only for a run on a cluster.
    pub(crate) nodes: Vec<Node>,
    pub(crate) threshold_percent: Threshold,
    /// The chance that any of its intervals misses.
    pub(crate) risk: f64,
    pub(crate) deciding_event: Event,
    #[serde(skip)]
    pub(crate) measures: Vec<Event>,
    /// In order of benchmark, engine, phase and event.
    pub(crate) summaries: Vec<Summary>,
    pub(crate) levels: Vec<Level>,
    pub comparisons: Vec<Comparison>,
    pub(crate) geomeans: Vec<Geomean>,
    pub(crate) profiles: Vec<Hottest>,
    pub failures: Vec<BenchmarkFailure>,
    pub skipped: Vec<Skip>,
    pub warnings: Vec<Warning>,
    /// Each thing that a check of the deciding event should have seen, and could not.
    #[serde(skip)]
    pub unjudged: Vec<String>,
    #[serde(skip)]
    pub(crate) observations: Observations,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Engine {
    pub(crate) label: String,
    pub(crate) name: String,
    pub(crate) rev: Option<String>,
    pub(crate) flags: Option<String>,
    /// Sightglass's files give none.
    pub(crate) sha256: Option<Digest>,
    pub(crate) lineage: Option<Lineage>,
}

impl From<&EngineIdentity> for Engine {
    fn from(identity: &EngineIdentity) -> Self {
        let EngineIdentity {
            label,
            name,
            rev,
            flags,
            sha256,
            lineage,
            ..
        } = identity.clone();
        Self {
            label,
            name,
            rev,
            flags,
            sha256: Some(sha256),
            lineage,
        }
    }
}

impl Engine {
    /// For a table that has a column for the flags.
    pub(crate) fn label_without_flags(&self) -> &str {
        let bare = self
            .flags
            .as_ref()
            .and_then(|flags| self.label.strip_suffix(flags)?.strip_suffix(' '));
        bare.unwrap_or(&self.label)
    }

    /// Its name, revision and flags, as a user would write them, and which library it is.
    pub(crate) fn describe(&self) -> String {
        let details = self
            .lineage
            .iter()
            .map(Lineage::details)
            .filter(|details| !details.is_empty());
        [self.name.clone()]
            .into_iter()
            .chain(self.rev.iter().map(|rev| format!("@{rev}")))
            .chain(details.map(|details| format!(" ({})", details.join(", "))))
            .chain(self.flags.iter().map(|flags| format!(" {flags}")))
            .collect()
    }
}

/// One engine's geometric mean over the benchmarks.
#[derive(Debug, Serialize)]
pub(crate) struct Level {
    pub(crate) engine: String,
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) geomean: f64,
    pub(crate) low: Option<f64>,
    pub(crate) high: Option<f64>,
    pub(crate) benchmarks: usize,
    pub(crate) left_out: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub(crate) benchmark: String,
    pub(crate) engine: String,
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) median: f64,
    pub(crate) mean: f64,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) observations: usize,
    pub(crate) warnings: Vec<Warning>,
    /// Its benchmark and engine among the observations.
    #[serde(skip)]
    pub(crate) place: (usize, usize),
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub benchmark: String,
    pub phase: Phase,
    pub event: Event,
    pub baseline: String,
    pub candidate: String,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// Whether it has surely changed, though by too little for any verdict but `same`.
    pub(crate) tolerated: bool,
    pub baseline_median: f64,
    pub candidate_median: f64,
    pub(crate) baseline_mean: f64,
    pub(crate) candidate_mean: f64,
    pub observations: usize,
    pub(crate) schedule: Option<Schedule>,
    /// About how much more would turn `unsure` into a verdict.
    pub(crate) more_rounds: Option<usize>,
    pub(crate) more_seconds: Option<f64>,
    pub warnings: Vec<Warning>,
    /// Whether its event is the one that its run goes by.
    #[serde(skip)]
    pub is_deciding: bool,
    /// Its benchmark and both engines among the observations.
    #[serde(skip)]
    pub(crate) place: (usize, [usize; 2]),
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Geomean {
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) baseline: String,
    pub(crate) candidate: String,
    #[serde(flatten)]
    pub(crate) judgement: Judgement,
    pub(crate) tolerated: bool,
    pub(crate) benchmarks: usize,
    pub(crate) left_out: Vec<String>,
}
