//! What the gate found.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::Warning;
use etalon_stats::{Estimate, Judgement, Threshold, Verdict};
use serde::Serialize;

use super::declaration::{Declaration, Direction};
use super::{Anchor, Key};

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Regressed,
    /// There should be a baseline, and there is none.
    Missing,
    Improved,
    Unsure,
    Declared,
    /// The benchmark is new, or has changed.
    New,
    Same,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Same => Self::Same,
            Verdict::Slower => Self::Regressed,
            Verdict::Faster => Self::Improved,
            Verdict::Unsure => Self::Unsure,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: Key,
    pub status: Status,
    pub value: f64,
    pub baseline: Option<f64>,
    pub baseline_commit: Option<String>,
    pub anchor: Option<Anchor>,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub tolerance_percent: Threshold,
}

impl Row {
    /// With no baseline yet.
    pub(super) fn new(key: Key, value: f64, tolerance: Threshold) -> Self {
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
    pub(super) fn direction(&self) -> Option<Direction> {
        let baseline = self
            .baseline
            .filter(|_| self.judgement.verdict != Verdict::Same)?;
        Some(
            match self
                .judgement
                .ratio
                .map_or(self.value > baseline, |ratio| ratio > 1.0)
            {
                true => Direction::Increase,
                false => Direction::Decrease,
            },
        )
    }
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub commit: String,
    pub rows: Vec<Row>,
    /// Why baselines are missing, and what to do.
    pub missing: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Outcome {
    /// The lines that declare the rows with these statuses. They name an environment and a way only
    /// where the same metric did not move alike in the others.
    pub fn declarations(&self, statuses: &[Status]) -> String {
        let moved = |row: &Row| row.direction().filter(|_| statuses.contains(&row.status));
        let mut blocks = BTreeMap::<_, BTreeSet<&String>>::new();
        for (row, direction) in self.rows.iter().filter_map(|row| Some((row, moved(row)?))) {
            let Key {
                env,
                benchmark,
                way,
                metric,
            } = &row.key;
            let unlike = (self.rows.iter())
                .filter(|other| other.key.benchmark == *benchmark && other.key.metric == *metric)
                .filter(|other| moved(other) != Some(direction));
            let scope = (
                unlike
                    .clone()
                    .any(|other| other.key.env != *env)
                    .then_some(env),
                unlike
                    .clone()
                    .any(|other| other.key.way != *way)
                    .then_some(way),
            );
            blocks
                .entry((direction, scope, metric))
                .or_default()
                .insert(benchmark);
        }
        let pattern = |text: &String| text.clone().into();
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
