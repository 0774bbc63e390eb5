//! Joining two stretches of a series that were measured against different references.

use crate::median;
use crate::summary::MEDIAN_STEP;

/// How many points on each side give its level.
const NEAREST: usize = 7;
const STANDARD_ERRORS: f64 = 3.5;

/// What takes the later stretch to the scale of the earlier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub factor: f64,
    /// Whether commits with both references gave it. Otherwise it only makes the two levels meet.
    pub is_measured: bool,
}

impl Link {
    /// Each side lists its values from the join outwards. `shared` has the factor at each commit
    /// that was measured against both.
    ///
    /// Those commits are noisy, and their error would be a lasting step. So they are followed only
    /// where they show that the levels truly differ.
    pub fn between(earlier: &[f64], later: &[f64], shared: &[f64]) -> Option<Self> {
        let level = |side: &[f64]| median(side.iter().copied().take(NEAREST));
        let meeting = level(earlier)? / level(later)?;
        let pairs = earlier.windows(2).chain(later.windows(2));
        let steps = pairs.map(|pair| (pair[1] / pair[0]).ln().abs());
        let deviation = median(steps).unwrap_or_default() / MEDIAN_STEP;
        let error = deviation * (2.0 / shared.len() as f64 + 3.0 / NEAREST as f64).sqrt();
        let measured = median(shared.iter().copied())
            .filter(|factor| (factor / meeting).ln().abs() > STANDARD_ERRORS * error);
        Some(Self {
            factor: measured.unwrap_or(meeting),
            is_measured: measured.is_some(),
        })
    }
}
