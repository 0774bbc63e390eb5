//! How a run's one chance in a hundred of being wrong is shared out.
//!
//! The shares of all rows at all looks sum to at most [`RUN_RISK`], so by the union bound every
//! interval holds at once, wherever sampling stopped.

/// The chance that any interval of a run misses its true ratio.
pub const RUN_RISK: f64 = 0.01;

/// Earlier looks would spend risk on intervals too wide to settle anything.
const FIRST_LOOK: usize = 5;
/// What the planned looks spend between them. The rest is for where the time runs out.
const PLANNED_LOOKS_SHARE: f64 = 0.4;

/// What ended the sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    /// A count chosen beforehand.
    Fixed,
    /// The data, at a planned look; or else the clock.
    Adaptive,
}

/// One row's share of [`RUN_RISK`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Risk {
    alpha: f64,
    stopping: Stopping,
    resumptions: u32,
}

impl Risk {
    /// Divides `share` of the run's risk evenly among `rows`.
    pub fn per_row(share: f64, rows: usize, stopping: Stopping, resumptions: u32) -> Self {
        Self {
            alpha: RUN_RISK * share / rows.max(1) as f64,
            stopping,
            resumptions,
        }
    }

    /// Whether two identical engines with two modes would too often sit in opposite ones for this
    /// many rounds, and so look both different and steady.
    pub(crate) fn may_miss_modes(self, rounds: usize) -> bool {
        2.0 * 0.25_f64.powf(rounds as f64) > self.alpha
    }

    pub(crate) fn resumed(self) -> Self {
        let resumptions = self.resumptions.saturating_add(1);
        Self {
            resumptions,
            ..self
        }
    }

    /// The error rate that an interval over this many rounds may spend.
    pub(crate) fn at(self, rounds: usize) -> f64 {
        match (self.stopping, look_index(rounds)) {
            // The series telescopes to 1.
            (Stopping::Adaptive, Some(index)) => {
                self.alpha * PLANNED_LOOKS_SHARE * 5.0 / ((index + 5) * (index + 6)) as f64
            }
            _ => self.at_ending(),
        }
    }

    /// The error rate that an interval may spend when the count or the clock ended the sampling.
    pub(crate) fn at_ending(self) -> f64 {
        // Someone who resumes has seen the result so far, so every ending is one more look.
        let endings = f64::from(self.resumptions) + 1.0;
        let ending = endings.powi(-2) - (endings + 1.0).powi(-2);
        match self.stopping {
            Stopping::Fixed => self.alpha * ending,
            Stopping::Adaptive => self.alpha * (1.0 - PLANNED_LOOKS_SHARE) * ending,
        }
    }
}

/// Whether the data may end the sampling after this many rounds: 5, 7, 10, 14, 19, and so on.
pub(crate) fn is_planned_look(rounds: usize) -> bool {
    look_index(rounds).is_some()
}

fn look_index(rounds: usize) -> Option<usize> {
    std::iter::successors(Some(FIRST_LOOK), |look| look.checked_add(look.div_ceil(3)))
        .take_while(|&look| look <= rounds)
        .position(|look| look == rounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_looks_and_endings_together_spend_no_more_than_the_row_has() {
        let risk = |resumptions| Risk::per_row(1.0, 1, Stopping::Adaptive, resumptions);
        let looks: Vec<usize> = (0..100_000).filter(|&n| is_planned_look(n)).collect();
        assert_eq!(looks[..5], [5, 7, 10, 14, 19]);
        let at_looks: f64 = looks.iter().map(|&n| risk(0).at(n)).sum();
        let at_endings: f64 = (0..1000).map(|resumptions| risk(resumptions).at(9)).sum();
        assert!((0.9 * RUN_RISK..=RUN_RISK).contains(&(at_looks + at_endings)));
    }
}
