//! Finds an engine whose timers miss the work, by holding them against another engine's.
//!
//! A short region alone proves nothing, since engines differ a hundredfold. Nor does a small share of
//! the call, since a guest may prepare for long. Both together do, and so does an empty execution
//! beside a long one. Only engines that run the same build are compared, since a variant may truly
//! have optimised its work away.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_model::protocol::Coverage;
use etalon_model::{EngineIdentity, Phase};

const FACTOR: u32 = 100;
/// Less may be the cost of reaching the timers.
const LEAST_TIMED: Duration = Duration::from_micros(200);
/// Less may be the cost of the meters, and of opening files.
const LEAST_UNTIMED: Duration = Duration::from_millis(1);
/// Not even an instantiation fits in less, though one may take a hundredth of the time that opening its files does.
const EMPTY: Duration = Duration::from_micros(2);
/// No engine does in an empty region what takes another this long.
const SURELY_WORK: Duration = Duration::from_millis(10);

/// Each engine's best iteration of each phase, so that an accident in one does not count against it.
#[derive(Default)]
pub(crate) struct Coverages(BTreeMap<Key, Coverage>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    phase: Phase,
    variant: Option<String>,
    label: String,
}

fn share(coverage: Coverage) -> f64 {
    coverage
        .timed
        .div_duration_f64(coverage.whole.max(Duration::from_nanos(1)))
}

impl Coverages {
    pub(crate) fn add(&mut self, phase: Phase, engine: &EngineIdentity, coverage: Coverage) {
        let key = Key {
            phase,
            variant: engine.variant_name().map(String::from),
            label: engine.label.clone(),
        };
        let best = self.0.entry(key).or_insert(coverage);
        if share(coverage) > share(*best) {
            *best = coverage;
        }
    }

    /// Says how the engine fails the check, if it does.
    pub(crate) fn fault(&self, engine: &EngineIdentity) -> Option<String> {
        for (key, &ours) in self.0.iter().filter(|(key, _)| key.label == engine.label) {
            let phase = key.phase;
            let shows_it = |(other, theirs): &(&Key, &Coverage)| {
                other.phase == phase
                    && other.variant == key.variant
                    && misses_work(phase, ours, **theirs)
            };
            if let Some((Key { label: witness, .. }, theirs)) = self.0.iter().find(shows_it) {
                return Some(format!(
                    "{phase}: it fails the coverage check: its timer saw {:.1?} of a call that \
                     worked for {:.1?}, where that of {witness} saw {:.1?} of {:.1?}; \
                     `etalon engine check` finds the fault",
                    ours.timed, ours.whole, theirs.timed, theirs.whole
                ));
            }
        }
        None
    }
}

fn misses_work(phase: Phase, ours: Coverage, theirs: Coverage) -> bool {
    let works_elsewhere = ours.timed * FACTOR < theirs.timed
        && share(ours) * f64::from(FACTOR) < share(theirs)
        && theirs.timed >= LEAST_TIMED
        && ours.whole >= ours.timed + LEAST_UNTIMED;
    let is_empty = ours.timed < EMPTY;
    match phase {
        Phase::Instantiation => works_elsewhere && is_empty,
        // An engine that runs no guest has no work outside its region either.
        Phase::Execution => works_elsewhere || (is_empty && theirs.timed >= SURELY_WORK),
        _ => works_elsewhere,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_that_miss_the_work_fail_and_quick_engines_do_not() {
        let microseconds = |[timed, whole]: [u64; 2]| Coverage {
            timed: Duration::from_micros(timed),
            whole: Duration::from_micros(whole),
        };
        for (phase, ours, theirs, fails) in [
            (Phase::Execution, [1, 50_000], [40_000, 50_000], true),
            (Phase::Execution, [1, 50_000], [500, 50_000], true),
            (Phase::Execution, [0, 30], [40_000, 50_000], true),
            (Phase::Instantiation, [1, 5_000], [4_000, 5_000], true),
            // A far quicker engine, a guest that prepares for long, and an empty region.
            (
                Phase::Compilation,
                [2_000, 3_500],
                [900_000, 901_000],
                false,
            ),
            (Phase::Execution, [10, 50_000], [2_000, 9_000_000], false),
            (Phase::Execution, [0, 50_000], [30, 50_000], false),
            (Phase::Instantiation, [10, 2_000], [9_000, 10_000], false),
        ] {
            assert_eq!(
                misses_work(phase, microseconds(ours), microseconds(theirs)),
                fails,
                "{ours:?}"
            );
        }
    }
}
