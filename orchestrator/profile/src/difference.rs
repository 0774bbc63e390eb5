//! Two engines' or variants' profiles, function by function.
//!
//! Costs are absolute. A function whose share grew only because others shrank has not changed.

use std::collections::BTreeMap;

use etalon_model::{Event, Function, Origin, Phase, Profile, Stack};
use etalon_stats::{Estimate, Precision, Risk, Stopping, Threshold, Verdict};
use itertools::Itertools;
use serde::Serialize;

/// Costs are for one iteration, in the event.
#[derive(Debug, Serialize)]
pub struct Difference {
    pub benchmark: String,
    pub phase: Phase,
    pub event: Event,
    pub baseline: String,
    pub candidate: String,
    pub baseline_total: f64,
    pub candidate_total: f64,
    /// The largest increase first, and the largest decrease last.
    pub functions: Vec<Change>,
    /// The guest's machine code, if the engine names it.
    pub baseline_bytes: Option<u64>,
    pub candidate_bytes: Option<u64>,
    /// The guest's functions whose size changed, sampled or not, in the same order.
    pub sizes: Vec<SizeChange>,
}

/// A function that one side lacks has no bytes there.
#[derive(Debug, Serialize)]
pub struct SizeChange {
    pub name: String,
    pub baseline_bytes: u64,
    pub candidate_bytes: u64,
}

impl SizeChange {
    fn growth(&self) -> f64 {
        self.candidate_bytes as f64 - self.baseline_bytes as f64
    }
}

/// A profile's machine code, by function.
struct Sizes<'a>(BTreeMap<&'a Function, u64>);

impl Sizes<'_> {
    fn of_guest(&self) -> Option<u64> {
        let sizes = self
            .0
            .iter()
            .filter(|(function, _)| function.origin == Origin::Guest);
        sizes.map(|(_, &size)| size).reduce(u64::saturating_add)
    }

    fn of(&self, function: &Function) -> u64 {
        self.0.get(function).copied().unwrap_or(0)
    }
}

/// The change in a function's self cost.
#[derive(Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub function: Function,
    pub baseline: f64,
    pub candidate: f64,
    pub difference: f64,
    pub verdict: Verdict,
    pub baseline_bytes: Option<u64>,
    pub candidate_bytes: Option<u64>,
}

impl Difference {
    /// Compares two profiles that were taken in the same rounds.
    pub fn of([baseline, candidate]: [&Profile; 2], threshold: Threshold) -> Self {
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
        let sizes = profiles.map(|profile| Sizes(profile.code_sizes()));
        let [baseline_bytes, candidate_bytes] = sizes.each_ref().map(|side| side.of_guest());
        let has_both = baseline_bytes.and(candidate_bytes).is_some();
        let size = |side: &Sizes, function: &Function| {
            let known = side.0.get(function).copied();
            known.or((has_both && function.origin == Origin::Guest).then_some(0))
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
                    function: function.clone(),
                    baseline_bytes: size(&sizes[0], function),
                    candidate_bytes: size(&sizes[1], function),
                    baseline,
                    candidate,
                    difference: candidate - baseline,
                    verdict: Verdict::of(estimate, threshold),
                }
            })
            .collect();
        functions.sort_by(|a, b| b.difference.total_cmp(&a.difference));
        Self {
            benchmark: baseline.benchmark.clone(),
            phase: baseline.phase,
            event: baseline.event.clone(),
            baseline: baseline.engine.clone(),
            candidate: candidate.engine.clone(),
            baseline_total: baseline.total(),
            candidate_total: candidate.total(),
            functions,
            baseline_bytes,
            candidate_bytes,
            sizes: if has_both {
                size_changes(&sizes)
            } else {
                Vec::new()
            },
        }
    }

    /// Keeps the `count` that changed most, either way.
    pub fn keep_largest(&mut self, count: usize) {
        let size = |change: &Change| change.difference.abs();
        self.functions.sort_by(|a, b| size(b).total_cmp(&size(a)));
        self.functions.truncate(count);
        self.functions
            .sort_by(|a, b| b.difference.total_cmp(&a.difference));
        self.sizes
            .sort_by(|a, b| b.growth().abs().total_cmp(&a.growth().abs()));
        self.sizes.truncate(count);
        self.sizes.sort_by(|a, b| b.growth().total_cmp(&a.growth()));
    }
}

fn size_changes([baseline, candidate]: &[Sizes; 2]) -> Vec<SizeChange> {
    let functions = baseline.0.keys().merge(candidate.0.keys()).dedup();
    functions
        .filter(|function| function.origin == Origin::Guest)
        .map(|function| SizeChange {
            name: function.name.clone(),
            baseline_bytes: baseline.of(function),
            candidate_bytes: candidate.of(function),
        })
        .filter(|change| change.growth() != 0.0)
        .sorted_by(|a, b| b.growth().total_cmp(&a.growth()))
        .collect()
}

fn by_round<'a>(profile: &'a Profile, samples: &'a [u64]) -> impl Iterator<Item = f64> + 'a {
    let rounds = samples.iter().zip(&profile.iterations);
    rounds.map(|(&count, &iterations)| count as f64 * profile.period as f64 / f64::from(iterations))
}
