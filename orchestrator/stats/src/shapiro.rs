//! Shapiro and Wilk's test of normality, by Royston's approximation (Applied Statistics 44, 1995).

use statrs::distribution::{ContinuousCDF, Normal};

use crate::summary::mean;

/// The sample sizes that the approximation is used for.
const SIZES: std::ops::RangeInclusive<usize> = 8..=5000;

/// `coefficients` has the constant term first.
fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients
        .iter()
        .rev()
        .fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// The p-value. `None` for too few values, too many, or all equal.
pub(crate) fn normality(values: &[f64]) -> Option<f64> {
    if !SIZES.contains(&values.len()) {
        return None;
    }
    let n = values.len() as f64;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let mean = mean(&sorted);
    let squares: f64 = sorted.iter().map(|x| (x - mean).powi(2)).sum();
    (sorted.first() < sorted.last()).then_some(())?;
    let ranges = sorted
        .iter()
        .rev()
        .zip(&sorted)
        .map(|(high, low)| high - low);
    let slope: f64 = weights(values.len())
        .iter()
        .zip(ranges)
        .map(|(weight, range)| weight * range)
        .sum();
    let shortfall = (1.0 - slope * slope / squares).max(f64::MIN_POSITIVE).ln();

    let (statistic, centre, log_spread) = match values.len() {
        ..=11 => (
            -(0.459 * n - 2.273 - shortfall).ln(),
            polynomial(n, &[0.5440, -0.39978, 0.025054, -0.0006714]),
            polynomial(n, &[1.3822, -0.77857, 0.062767, -0.0020322]),
        ),
        _ => (
            shortfall,
            polynomial(n.ln(), &[-1.5861, -0.31082, -0.083751, 0.0038915]),
            polynomial(n.ln(), &[-0.4803, -0.082676, 0.0030302]),
        ),
    };
    Some(Normal::standard().sf((statistic - centre) / log_spread.exp()))
}

/// The weights of the ordered sample's upper half, largest first. The lower half mirrors them.
fn weights(count: usize) -> Vec<f64> {
    let n = count as f64;
    let score = |index: usize| -Normal::standard().inverse_cdf((index as f64 + 0.625) / (n + 0.25));
    let scores: Vec<_> = (0..count / 2).map(score).collect();
    let total = 2.0 * scores.iter().map(|score| score * score).sum::<f64>();
    let outer = [
        [
            scores[0] / total.sqrt(),
            0.221157,
            -0.147981,
            -2.071190,
            4.434685,
            -2.706056,
        ],
        [
            scores[1] / total.sqrt(),
            0.042981,
            -0.293762,
            -1.752461,
            5.682633,
            -3.582633,
        ],
    ]
    .map(|coefficients| polynomial(n.sqrt().recip(), &coefficients));
    let both = |pair: &[f64]| 2.0 * (pair[0].powi(2) + pair[1].powi(2));
    let scale = ((total - both(&scores)) / (1.0 - both(&outer))).sqrt();
    outer
        .into_iter()
        .chain(scores[2..].iter().map(|score| score / scale))
        .collect()
}
