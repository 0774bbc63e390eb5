//! Where a cut that survived pruning may lie.

use std::ops::Range;

use super::evidence::Evidence;
use super::fit::Fit;

/// Twice the fall in log likelihood that bounds a 95% set for a change point, after Siegmund
/// (International Statistical Review 56, 1988).
const PLAUSIBLE: f64 = 7.35;

pub(super) struct Cut {
    pub(super) sides: [Range<usize>; 2],
    pub(super) earliest: usize,
    pub(super) latest: usize,
    pub(super) rises: bool,
}

impl Cut {
    pub(super) fn of(fit: &Fit, cut: usize, evidence: &Evidence) -> Self {
        let (earliest, latest) = fit.places_within(cut, PLAUSIBLE * evidence.variance);
        Self {
            sides: fit.sides(cut),
            earliest,
            latest,
            rises: fit.step(cut) > 0.0,
        }
    }

    /// The likeliest first point at the new level.
    pub(super) fn place(&self) -> usize {
        self.sides[1].start
    }
}
