//! One worker's samples, and several rounds of those as a profile.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::{Code, Function, Stack};

use crate::space::Place;

#[derive(Debug, Default)]
pub struct StackCounts {
    /// The outermost function first.
    pub(crate) stacks: BTreeMap<Vec<Function>, u64>,
    /// The samples on each instruction.
    pub(crate) places: BTreeMap<Place, u64>,
    /// What the engine generated. Only an engine's first round reads it.
    pub code: Vec<Code>,
    pub iterations: u32,
    /// Samples that the kernel dropped, since they were not read in time.
    pub lost: u64,
}

impl StackCounts {
    pub(crate) fn add(&mut self, stack: Vec<Function>, samples: u64) {
        let sum = self.stacks.entry(stack).or_default();
        *sum = sum.saturating_add(samples);
    }

    pub(crate) fn add_place(&mut self, place: Place, samples: u64) {
        let sum = self.places.entry(place).or_default();
        *sum = sum.saturating_add(samples);
    }
}

/// Each function and each stack once, from the counts of each round.
pub fn assemble(rounds: &[StackCounts]) -> (Vec<Function>, Vec<Stack>) {
    let stacks: BTreeSet<_> = rounds
        .iter()
        .flat_map(|round| round.stacks.keys())
        .collect();
    let functions: BTreeSet<_> = stacks.iter().copied().flatten().collect();
    let functions: Vec<_> = functions.into_iter().collect();
    let place = |function| functions.partition_point(|other| *other < function) as u32;
    let stacks = stacks.iter().map(|&stack| {
        let samples = |round: &StackCounts| round.stacks.get(stack).copied().unwrap_or(0);
        Stack(
            stack.iter().map(place).collect(),
            rounds.iter().map(samples).collect(),
        )
    });
    let stacks = stacks.collect();
    (functions.into_iter().cloned().collect(), stacks)
}
