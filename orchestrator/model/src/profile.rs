//! Where one engine spent one phase of one benchmark.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Event, Phase};

/// Its benchmark and engine are those that its run's header names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub benchmark: String,
    /// The engine's label.
    pub engine: String,
    pub phase: Phase,
    pub event: Event,
    /// How much of the event one sample stands for.
    pub period: u64,
    /// How many were sampled in each round.
    pub iterations: Vec<u32>,
    pub functions: Vec<Function>,
    pub stacks: Vec<Stack>,
    /// Every function of the guest that the engine names, and any other that was sampled on either side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<Code>,
}

/// The machine code of one function. Several can have one name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    #[serde(flatten)]
    pub function: Function,
    pub address: u64,
    pub size: u64,
    /// They are kept only if the function was sampled on either side, or asked for.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    pub bytes: Vec<u8>,
    /// Each sampled instruction's offset, and its samples in all rounds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<(u64, u64)>,
}

impl Code {
    /// It has no bytes or samples yet.
    pub fn new(function: Function, address: u64, size: u64) -> Self {
        Self {
            function,
            address,
            size,
            bytes: Vec::new(),
            samples: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub origin: Origin,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    /// The benchmark's own code.
    Guest,
    Engine,
    /// The kernel, and libraries such as libc.
    System,
}

/// Functions by their places in the profile, the outermost first; and its samples in each round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack(pub Vec<u32>, pub Vec<u64>);

/// A function's cost in one iteration, in the profile's event.
#[derive(Clone, Debug, Serialize)]
pub struct Cost {
    #[serde(flatten)]
    pub function: Function,
    #[serde(rename = "self")]
    pub self_cost: f64,
    /// The function's cost with all that it calls.
    pub total: f64,
    /// The self cost's share of the whole, from 0 to 1.
    pub share: f64,
}

impl Profile {
    /// Whether its parts fit together, which the other methods rely on.
    pub fn is_sound(&self) -> bool {
        let fits = |Stack(frames, samples): &Stack| {
            !frames.is_empty()
                && frames
                    .iter()
                    .all(|&frame| (frame as usize) < self.functions.len())
                && samples.len() == self.iterations.len()
        };
        !self.iterations.is_empty()
            && !self.iterations.contains(&0)
            && self.period > 0
            && self.stacks.iter().all(fits)
    }

    pub fn samples(&self) -> u64 {
        let all = self.stacks.iter().flat_map(|stack| &stack.1);
        all.fold(0, |sum, samples| sum.saturating_add(*samples))
    }

    /// The bytes of machine code under each name that has any.
    pub fn code_sizes(&self) -> BTreeMap<&Function, u64> {
        let mut sizes = BTreeMap::<_, u64>::new();
        for code in &self.code {
            let sum = sizes.entry(&code.function).or_default();
            *sum = sum.saturating_add(code.size);
        }
        sizes
    }

    /// What these samples come to in one iteration.
    pub fn cost(&self, samples: &[u64]) -> f64 {
        let samples: f64 = samples.iter().map(|&count| count as f64).sum();
        let iterations: f64 = self.iterations.iter().copied().map(f64::from).sum();
        samples * self.period as f64 / iterations
    }

    /// The cost of one whole iteration.
    pub fn total(&self) -> f64 {
        self.cost(&[self.samples()])
    }

    /// The function with the highest cost of its own comes first.
    pub fn hottest(&self) -> Vec<Cost> {
        let mut costs: Vec<_> = self
            .functions
            .iter()
            .map(|function| Cost {
                function: function.clone(),
                self_cost: 0.0,
                total: 0.0,
                share: 0.0,
            })
            .collect();
        let whole = self.total().max(f64::MIN_POSITIVE);
        for Stack(frames, samples) in &self.stacks {
            let cost = self.cost(samples);

            if let Some(&leaf) = frames.last() {
                costs[leaf as usize].self_cost += cost;
                costs[leaf as usize].share += cost / whole;
            }
            // A recursive function is in its stack several times, but spends the time once.
            for &frame in frames.iter().unique() {
                costs[frame as usize].total += cost;
            }
        }
        costs.sort_by(|a, b| {
            (b.self_cost.total_cmp(&a.self_cost)).then(b.total.total_cmp(&a.total))
        });
        costs
    }
}
