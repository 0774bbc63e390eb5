//! What a report says. Its JSON is a promise to scripts.

use etalon_model::{BenchmarkFailure, EngineIdentity, Event, Phase, Warning};
use etalon_stats::{Estimate, Threshold, Verdict};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) schema: u32,
    /// The first is the baseline.
    pub(crate) engines: Vec<EngineIdentity>,
    pub(crate) threshold_percent: Threshold,
    pub(crate) summaries: Vec<Summary>,
    pub comparisons: Vec<Comparison>,
    pub(crate) geomeans: Vec<Geomean>,
    pub failures: Vec<BenchmarkFailure>,
    pub warnings: Vec<Warning>,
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
}

/// Candidate over baseline.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Judgement {
    pub(crate) ratio: Option<f64>,
    pub(crate) low: Option<f64>,
    pub(crate) high: Option<f64>,
    pub(crate) verdict: Verdict,
}

impl Judgement {
    pub(crate) fn of(estimate: Estimate, threshold: Threshold) -> Self {
        Self {
            ratio: estimate.ratio,
            low: estimate.interval.map(|interval| interval.low),
            high: estimate.interval.map(|interval| interval.high),
            verdict: Verdict::of(estimate, threshold),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub benchmark: String,
    pub phase: Phase,
    pub event: Event,
    pub(crate) baseline: String,
    pub candidate: String,
    #[serde(flatten)]
    pub(crate) judgement: Judgement,
    pub(crate) baseline_median: f64,
    pub(crate) candidate_median: f64,
    pub(crate) observations: usize,
    pub(crate) warnings: Vec<Warning>,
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
    pub(crate) benchmarks: usize,
    pub(crate) left_out: Vec<String>,
}
