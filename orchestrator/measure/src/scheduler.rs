//! Decides which benchmark and engines get the next round, and when to stop. It starts no process.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use etalon_model::{Phase, Record, RiskPlan, Round, RunHeader};
use etalon_stats::{Estimate, Precision, Risk, Verdict, median, pair_trials};
use itertools::{Itertools, iproduct};

/// Engines that look the same are sampled this far, where there is time. A cost that shows in 15% of
/// processes then goes unseen in under one run in twenty.
const LEAST_ROUNDS_FOR_SAME: usize = 19;

/// One round's counts of the deciding event, by engine and phase.
type Times = BTreeMap<(usize, Phase), Vec<f64>>;

/// One benchmark, and the engines that share its rounds.
#[derive(Default)]
struct Group {
    benchmark: usize,
    /// The first is the baseline.
    engines: Vec<usize>,
    rounds: Vec<Times>,
    failed: BTreeSet<usize>,
    is_decided: bool,
    /// The time spent since the run was started or last resumed.
    spent: Duration,
    latest: Duration,
}

pub(crate) struct Scheduler<'a> {
    header: &'a RunHeader,
    groups: Vec<Group>,
    plan: RiskPlan,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(header: &'a RunHeader) -> Self {
        let mut groups = Vec::new();
        for (benchmark, identity) in header.benchmarks.iter().enumerate() {
            groups.extend(
                identity
                    .groups(&header.engines)
                    .into_iter()
                    .map(|engines| Group {
                        benchmark,
                        engines,
                        ..Group::default()
                    }),
            );
        }
        Self {
            header,
            groups,
            plan: header.risk_plan(),
        }
    }

    /// How many groups there are.
    pub(crate) fn len(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn benchmark(&self, index: usize) -> usize {
        self.groups[index].benchmark
    }

    pub(crate) fn group_of(&self, round: &Round) -> Option<usize> {
        let (group, _) = self.find(&round.benchmark, &round.trials.first()?.engine)?;
        Some(group)
    }

    fn engine(&self, label: &str) -> Option<usize> {
        self.header
            .engines
            .iter()
            .position(|known| known.label == label)
    }

    /// The positions of a group and of one of its engines.
    fn find(&self, benchmark: &str, label: &str) -> Option<(usize, usize)> {
        let benchmark = self.header.benchmark_index(benchmark)?;
        let engine = self.engine(label)?;
        let has_both =
            |group: &Group| group.benchmark == benchmark && group.engines.contains(&engine);
        Some((self.groups.iter().position(has_both)?, engine))
    }

    fn drop_engine(&mut self, benchmark: &str, label: &str) {
        if let Some((group, engine)) = self.find(benchmark, label) {
            self.groups[group].failed.insert(engine);
        }
    }

    pub(crate) fn record(&mut self, record: &Record) {
        match record {
            Record::Resume { .. } => self.plan.resumptions.note_resume(),
            Record::Round(round) => {
                self.plan.resumptions.note_round();
                let Some(index) = self.group_of(round) else {
                    return;
                };
                let times = iproduct!(&round.trials, Phase::ALL).filter_map(|(trial, phase)| {
                    let counts = trial.counts(phase, &self.plan.deciding)?;
                    Some(((self.engine(&trial.engine)?, phase), counts))
                });
                let times = times.collect();
                self.groups[index].rounds.push(times);
                self.groups[index].is_decided = self.is_decided(index);
            }
            Record::Skip(skip) => self.drop_engine(&skip.benchmark, &skip.engine),
            Record::Failure(failure) if failure.kind.is_final() => {
                if let Some(label) = &failure.engine {
                    self.drop_engine(&failure.benchmark, label);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn charge(&mut self, index: usize, time: Duration) {
        let group = &mut self.groups[index];
        group.spent += time;
        group.latest = time;
    }

    /// The engines of a group that have not failed.
    pub(crate) fn engines(&self, index: usize) -> impl Iterator<Item = usize> {
        let Group {
            engines, failed, ..
        } = &self.groups[index];
        engines
            .iter()
            .copied()
            .filter(|engine| !failed.contains(engine))
    }

    fn risk(&self) -> Risk {
        self.plan.risk(&self.plan.deciding, self.header.pairings())
    }

    /// The open group whose interval another second narrows most. The budgets are pooled, so
    /// the time that one does not need goes to the others.
    pub(crate) fn next(&self, seconds_each: Option<f64>) -> Option<usize> {
        let left = self.seconds_left(seconds_each);
        let fixed = self.header.settings.processes;
        let open = self.groups.iter().enumerate().filter(|(index, group)| {
            let is_wanted = match fixed {
                Some(count) => group.rounds.len() < count as usize,
                None => !group.is_decided,
            };
            // Two rounds settle an exact count, and one settles nothing.
            let is_owed = self.header.settings.uses_callgrind() && group.rounds.len() < 2;
            let fits = group.spent.is_zero()
                || is_owed
                || left.is_none_or(|left| group.latest.as_secs_f64() <= left);
            is_wanted && fits && self.engines(*index).next().is_some()
        });
        let worth = |group: &Group| match (fixed, group.rounds.len()) {
            (None, rounds @ 2..) => self.risk().gain(rounds) / group.latest.as_secs_f64(),
            (None, rounds) => f64::MAX / (rounds + 1) as f64,
            (Some(_), rounds) => -(rounds as f64),
        };
        open.min_by(|(_, a), (_, b)| worth(b).total_cmp(&worth(a)))
            .map(|(index, _)| index)
    }

    /// How much of the run is over, from 0 to 1. It may end sooner.
    pub(crate) fn fraction(&self, seconds_each: Option<f64>) -> f64 {
        let count = self.groups.len() as f64;
        let rounds: usize = self.groups.iter().map(|group| group.rounds.len()).sum();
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
        let spent: Duration = self.groups.iter().map(|group| group.spent).sum();
        Some(seconds_each? * self.groups.len() as f64 - spent.as_secs_f64())
    }

    /// Whether the deciding event is settled in every phase that sampling waits for. An engine that
    /// runs alone is done once its own level is known to within the threshold.
    fn is_decided(&self, index: usize) -> bool {
        let header = self.header;
        let group = &self.groups[index];
        let rounds = &group.rounds;
        let event = &self.plan.deciding;
        let risk = self.risk();
        if !event.precision().allows_look(rounds.len()) {
            return false;
        }
        let engines: Vec<_> = self.engines(index).collect();
        // The time is for comparisons, and this benchmark is in none.
        if engines.len() == 1 && group.engines.len() > 1 {
            return true;
        }
        let baseline = group.engines[0];
        let is_comparison = engines.len() > 1 && engines[0] == baseline;
        let is_known = |engine: usize, phase: Phase| {
            let time = |round: &Times, engine| median(round.get(&(engine, phase))?.iter().copied());
            let estimate = if is_comparison {
                let pairs = rounds.iter().filter_map(|round| {
                    pair_trials(round.get(&(baseline, phase))?, round.get(&(engine, phase))?)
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
                || (is_comparison && is_absent(baseline))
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
