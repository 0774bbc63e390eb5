//! Decides which benchmark gets the next round, and when to stop. It starts no process.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use etalon_model::{Phase, Record, RiskPlan, RunHeader};
use etalon_stats::{Estimate, Precision, Risk, Verdict, median, pair_trials};
use itertools::{Itertools, iproduct};

/// Engines that look the same are sampled this far, where there is time. A cost that shows in 15% of
/// processes then goes unseen in under one run in twenty.
const LEAST_ROUNDS_FOR_SAME: usize = 19;

/// One round's counts of the deciding event, by engine and phase.
type Times = BTreeMap<(usize, Phase), Vec<f64>>;

#[derive(Default)]
struct BenchmarkState {
    rounds: Vec<Times>,
    failed: BTreeSet<usize>,
    is_decided: bool,
    /// The time spent since the run was started or last resumed.
    spent: Duration,
    latest: Duration,
}

pub(crate) struct Scheduler<'a> {
    header: &'a RunHeader,
    states: Vec<BenchmarkState>,
    plan: RiskPlan,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(header: &'a RunHeader) -> Self {
        let states = header
            .benchmarks
            .iter()
            .map(|_| BenchmarkState::default())
            .collect();
        Self {
            header,
            states,
            plan: header.risk_plan(),
        }
    }

    pub(crate) fn record(&mut self, record: &Record) {
        let header = self.header;
        let benchmark = |name: &str| header.benchmark_index(name);
        let engine = |label: &str| header.engines.iter().position(|known| known.label == label);
        match record {
            Record::Resume { .. } => self.plan.resumptions.note_resume(),
            Record::Round(round) => {
                self.plan.resumptions.note_round();
                let Some(index) = benchmark(&round.benchmark) else {
                    return;
                };
                let times = iproduct!(&round.trials, Phase::ALL).filter_map(|(trial, phase)| {
                    let counts = trial.counts(phase, &self.plan.deciding)?;
                    Some(((engine(&trial.engine)?, phase), counts))
                });
                self.states[index].rounds.push(times.collect());
                self.states[index].is_decided = self.is_decided(index);
            }
            Record::Skip(skip) => {
                if let Some(index) = benchmark(&skip.benchmark) {
                    self.states[index].failed.extend(engine(&skip.engine));
                }
            }
            Record::Failure(failure) if failure.kind.is_final() => {
                if let Some(index) = benchmark(&failure.benchmark) {
                    self.states[index]
                        .failed
                        .extend(failure.engine.as_deref().and_then(engine));
                }
            }
            _ => {}
        }
    }

    pub(crate) fn charge(&mut self, benchmark: usize, time: Duration) {
        let state = &mut self.states[benchmark];
        state.spent += time;
        state.latest = time;
    }

    /// The engines that have not failed on a benchmark.
    pub(crate) fn engines(&self, benchmark: usize) -> impl Iterator<Item = usize> {
        (0..self.header.engines.len())
            .filter(move |engine| !self.states[benchmark].failed.contains(engine))
    }

    fn risk(&self) -> Risk {
        self.plan.risk(&self.plan.deciding, self.header.pairings())
    }

    /// The open benchmark whose interval another second narrows most. The budgets are pooled, so
    /// the time that one benchmark does not need goes to the others.
    pub(crate) fn next(&self, seconds_each: Option<f64>) -> Option<usize> {
        let left = self.seconds_left(seconds_each);
        let fixed = self.header.settings.processes;
        let open = self.states.iter().enumerate().filter(|(index, state)| {
            let is_wanted = match fixed {
                Some(count) => state.rounds.len() < count as usize,
                None => !state.is_decided,
            };
            // Two rounds settle an exact count, and one settles nothing.
            let is_owed = self.header.settings.uses_callgrind() && state.rounds.len() < 2;
            let fits = state.spent.is_zero()
                || is_owed
                || left.is_none_or(|left| state.latest.as_secs_f64() <= left);
            is_wanted && fits && self.engines(*index).next().is_some()
        });
        let worth = |state: &BenchmarkState| match (fixed, state.rounds.len()) {
            (None, rounds @ 2..) => self.risk().gain(rounds) / state.latest.as_secs_f64(),
            (None, rounds) => f64::MAX / (rounds + 1) as f64,
            (Some(_), rounds) => -(rounds as f64),
        };
        open.min_by(|(_, a), (_, b)| worth(b).total_cmp(&worth(a)))
            .map(|(index, _)| index)
    }

    /// How much of the run is over, from 0 to 1. It may end sooner.
    pub(crate) fn fraction(&self, seconds_each: Option<f64>) -> f64 {
        let count = self.states.len() as f64;
        let rounds: usize = self.states.iter().map(|state| state.rounds.len()).sum();
        let by_rounds = self
            .header
            .settings
            .processes
            .map(|each| rounds as f64 / (f64::from(each) * count));
        let by_time = seconds_each
            .zip(self.seconds_left(seconds_each))
            .map(|(each, left)| 1.0 - left / (each * count));
        by_rounds
            .unwrap_or(0.0)
            .max(by_time.unwrap_or(0.0))
            .min(1.0)
    }

    fn seconds_left(&self, seconds_each: Option<f64>) -> Option<f64> {
        let spent: Duration = self.states.iter().map(|state| state.spent).sum();
        Some(seconds_each? * self.states.len() as f64 - spent.as_secs_f64())
    }

    /// Whether the deciding event is settled in every phase that sampling waits for. An engine that
    /// runs alone is done once its own level is known to within the threshold.
    fn is_decided(&self, benchmark: usize) -> bool {
        let header = self.header;
        let rounds = &self.states[benchmark].rounds;
        let event = &self.plan.deciding;
        let risk = self.risk();
        if !event.precision().allows_look(rounds.len()) {
            return false;
        }
        let engines: Vec<_> = self.engines(benchmark).collect();
        // The time is for comparisons, and this benchmark is in none.
        if engines.len() == 1 && header.engines.len() > 1 {
            return true;
        }
        let is_comparison = engines.len() > 1 && engines[0] == 0;
        let is_known = |engine: usize, phase: Phase| {
            let time = |round: &Times, engine| median(round.get(&(engine, phase))?.iter().copied());
            let estimate = if is_comparison {
                let pairs = rounds.iter().filter_map(|round| {
                    pair_trials(round.get(&(0, phase))?, round.get(&(engine, phase))?)
                });
                Estimate::paired(&pairs.collect_vec(), event.precision(), risk)
            } else {
                let times = rounds.iter().filter_map(|round| time(round, engine));
                Estimate::level(&times.collect_vec(), event.precision(), risk)
            };
            // Code size belongs to a single phase, and native code has only one.
            let is_absent = |engine| rounds.iter().all(|round| time(round, engine).is_none());
            let threshold = header.settings.threshold_percent;
            let is_hasty = is_comparison
                && rounds.len() < LEAST_ROUNDS_FOR_SAME
                && !matches!(event.precision(), Precision::Within(_))
                && Verdict::of(estimate, threshold) == Verdict::Same;
            is_absent(engine)
                || (is_comparison && is_absent(0))
                || (!is_hasty && estimate.is_settled(threshold, event.precision(), rounds.len()))
        };
        let mut phases = header
            .settings
            .phases()
            .filter(|&phase| header.settings.waits_for(phase));
        phases.all(|phase| {
            engines[usize::from(is_comparison)..]
                .iter()
                .all(|&engine| is_known(engine, phase))
        })
    }
}
