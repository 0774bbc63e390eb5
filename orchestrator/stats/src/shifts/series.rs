//! A series on the scale where it is searched, with a first guess at its noise.

use std::ops::Range;

use crate::summary::MEDIAN_STEP;

/// About how many points share a guess.
pub(super) const BLOCK: usize = 50;
/// The fewest points that make a level. Fewer are spikes.
pub(super) const SHORTEST: usize = 3;

pub(super) struct Series {
    /// Logarithms if all values are positive, since noise then tends to grow with the level.
    pub(super) points: Vec<f64>,
    /// The standard deviation around each point. It comes from the differences between neighbours,
    /// so steps and spikes hardly move it. It is 0 where most neighbours are equal.
    pub(super) deviations: Vec<f64>,
}

impl Series {
    /// `values` must be two or more finite numbers.
    pub(super) fn of(values: &[f64]) -> Self {
        let points = if values.iter().all(|&value| value > 0.0) {
            values.iter().map(|value| value.ln()).collect()
        } else {
            values.to_vec()
        };
        let count = points.len();
        let mut deviations = Vec::with_capacity(points.len());
        let blocks = (count / BLOCK).max(1);
        for block in 1..=blocks {
            let end = block * count / blocks;
            let pairs = points[deviations.len()..end].windows(2);
            let mut steps: Vec<_> = pairs.map(|pair| (pair[1] - pair[0]).abs()).collect();
            deviations.resize(end, middle(&mut steps) / MEDIAN_STEP);
        }
        Self { points, deviations }
    }

    /// The mean of the guesses over a range.
    pub(super) fn deviation(&self, range: Range<usize>) -> f64 {
        let guesses = self.deviations[range].iter().step_by(BLOCK / 5);
        guesses.clone().sum::<f64>() / guesses.len() as f64
    }

    /// The range, grown evenly to `least` points as far as the series allows.
    pub(super) fn widen(&self, range: &Range<usize>, least: usize) -> Range<usize> {
        let length = range.len().max(least).min(self.points.len());
        let start = range.start.saturating_sub((length - range.len()) / 2);
        let start = start.min(self.points.len() - length);
        start..start + length
    }
}

/// The lower median of one or more values, in linear time. It never falls between two modes.
pub(super) fn middle(values: &mut [f64]) -> f64 {
    let place = (values.len() - 1) / 2;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}
