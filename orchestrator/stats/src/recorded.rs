//! Comparing values that were recorded on different days, often one for each commit.
//!
//! There are too few for the joint confidence of a run. An interval here is three standard errors
//! either way, from whatever noise the series has shown, and has no width if it has shown none.

use crate::student::{Mean, critical_value};
use crate::{Estimate, Interval, Precision};

const STANDARD_ERRORS: f64 = 3.0;
/// With fewer, a real change or two would be taken for the noise.
const LEAST_STEPS: usize = 4;
/// Half of all differences between two normal values are within this many of one's deviations.
const MEDIAN_STEP: f64 = 0.954;

/// How much a series varies when nothing changes, in logarithms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    /// Among repeats on one commit.
    variance: f64,
    freedom: f64,
    /// From one commit to the next, once there are enough.
    between: Option<f64>,
}

impl Noise {
    /// From each commit's `repeats`, and the `steps` between neighbours that no one accounted for.
    pub fn of(repeats: &[&[f64]], steps: &[[&[f64]; 2]], precision: Precision) -> Self {
        let (mut squares, mut freedom) = (0.0, 0.0);
        for mean in repeats.iter().filter_map(|values| log_mean(values)) {
            squares += mean.variance * (mean.freedom + 1.0) * mean.freedom;
            freedom += mean.freedom;
        }
        let size = |[before, after]: &[&[f64]; 2]| {
            Some((log_mean(after)?.value - log_mean(before)?.value).abs())
        };
        let mut sizes = Vec::from_iter(steps.iter().filter_map(size));
        sizes.sort_by(f64::total_cmp);
        let between = match precision {
            // Each step of an exact count is real.
            Precision::Within(_) => Some(0.0),
            _ if sizes.len() < LEAST_STEPS => None,
            _ => Some((sizes[(sizes.len() - 1) / 2] / MEDIAN_STEP).powi(2)),
        };
        Self {
            variance: squares / f64::max(freedom, 1.0),
            freedom,
            between,
        }
    }

    /// Whether anything at all tells how much the series varies.
    pub fn is_known(self) -> bool {
        self.freedom > 0.0 || self.between.is_some()
    }

    pub fn compare(self, baseline: &[f64], candidate: &[f64]) -> Estimate {
        let (Some(before), Some(after)) = (log_mean(baseline), log_mean(candidate)) else {
            return without_logarithms(baseline, candidate);
        };
        let shares = (baseline.len() as f64).recip() + (candidate.len() as f64).recip();
        // Two or three repeats may agree by chance.
        let errors = critical_value(self.freedom, 0.05).map_or(0.0, |t| t.max(STANDARD_ERRORS));
        let margin = f64::max(
            errors * (self.variance * shares).sqrt(),
            STANDARD_ERRORS * (2.0 * self.between.unwrap_or(0.0)).sqrt(),
        );
        let change = after.value - before.value;
        let [low, ratio, high] = [-margin, 0.0, margin].map(|offset| (change + offset).exp());
        Estimate {
            ratio: ratio.is_normal().then_some(ratio),
            interval: (low.is_normal() && high.is_normal()).then_some(Interval { low, high }),
        }
    }
}

fn log_mean(values: &[f64]) -> Option<Mean> {
    let logs = Vec::from_iter(values.iter().map(|value| value.ln()));
    Some(Mean::of(&logs, 0.0)).filter(|mean| mean.value.is_finite())
}

/// A zero has no ratio to anything but itself.
fn without_logarithms(baseline: &[f64], candidate: &[f64]) -> Estimate {
    let mut all = baseline.iter().chain(candidate);
    match baseline.first().zip(candidate.first()) {
        Some((first, _)) if all.all(|value| value == first) => Estimate::UNCHANGED,
        _ => Estimate::default(),
    }
}
