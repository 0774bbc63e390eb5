//! One worker's samples, and several rounds of those as a profile.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::{Function, Stack};

#[derive(Debug, Default)]
pub struct Tally {
    /// The outermost function first.
    pub(crate) stacks: BTreeMap<Vec<Function>, u64>,
    pub iterations: u32,
    /// Samples that the kernel dropped, since they were not read in time.
    pub lost: u64,
}

impl Tally {
    pub(crate) fn add(&mut self, stack: Vec<Function>, samples: u64) {
        let sum = self.stacks.entry(stack).or_default();
        *sum = sum.saturating_add(samples);
    }
}

/// Each function and each stack once, from a tally for each round.
pub fn assemble(rounds: &[Tally]) -> (Vec<Function>, Vec<Stack>) {
    let stacks = BTreeSet::from_iter(rounds.iter().flat_map(|round| round.stacks.keys()));
    let functions = Vec::from_iter(BTreeSet::from_iter(stacks.iter().copied().flatten()));
    let place = |function| functions.partition_point(|other| *other < function) as u32;
    let stacks = stacks.iter().map(|&stack| {
        let samples = |round: &Tally| round.stacks.get(stack).copied().unwrap_or(0);
        Stack(
            stack.iter().map(place).collect(),
            rounds.iter().map(samples).collect(),
        )
    });
    let stacks = stacks.collect();
    (functions.into_iter().cloned().collect(), stacks)
}
