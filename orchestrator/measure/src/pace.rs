//! What a benchmark's earlier rounds have shown about how to take the next.

use std::collections::BTreeSet;

use etalon_model::{Event, Phase, Round, RunSettings, Schedule, Trial};

use crate::Engine;

/// Shorter iterations go in lock-step, since the host's speed barely changes between their turns.
const SHORTEST_SHARED_NANOSECONDS: f64 = 2e6;
/// Waiting is sampled only roughly on a shared core, so more than this share of it is timed alone.
const MOST_WAITING: f64 = 0.01;

#[derive(Clone, Default)]
pub struct Pace {
    /// How many rounds there have been.
    pub(crate) rounds: u32,
    /// How many iterations each trial takes, once a first round has chosen.
    pub(crate) iterations: Option<u32>,
    /// The phases that interleaving cannot serve.
    in_turn: BTreeSet<Phase>,
}

impl Pace {
    /// Whether the workers are to take this phase at once, if it is measured.
    pub(crate) fn is_together(&self, phase: Phase, settings: &RunSettings) -> bool {
        match settings.schedule {
            // Instantiation is over before the kernel would switch between workers.
            _ if phase == Phase::Instantiation => false,
            Schedule::Interleaved => !self.in_turn.contains(&phase),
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
            let is_short = |trial| {
                mean(trial, phase, &Event::NANOSECONDS)
                    .is_some_and(|time| time < SHORTEST_SHARED_NANOSECONDS)
            };
            if !round.together.contains(&phase) || round.trials.iter().all(is_short) {
                self.in_turn.insert(phase);
            }
        }
    }

    /// Gives whether an engine waited in one of the phases that these trials took together.
    pub(crate) fn note_waiting(&mut self, trials: &[Trial], together: &[Phase]) -> bool {
        let mut has_waited = false;
        for &phase in together {
            let waits = |trial| {
                let whole = mean(trial, phase, &Event::NANOSECONDS);
                let times = whole.zip(mean(trial, phase, &Event::CPU_NANOSECONDS));
                times.is_some_and(|(whole, busy)| whole > busy * (1.0 + MOST_WAITING))
            };
            if trials.iter().any(waits) {
                self.in_turn.insert(phase);
                has_waited = true;
            }
        }
        has_waited
    }
}

fn mean(trial: &Trial, phase: Phase, event: &Event) -> Option<f64> {
    let counts = trial.counts(phase, event)?;
    Some(counts.iter().sum::<f64>() / counts.len() as f64)
}

/// Falls back from interleaving to lock-step unless several engines can share one core.
///
/// A lone engine has nobody to share noise with, native code runs in a process of its own, and
/// sharing a core would distort some events.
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
        && matches!(settings.cpus.as_deref(), Some([_]))
        && !distorted
            .iter()
            .any(|event| settings.measures.contains(event));
    if settings.schedule == Schedule::Interleaved && !can_interleave {
        settings.schedule = Schedule::LockStep;
    }
}
