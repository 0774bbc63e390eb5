//! What a benchmark's earlier rounds have shown about how to take the next.

use std::collections::BTreeSet;

use etalon_model::{Event, Phase, Round, RunSettings, Schedule, Trial};
use itertools::Itertools;

use crate::Engine;

/// Shorter iterations go in lock-step, since the host's speed barely changes between their turns.
const SHORTEST_SHARED_NANOSECONDS: f64 = 2e6;
/// Waiting is sampled only roughly on a shared core, so more than this share of it is timed alone.
const MOST_WAITING: f64 = 0.01;
/// Past this ratio the quicker engine's iteration meets little of the slower's noise, and keeping
/// it running would nearly double the round.
const WIDEST_SHARED_RATIO: f64 = 4.0;
/// How many times longer a round may get because all its engines run until the slowest has ended.
const MOST_FILLING: f64 = 2.0;

#[derive(Clone, Default)]
pub struct Pace {
    /// How many rounds there have been.
    pub(crate) rounds: u32,
    /// How many iterations each trial takes, once a first round has chosen.
    pub(crate) iterations: Option<u32>,
    /// Whether standard output and error have been seen to change from one execution to the next.
    pub(crate) output_varies: [bool; 2],
    /// The phases that interleaving cannot serve.
    in_turn: BTreeSet<Phase>,
    /// The phases whose engines were far apart in the latest round. One slow process, or one
    /// commit of a bisection, says nothing about the rounds after the next.
    far_apart: BTreeSet<Phase>,
}

impl Pace {
    /// Whether the workers are to take this phase at once, if it is measured.
    pub(crate) fn is_together(&self, phase: Phase, settings: &RunSettings) -> bool {
        match settings.schedule {
            // Instantiation is over before the kernel would switch between workers.
            _ if phase == Phase::Instantiation => false,
            Schedule::Interleaved => {
                !self.in_turn.contains(&phase) && !self.far_apart.contains(&phase)
            }
            Schedule::Duet => true,
            Schedule::LockStep | Schedule::Sequential => false,
        }
    }

    /// Learns from a round, which may be from before the run was resumed.
    pub(crate) fn note(&mut self, round: &Round, settings: &RunSettings) {
        self.rounds += 1;
        let last = round
            .trials
            .iter()
            .filter_map(|trial| trial.samples.get(&settings.stop_after));
        let counts = last.flat_map(|events| events.values());
        self.iterations = counts
            .map(|counts| counts.len() as u32)
            .max()
            .or(self.iterations);
        self.note_waiting(&round.trials, &round.together);
        for phase in settings.phases() {
            let time = |trial| mean(trial, phase, &Event::NANOSECONDS);
            let is_short =
                |trial| time(trial).is_some_and(|time| time < SHORTEST_SHARED_NANOSECONDS);
            let was_far_apart = self.far_apart.remove(&phase);
            let had_to_take_turns = !round.together.contains(&phase) && !was_far_apart;
            if had_to_take_turns || round.trials.iter().all(is_short) {
                self.in_turn.insert(phase);
            }
            if are_far_apart(round.trials.iter().filter_map(time)) {
                self.far_apart.insert(phase);
            }
        }
    }

    pub(crate) fn take_in_turn(&mut self, phases: &[Phase]) {
        self.in_turn.extend(phases);
    }

    /// Notes whether an engine waited in one of the phases that these trials took together.
    pub(crate) fn note_waiting(&mut self, trials: &[Trial], together: &[Phase]) {
        for &phase in together {
            let waits = |trial| {
                let whole = mean(trial, phase, &Event::NANOSECONDS);
                let times = whole.zip(mean(trial, phase, &Event::CPU_NANOSECONDS));
                times.is_some_and(|(whole, busy)| whole > busy * (1.0 + MOST_WAITING))
            };
            if trials.iter().any(waits) {
                self.in_turn.insert(phase);
            }
        }
    }
}

/// Whether no two of several engines' times are near enough to gain from sharing a core, or keeping
/// the quick ones running would cost too much.
pub(crate) fn are_far_apart(times: impl Iterator<Item = f64>) -> bool {
    let sorted: Vec<_> = times.sorted_by(f64::total_cmp).collect();
    let ratios = sorted
        .iter()
        .tuple_windows()
        .map(|(quick, slow)| slow / quick);
    let nearest = ratios.reduce(f64::min);
    let shared = sorted
        .last()
        .map_or(0.0, |slowest| slowest * sorted.len() as f64);
    nearest.is_some_and(|nearest| nearest > WIDEST_SHARED_RATIO)
        || shared > MOST_FILLING * sorted.iter().sum::<f64>()
}

fn mean(trial: &Trial, phase: Phase, event: &Event) -> Option<f64> {
    Some(etalon_stats::mean(&trial.counts(phase, event)?))
}

/// Falls back from interleaving to lock-step unless several engines can share one core.
///
/// A lone engine has nobody to share noise with, native code and whole processes run outside the
/// worker, and sharing a core would distort some events.
pub fn fit_schedule<'a>(settings: &mut RunSettings, engines: impl IntoIterator<Item = &'a Engine>) {
    let distorted = [
        Event::CALLGRIND_INSTRUCTIONS,
        Event::CYCLES,
        Event::CONTEXT_SWITCHES,
        Event::CACHE_ACCESSES,
        Event::CACHE_MISSES,
    ];
    let engines: Vec<_> = engines.into_iter().collect();
    let can_interleave = engines.len() > 1
        && !engines.iter().any(|engine| engine.is_native())
        && settings.start_at != Phase::Process
        && matches!(settings.cpus.as_deref(), Some([_]))
        && !distorted
            .iter()
            .any(|event| settings.measures.contains(event));
    if settings.schedule == Schedule::Interleaved && !can_interleave {
        settings.schedule = Schedule::LockStep;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether execution is interleaved in each round, where the engines take these milliseconds.
    fn interleaves(rounds: &[&[u64]]) -> Vec<bool> {
        let settings = RunSettings {
            schedule: Schedule::Interleaved,
            ..RunSettings::default()
        };
        let trial = |time: &u64| {
            let samples = json!({"execution": {"nanoseconds": [time * 1_000_000]}});
            serde_json::from_value(json!({"engine": "e", "samples": samples})).unwrap()
        };
        let mut pace = Pace::default();
        let take = |times: &&[u64]| {
            let is_together = pace.is_together(Phase::Execution, &settings);
            let round = Round {
                benchmark: "b".into(),
                trials: times.iter().map(trial).collect(),
                together: is_together
                    .then_some(Phase::Execution)
                    .into_iter()
                    .collect(),
                timing: None,
            };
            pace.note(&round, &settings);
            is_together
        };
        rounds.iter().map(take).collect()
    }

    #[test]
    fn engines_take_turns_only_while_they_are_far_apart() {
        let rounds: [&[u64]; 5] = [&[10, 39], &[10, 41], &[410, 10], &[10, 10], &[10, 10]];
        assert_eq!(interleaves(&rounds), [true, true, false, false, true]);
    }

    #[test]
    fn one_near_pair_keeps_all_engines_interleaved() {
        assert_eq!(interleaves(&[&[500, 10, 510], &[]]), [true, true]);
        assert_eq!(interleaves(&[&[500, 10, 100], &[]]), [true, false]);
    }

    #[test]
    fn many_quick_engines_do_not_wait_for_one_slow_one() {
        assert_eq!(interleaves(&[&[10, 11, 12, 500], &[]]), [true, false]);
    }
}
