//! Decides which benchmark gets the next round, and when to stop. It starts no process.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use etalon_model::{Phase, Record, RiskPlan, RunHeader};
use etalon_stats::{Estimate, Precision, Risk, Verdict, median, pair_trials};

/// Engines that look the same are sampled this far, where there is time. A cost that shows in 15% of
/// processes then goes unseen in under one run in twenty.
const LEAST_ROUNDS_FOR_SAME: usize = 19;

/// One round's counts of the deciding event, by engine and phase.
type Times = BTreeMap<(usize, Phase), Vec<f64>>;

#[derive(Default)]
struct Standing {
    rounds: Vec<Times>,
    failed: BTreeSet<usize>,
    is_decided: bool,
    /// In this sitting.
    spent: Duration,
    latest: Duration,
}

pub(crate) struct Schedule<'a> {
    header: &'a RunHeader,
    standings: Vec<Standing>,
    plan: RiskPlan,
    /// How many have added a round.
    sittings: u32,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(header: &'a RunHeader) -> Self {
        let standings = header
            .benchmarks
            .iter()
            .map(|_| Standing::default())
            .collect();
        Self {
            header,
            standings,
            plan: header.risk_plan(),
            sittings: 1,
        }
    }

    pub(crate) fn note(&mut self, record: &Record) {
        let header = self.header;
        let benchmark = |name: &str| {
            header
                .benchmarks
                .iter()
                .position(|known| known.name == name)
        };
        let engine = |label: &str| header.engines.iter().position(|known| known.label == label);
        match record {
            Record::Resume { .. } => self.plan.resumptions = self.sittings,
            Record::Round(round) => {
                // A sitting that added no round was no further look.
                self.sittings = self.plan.resumptions + 1;
                let Some(index) = benchmark(&round.benchmark) else {
                    return;
                };
                let cells = round
                    .trials
                    .iter()
                    .flat_map(|trial| Phase::ALL.map(|phase| (trial, phase)));
                let times = cells.filter_map(|(trial, phase)| {
                    Some((
                        (engine(&trial.engine)?, phase),
                        trial.counts(phase, &self.plan.deciding)?,
                    ))
                });
                self.standings[index].rounds.push(times.collect());
                self.standings[index].is_decided = self.is_decided(index);
            }
            Record::Skip(skip) => {
                if let Some(index) = benchmark(&skip.benchmark) {
                    self.standings[index].failed.extend(engine(&skip.engine));
                }
            }
            Record::Failure(failure) if failure.kind.is_final() => {
                if let Some(index) = benchmark(&failure.benchmark) {
                    self.standings[index]
                        .failed
                        .extend(failure.engine.as_deref().and_then(engine));
                }
            }
            _ => {}
        }
    }

    pub(crate) fn charge(&mut self, benchmark: usize, time: Duration) {
        let standing = &mut self.standings[benchmark];
        standing.spent += time;
        standing.latest = time;
    }

    /// The engines that have not failed on a benchmark.
    pub(crate) fn engines(&self, benchmark: usize) -> impl Iterator<Item = usize> {
        (0..self.header.engines.len())
            .filter(move |engine| !self.standings[benchmark].failed.contains(engine))
    }

    fn risk(&self) -> Risk {
        self.plan.risk(&self.plan.deciding, self.header.pairings())
    }

    /// The open benchmark whose interval another second narrows most. The budgets are pooled, so
    /// the time that one benchmark does not need goes to the others.
    pub(crate) fn next(&self, seconds_each: Option<f64>) -> Option<usize> {
        let left = self.seconds_left(seconds_each);
        let fixed = self.header.settings.processes;
        let open = self
            .standings
            .iter()
            .enumerate()
            .filter(|(index, standing)| {
                let is_wanted = match fixed {
                    Some(count) => standing.rounds.len() < count as usize,
                    None => !standing.is_decided,
                };
                // Two rounds settle an exact count, and one settles nothing.
                let is_owed = self.header.settings.uses_callgrind() && standing.rounds.len() < 2;
                let fits = standing.spent.is_zero()
                    || is_owed
                    || left.is_none_or(|left| standing.latest.as_secs_f64() <= left);
                is_wanted && fits && self.engines(*index).next().is_some()
            });
        let worth = |standing: &Standing| match (fixed, standing.rounds.len()) {
            (None, rounds @ 2..) => self.risk().gain(rounds) / standing.latest.as_secs_f64(),
            (None, rounds) => f64::MAX / (rounds + 1) as f64,
            (Some(_), rounds) => -(rounds as f64),
        };
        open.min_by(|(_, a), (_, b)| worth(b).total_cmp(&worth(a)))
            .map(|(index, _)| index)
    }

    /// How much of the run is over, from 0 to 1. It may end sooner.
    pub(crate) fn fraction(&self, seconds_each: Option<f64>) -> f64 {
        let count = self.standings.len() as f64;
        let rounds: usize = self
            .standings
            .iter()
            .map(|standing| standing.rounds.len())
            .sum();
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
        let spent: Duration = self.standings.iter().map(|standing| standing.spent).sum();
        Some(seconds_each? * self.standings.len() as f64 - spent.as_secs_f64())
    }

    /// Whether the deciding event is settled in every phase that sampling waits for. An engine that
    /// runs alone is done once its own level is known to within the threshold.
    fn is_decided(&self, benchmark: usize) -> bool {
        let (header, rounds) = (self.header, &self.standings[benchmark].rounds);
        let (event, risk) = (&self.plan.deciding, self.risk());
        if !event.precision().allows_look(rounds.len()) {
            return false;
        }
        let engines = Vec::from_iter(self.engines(benchmark));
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
                Estimate::paired(&Vec::from_iter(pairs), event.precision(), risk)
            } else {
                let times = rounds.iter().filter_map(|round| time(round, engine));
                Estimate::level(&Vec::from_iter(times), event.precision(), risk)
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
