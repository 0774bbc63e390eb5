//! What a report says. Its JSON is a promise to scripts.

use etalon_model::{BenchmarkFailure, Event, Phase, Schedule, Skip, Warning};
use etalon_profile::Difference;
use etalon_stats::{Judgement, Threshold, Verdict};
use serde::Serialize;

use crate::engine::Engine;
use crate::hottest::Hottest;
use crate::modules::{Module, Size};
use crate::nodes::Node;
use crate::observations::Observations;
use crate::ranking::Ranking;

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) schema: u32,
    /// The first is the baseline.
    pub(crate) engines: Vec<Engine>,
    /// This is empty unless the run was on a cluster.
    pub(crate) nodes: Vec<Node>,
    pub(crate) threshold_percent: Threshold,
    /// The chance that any of its intervals misses.
    pub(crate) risk: f64,
    pub(crate) deciding_event: Event,
    #[serde(skip)]
    pub(crate) measures: Vec<Event>,
    /// These are sorted by benchmark, engine, phase and event.
    pub(crate) summaries: Vec<Summary>,
    pub(crate) levels: Vec<Level>,
    /// This is empty unless there are more than two engines.
    pub(crate) rankings: Vec<Ranking>,
    pub comparisons: Vec<Comparison>,
    pub(crate) geomeans: Vec<Geomean>,
    pub(crate) modules: Vec<Module>,
    /// This is empty unless variants are compared.
    pub(crate) sizes: Vec<Size>,
    pub profiles: Vec<Hottest>,
    pub differences: Vec<Difference>,
    pub failures: Vec<BenchmarkFailure>,
    pub skipped: Vec<Skip>,
    pub warnings: Vec<Warning>,
    /// Each thing that a check of the deciding event should have seen, and could not.
    #[serde(skip)]
    pub unjudged: Vec<String>,
    #[serde(skip)]
    pub(crate) observations: Observations,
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
    /// The indices of its benchmark and engine in the observations.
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
    /// The indices of its benchmark and both engines in the observations.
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
