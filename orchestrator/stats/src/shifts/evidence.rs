//! How surely a cut is more than noise, as the logarithm of a likelihood ratio.
//!
//! It is the weaker of two tests. That of the means allows for autocorrelation but trusts the tails
//! to be normal. That of the counts estimates the tails but trusts the points to be independent.

use std::ops::Range;

use super::fit::Fit;
use super::series::SHORTEST;

/// A series with no step has about as many chances to show one as it has points. This sets the
/// odds against each, and was chosen in simulation.
const ODDS: f64 = 200.0;
/// The fewest points from which the noise around a cut is estimated, if the series has them.
const NEIGHBOURHOOD: usize = 200;
/// The fewest points from which one side is found to be noisier or quieter than that.
const LOCALITY: usize = 30;
/// Residuals are clipped at this many deviations or at the step, whichever is more. So a spike
/// weighs little, but a second mode that could pass for the step counts in full.
const CLIP: f64 = 2.5;
/// The autocorrelation that is assumed at first, and how many points that assumption is worth.
const PRIOR: (f64, f64) = (0.2, 20.0);
/// More than this comes from steps or drift, which would then hide themselves.
const MOST_CORRELATION: f64 = 0.8;

/// The strength that a cut needs in a series of this many points.
pub(super) fn needed(count: usize) -> f64 {
    (ODDS * count as f64).ln()
}

pub(super) struct Evidence {
    /// The strength is never NaN.
    pub(super) strength: f64,
    /// What each point on the noisier side adds to the variance of a long sum.
    pub(super) variance: f64,
}

impl Evidence {
    pub(super) fn of(fit: &Fit, cut: usize) -> Self {
        let around = fit.series.widen(&fit.span(cut), NEIGHBOURHOOD);
        let means = Self::of_means(fit, cut, around.clone());
        Self {
            strength: means.strength.min(of_counts(fit, cut, around)),
            ..means
        }
    }

    /// Welch's test on clipped residuals, with the long-run variance of an AR(1) process.
    fn of_means(fit: &Fit, cut: usize, around: Range<usize>) -> Self {
        let series = fit.series;
        let step = fit.step(cut);
        let [one, other] = fit.sides(cut).map(|side| series.deviation(side));
        let clip = (CLIP * one.max(other)).max(step.abs());
        let pairs = series.points[around.clone()].iter();
        let pairs = pairs.zip(&fit.levels[around.clone()]);
        let residuals: Vec<_> = pairs
            .map(|(point, level)| (point - level).max(-clip).min(clip))
            .collect();
        let moments = |range: &Range<usize>| {
            Moments::of(&residuals[range.start - around.start..range.end - around.start])
        };
        let pooled = moments(&around);
        let [before, after] = fit.sides(cut).map(|side| {
            let of_side = moments(&side);
            let length = side.len().max(LOCALITY);
            // A short side may lie at either edge of a noisy stretch.
            let back = side.end.saturating_sub(length).max(around.start)..side.end;
            let on = side.start..(side.start + length).min(around.end);
            let seen = [back, on].into_iter().filter(|range| *range != side);
            let seen = seen.fold(of_side.variance, |most, range| {
                most.max(moments(&range).variance)
            });
            // Use the pooled variance, clamped to the range that chance allows around this side's.
            let chance = (2.0 / (length as f64).sqrt()).exp();
            let variance = pooled
                .variance
                .max(seen / chance)
                .min(seen * chance * chance);
            (of_side.mean, variance, side.len() as f64)
        });

        let count = around.len() as f64;
        let correlation = (pooled.correlation * count + PRIOR.0 * PRIOR.1) / (count + PRIOR.1);
        let correlation = correlation.clamp(0.0, MOST_CORRELATION);
        let inflation = (1.0 + correlation) / (1.0 - correlation);
        let difference = (step + after.0 - before.0) * step.signum();
        let error = inflation * (before.1 / before.2 + after.1 / after.2);
        let freedom = count - 2.0;
        let strength = freedom / 2.0 * (difference.max(0.0).powi(2) / error / freedom).ln_1p();
        Self {
            strength: strength.max(0.0),
            variance: inflation * before.1.max(after.1),
        }
    }
}

/// A binomial test: whether more of the shorter side is past the middle of the step than strays
/// that far from any level nearby.
fn of_counts(fit: &Fit, cut: usize, around: Range<usize>) -> f64 {
    let points = &fit.series.points;
    let [before, after] = fit.sides(cut);
    let half = fit.step(cut).abs() / 2.0;
    let line = fit.levels[before.start].midpoint(fit.levels[after.start]);
    let strays = |range: Range<usize>| {
        let pairs = points[range.clone()].iter().zip(&fit.levels[range]);
        let is_stray =
            |&(point, level): &(&f64, &f64)| (point - level) * (line - level).signum() >= half;
        pairs.filter(is_stray).count() as f64
    };
    let shorter = std::cmp::min_by_key(before, after, Range::len);
    let count = shorter.len() as f64;
    let inside = strays(shorter.clone());
    // The rate has a floor, so that a step needs `SHORTEST` points even in a series with no noise.
    let least = (-1.01 * needed(points.len()) / SHORTEST as f64).exp();
    let rate = (strays(around.clone()) - inside) / (around.len() as f64 - count);
    let rate = rate.max(least);
    let term = |seen: f64, rate: f64| {
        if seen > 0.0 {
            seen * (seen / (count * rate)).ln()
        } else {
            0.0
        }
    };
    if half > 0.0 && count - inside > count * rate {
        term(count - inside, rate) + term(inside, 1.0 - rate)
    } else {
        0.0
    }
}

struct Moments {
    mean: f64,
    variance: f64,
    /// The correlation between neighbours, or 0 if nothing varies.
    correlation: f64,
}

impl Moments {
    /// One pass is enough, since the mean of residuals is near 0.
    fn of(residuals: &[f64]) -> Self {
        let mut sum = 0.0;
        let mut squares = 0.0;
        let mut products = 0.0;
        let mut last = 0.0;
        for &residual in residuals {
            sum += residual;
            squares += residual * residual;
            products += residual * last;
            last = residual;
        }
        let count = residuals.len() as f64;
        let mean = sum / count;
        let spread = (squares - sum * mean).max(0.0);
        let correlation = Some((products - sum * mean) / spread).filter(|r| r.is_finite());
        Self {
            mean,
            variance: spread / (count - 1.0),
            correlation: correlation.unwrap_or(0.0),
        }
    }
}
