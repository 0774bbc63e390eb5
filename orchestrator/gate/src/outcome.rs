//! What the gate found.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::Warning;
use etalon_stats::{Estimate, Judgement, Precision, Threshold, Verdict};
use serde::Serialize;

use crate::anchor::Anchor;
use crate::declaration::{Declaration, Direction};
use crate::note::Key;

/// A smaller change would be printed as +0.0%, and no timing could show it.
const LEAST_CHANGE: f64 = 0.001;

/// The statuses are ordered with the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Regressed,
    /// There is a baseline, and the commit has no result.
    Lost,
    /// There should be a baseline, and there is none.
    Missing,
    Improved,
    Unsure,
    Declared,
    /// The benchmark is new, or has changed.
    New,
    /// It moved, but by no more than the tolerance.
    Tolerated,
    Same,
}

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub key: Key,
    pub status: Status,
    /// `None` for a metric that the commit lacks.
    pub value: Option<f64>,
    pub baseline: Option<f64>,
    pub baseline_commit: Option<String>,
    pub anchor: Option<Anchor>,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub tolerance_percent: Threshold,
}

impl Row {
    /// Makes a row that has no baseline yet.
    pub(crate) fn new(key: Key, value: Option<f64>, tolerance: Threshold) -> Self {
        Self {
            key,
            status: Status::Missing,
            value,
            baseline: None,
            baseline_commit: None,
            anchor: None,
            judgement: Judgement::of(Estimate::default(), tolerance),
            tolerance_percent: tolerance,
        }
    }

    /// Which way it moved, unless it is known to be the same.
    pub(crate) fn direction(&self) -> Option<Direction> {
        let baseline = self.baseline?;
        let Some(value) = self.value else {
            return Some(Direction::Removal);
        };
        let ratio = self.judgement.ratio;
        match self.judgement.verdict {
            Verdict::Same => None,
            _ if ratio.map_or(value > baseline, |ratio| ratio > 1.0) => Some(Direction::Increase),
            _ => Some(Direction::Decrease),
        }
    }

    /// The row's status if nothing was declared.
    pub(crate) fn undeclared_status(&self) -> Status {
        let slack = match self.key.event().precision() {
            Precision::Within(fraction) => fraction,
            _ => LEAST_CHANGE,
        };
        let has_moved = self
            .judgement
            .ratio
            .is_some_and(|ratio| (ratio - 1.0).abs() > slack);
        match self.judgement.verdict {
            _ if self.value.is_none() => Status::Lost,
            Verdict::Same if has_moved && self.judgement.is_tolerated() => Status::Tolerated,
            Verdict::Same => Status::Same,
            Verdict::Slower => Status::Regressed,
            Verdict::Faster => Status::Improved,
            Verdict::Unsure => Status::Unsure,
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    pub commit: String,
    pub rows: Vec<Row>,
    /// Why baselines are missing, and what to do.
    pub missing: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Outcome {
    /// The lines that declare the rows with these statuses. They name an environment and a way only
    /// where the same metric did not move alike in the others.
    pub(crate) fn declarations(&self, statuses: &[Status]) -> String {
        let moved = |row: &Row| row.direction().filter(|_| statuses.contains(&row.status));
        let mut blocks = BTreeMap::<_, BTreeSet<&str>>::new();
        for (row, direction) in self.rows.iter().filter_map(|row| Some((row, moved(row)?))) {
            let [env, benchmark, way, metric] = row.key.parts();
            let unlike = self
                .rows
                .iter()
                .filter(|other| other.key.benchmark == *benchmark && other.key.metric == *metric)
                .filter(|other| moved(other) != Some(direction));
            let needs_env = unlike.clone().any(|other| other.key.env != *env);
            let needs_way = unlike.clone().any(|other| other.key.way != *way);
            let scope = (needs_env.then_some(env), needs_way.then_some(way));
            blocks
                .entry((direction, scope, metric))
                .or_default()
                .insert(benchmark);
        }
        let pattern = |text: &str| text.to_owned().into();
        let blocks = blocks
            .into_iter()
            .map(|((direction, (env, way), metric), names)| Declaration {
                direction,
                metrics: vec![pattern(metric)],
                env: env.map(pattern),
                way: way.map(pattern),
                benchmarks: names.into_iter().map(pattern).collect(),
            });
        blocks.map(|block| block.to_string()).collect()
    }
}
