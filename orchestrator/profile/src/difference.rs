//! Two engines' profiles, function by function.
//!
//! Costs are absolute. A function whose share grew only because others shrank has not changed.

use std::collections::BTreeMap;

use etalon_model::{Event, Function, Phase, Profile, Stack};
use etalon_stats::{Estimate, Precision, Risk, Stopping, Threshold, Verdict};
use serde::Serialize;

/// Costs are for one iteration, in the event.
#[derive(Debug, Serialize)]
pub struct Difference<'a> {
    pub benchmark: &'a str,
    pub phase: Phase,
    pub event: &'a Event,
    pub baseline: &'a str,
    pub candidate: &'a str,
    pub baseline_total: f64,
    pub candidate_total: f64,
    /// The largest increase first, and the largest decrease last.
    pub functions: Vec<Change<'a>>,
}

/// The change in a function's self cost.
#[derive(Debug, Serialize)]
pub struct Change<'a> {
    #[serde(flatten)]
    pub function: &'a Function,
    pub baseline: f64,
    pub candidate: f64,
    pub difference: f64,
    pub verdict: Verdict,
}

impl<'a> Difference<'a> {
    /// Compares two profiles that were taken in the same rounds.
    pub fn of([baseline, candidate]: [&'a Profile; 2], threshold: Threshold) -> Self {
        let profiles = [baseline, candidate];
        let mut samples = BTreeMap::<&Function, [Vec<u64>; 2]>::new();
        for (side, profile) in profiles.into_iter().enumerate() {
            for Stack(frames, counts) in &profile.stacks {
                if let Some(&leaf) = frames.last() {
                    let function = &profile.functions[leaf as usize];
                    let zeros = || profiles.map(|profile| vec![0; profile.iterations.len()]);
                    let sums = &mut samples.entry(function).or_insert_with(zeros)[side];
                    for (sum, count) in sums.iter_mut().zip(counts) {
                        *sum = sum.saturating_add(*count);
                    }
                }
            }
        }
        // A function that some round never sampled gets no verdict, and so spends no risk.
        let is_steady = |sides: &&[Vec<u64>; 2]| sides.iter().all(|counts| !counts.contains(&0));
        let rows = samples.values().filter(is_steady).count();
        let risk = Risk::per_row(1.0, rows, Stopping::Fixed, 0);
        let precision = match baseline.event.precision() {
            Precision::Steps(_) | Precision::Paged { .. } => {
                Precision::Steps(baseline.period as f64 / f64::from(baseline.iterations[0]))
            }
            exact => exact,
        };
        let mut functions: Vec<_> = samples
            .into_iter()
            .map(|(function, [before, after])| {
                let pairs = by_round(baseline, &before).zip(by_round(candidate, &after));
                let pairs: Vec<_> = pairs.collect();
                let estimate = Estimate::paired(&pairs, precision, risk);
                let baseline = baseline.cost(&before);
                let candidate = candidate.cost(&after);
                Change {
                    function,
                    baseline,
                    candidate,
                    difference: candidate - baseline,
                    verdict: Verdict::of(estimate, threshold),
                }
            })
            .collect();
        functions.sort_by(|a, b| b.difference.total_cmp(&a.difference));
        Self {
            benchmark: &baseline.benchmark,
            phase: baseline.phase,
            event: &baseline.event,
            baseline: &baseline.engine,
            candidate: &candidate.engine,
            baseline_total: baseline.total(),
            candidate_total: candidate.total(),
            functions,
        }
    }

    /// Keeps the `count` that changed most, either way.
    pub fn keep_largest(&mut self, count: usize) {
        let size = |change: &Change| change.difference.abs();
        self.functions.sort_by(|a, b| size(b).total_cmp(&size(a)));
        self.functions.truncate(count);
        (self.functions).sort_by(|a, b| b.difference.total_cmp(&a.difference));
    }
}

fn by_round<'a>(profile: &'a Profile, samples: &'a [u64]) -> impl Iterator<Item = f64> + 'a {
    let rounds = samples.iter().zip(&profile.iterations);
    rounds.map(|(&count, &iterations)| count as f64 * profile.period as f64 / f64::from(iterations))
}
