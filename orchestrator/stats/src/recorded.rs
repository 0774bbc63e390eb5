//! Comparing values that were recorded on different days, often one for each commit.
//!
//! There are too few for the joint confidence of a run. An interval here is three standard errors
//! either way, from whatever noise the series has shown, and has no width if it has shown none.
//! The noise comes from medians over commits, so that no single commit can hide a change.

use crate::estimate::{WIDEST_MODES, zero_offset};
use crate::student::Mean;
use crate::summary::MEDIAN_STEP;
use crate::{Estimate, Interval, Precision};

const STANDARD_ERRORS: f64 = 3.0;
/// With fewer steps, a real change or two would be taken for the noise.
const LEAST_STEPS: usize = 4;
/// With fewer repeated commits, one commit's repeats would decide the noise.
const LEAST_REPEATED: usize = 3;

/// How much a series varies when nothing changes, as deviations of logarithms.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    precision: Precision,
    /// The deviation among repeats on one commit.
    within: Option<f64>,
    /// How many commits have repeats.
    repeated: usize,
    /// The deviation from one commit to the next, once there are enough steps.
    between: Option<f64>,
}

impl Noise {
    /// Estimates the noise from each commit's `repeats`, and from the `steps` between neighbours
    /// that no one accounted for.
    pub fn of(repeats: &[&[f64]], steps: &[[&[f64]; 2]], precision: Precision) -> Self {
        let deviations: Vec<f64> = repeats.iter().copied().filter_map(deviation).collect();
        let sizes: Vec<f64> = steps.iter().filter_map(|&[a, b]| gap(a, b)).collect();
        let between = match precision {
            // Each step of an exact count is real.
            Precision::Within(_) => Some(0.0),
            _ if sizes.len() < LEAST_STEPS => None,
            _ => lower_median(&sizes).map(|size| size / MEDIAN_STEP),
        };
        Self {
            precision,
            within: lower_median(&deviations),
            repeated: deviations.len(),
            between,
        }
    }

    /// Whether anything at all tells how much the series varies.
    pub fn is_known(self) -> bool {
        self.within.is_some() || self.between.is_some()
    }

    pub fn compare(self, baseline: &[f64], candidate: &[f64]) -> Estimate {
        let (Some(before), Some(after)) = (lower_median(baseline), lower_median(candidate)) else {
            return Estimate::default();
        };
        if before < 0.0 || after < 0.0 {
            return if before == after {
                Estimate::UNCHANGED
            } else {
                Estimate::default()
            };
        }
        let offset = zero_offset(&[before, after], 1.0);
        let ratio = |value: f64| (value + offset) / (before + offset);
        let factor = self.margin([baseline.len(), candidate.len()]).exp();
        // Of two values that disagree, either may be the true one.
        let upper = candidate.iter().map(|value| -value).collect::<Vec<_>>();
        let upper = lower_median(&upper).map_or(after, |value| -value);
        let interval = Interval {
            low: ratio(after) / factor,
            high: f64::max(ratio(after) * factor, ratio(upper)),
        };
        let estimate = Estimate {
            ratio: Some(ratio(after)),
            interval: Some(interval),
        }
        .stretched_to_one_if(self.precision.is_accident(before, after));
        if offset > 0.0 {
            estimate.without_offset(&[before], &[after])
        } else {
            estimate
        }
    }

    /// Half the width of the interval between two commits with this many repeats.
    fn margin(self, counts: [usize; 2]) -> f64 {
        let shares: f64 = counts.iter().map(|&count| (count as f64).recip()).sum();
        let by_repeats = STANDARD_ERRORS * self.within.unwrap_or(0.0) * shares.sqrt();
        let by_steps = self
            .between
            .map(|between| STANDARD_ERRORS * between * 2_f64.sqrt());
        match by_steps {
            _ if self.repeated >= LEAST_REPEATED => by_repeats.max(by_steps.unwrap_or(0.0)),
            Some(margin) => margin,
            None => by_repeats.min(WIDEST_MODES.ln()),
        }
    }
}

/// The middle value, or the lower of the middle two. A disturbance only ever adds to a cost, so
/// this is the level of a commit that was measured again after one.
pub fn lower_median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}

fn deviation(repeats: &[f64]) -> Option<f64> {
    let offset = zero_offset(repeats, 1.0);
    let logs: Vec<f64> = repeats.iter().map(|value| (value + offset).ln()).collect();
    (logs.len() > 1)
        .then(|| Mean::deviation(&logs))
        .filter(|deviation| deviation.is_finite())
}

/// How far apart the ranges of two commits' values are. A repeat can only narrow it.
fn gap(first: &[f64], second: &[f64]) -> Option<f64> {
    let offset = zero_offset(first, 1.0).max(zero_offset(second, 1.0));
    let ends = |values: &[f64]| {
        let logs = values.iter().map(|value| (value + offset).ln());
        Some((logs.clone().reduce(f64::min)?, logs.reduce(f64::max)?))
    };
    let (first_low, first_high) = ends(first)?;
    let (second_low, second_high) = ends(second)?;
    let gap = f64::max(first_low - second_high, second_low - first_high);
    gap.is_finite().then_some(gap.max(0.0))
}
