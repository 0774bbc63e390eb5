//! Student's t intervals for a mean and for a difference of means.

use std::cell::RefCell;
use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::summary::mean;

/// An estimated mean, with the variance of that estimate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mean {
    pub(crate) value: f64,
    pub(crate) variance: f64,
    pub(crate) freedom: f64,
}

impl Mean {
    /// Observations that happen to agree are still taken to vary by `least_variance`.
    pub(crate) fn of(values: &[f64], least_variance: f64) -> Self {
        let n = values.len() as f64;
        let value = mean(values);
        let squares: f64 = values.iter().map(|x| (x - value).powi(2)).sum();
        Self {
            value,
            variance: (squares / (n - 1.0)).max(least_variance) / n,
            freedom: n - 1.0,
        }
    }

    /// The logarithm of the mean, with the variance that the delta method gives it.
    pub(crate) fn log_of(values: &[f64], least_variance: f64) -> Self {
        let mean = mean(values);
        let relative: Vec<_> = values.iter().map(|value| value / mean).collect();
        Self {
            value: mean.ln(),
            ..Self::of(&relative, least_variance)
        }
    }

    /// The logarithm of the ratio of two means, from paired values. Its variance
    /// is that of a ratio estimator, by the delta method.
    pub(crate) fn log_ratio(denominators: &[f64], numerators: &[f64], least_variance: f64) -> Self {
        let below = mean(denominators);
        let above = mean(numerators);
        let pairs = denominators.iter().zip(numerators);
        let residuals: Vec<_> = pairs.map(|(b, a)| a / above - b / below).collect();
        Self {
            value: (above / below).ln(),
            ..Self::of(&residuals, least_variance)
        }
    }

    /// The mean of independent means, with Welch and Satterthwaite's degrees of freedom.
    pub(crate) fn average(parts: &[Self]) -> Self {
        let count = parts.len() as f64;
        let variance: f64 = parts.iter().map(|part| part.variance).sum();
        let doubt: f64 = parts
            .iter()
            .map(|part| part.variance.powi(2) / part.freedom)
            .sum();
        Self {
            value: parts.iter().map(|part| part.value).sum::<f64>() / count,
            variance: variance / (count * count),
            freedom: (variance * variance / doubt).floor(),
        }
    }

    /// The standard deviation of one observation.
    pub(crate) fn deviation(values: &[f64]) -> f64 {
        (Self::of(values, 0.0).variance * values.len() as f64).sqrt()
    }

    /// The difference of two independent means.
    ///
    /// It takes the smaller sample's degrees of freedom. Welch's estimate of them is too generous
    /// for small samples this far into the tail.
    pub(crate) fn minus(self, other: Self) -> Self {
        Self {
            value: self.value - other.value,
            variance: self.variance + other.variance,
            freedom: self.freedom.min(other.freedom),
        }
    }

    /// Half the width of the interval that misses with probability `alpha`.
    pub(crate) fn margin(self, alpha: f64) -> Option<f64> {
        Some(critical_value(self.freedom, alpha)? * self.variance.sqrt())
    }
}

/// All but the highest and the lowest fifth, in order.
pub(crate) fn middle(values: &[f64]) -> Vec<f64> {
    /// Fewer could all lie in one of two modes by chance, and so look steady.
    const LEAST_KEPT: usize = 8;
    let cut = (values.len() / 5).min(values.len().saturating_sub(LEAST_KEPT) / 2);
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[cut..values.len() - cut].to_vec()
}

/// A report's rows ask for the same few values, so they are remembered.
pub(crate) fn critical_value(freedom: f64, alpha: f64) -> Option<f64> {
    thread_local!(static KNOWN: RefCell<HashMap<[u64; 2], Option<f64>>> = RefCell::default());
    let key = [freedom, alpha].map(f64::to_bits);
    KNOWN.with_borrow_mut(|known| *known.entry(key).or_insert_with(|| invert(freedom, alpha)))
}

fn invert(freedom: f64, alpha: f64) -> Option<f64> {
    let distribution = StudentsT::new(0.0, 1.0, freedom).ok()?;
    // Bisection on the tail keeps its accuracy at error rates where `inverse_cdf` loses it.
    let mut low = -10.0_f64;
    let mut high = 50.0_f64;
    for _ in 0..40 {
        let middle = low.midpoint(high);
        if 2.0 * distribution.sf(middle.exp()) > alpha {
            low = middle;
        } else {
            high = middle;
        }
    }
    Some(high.exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_scipy() {
        // scipy.stats.t.isf(alpha / 2, freedom)
        for (freedom, alpha, expected) in [
            (1.0, 0.05, 12.70620474),
            (1.0, 1e-06, 636619.7724),
            (2.0, 1e-05, 316.2253943),
            (7.0, 0.01, 3.499483297),
            (7.0, 1e-07, 22.03970508),
            (19.0, 0.0001, 4.897461589),
            (120.0, 1e-09, 6.632394212),
            (5000.0, 1e-05, 4.421707625),
        ] {
            let found = critical_value(freedom, alpha).unwrap();
            assert!(
                (found / expected - 1.0_f64).abs() < 1e-7,
                "{freedom} {alpha}: {found}"
            );
        }
    }

    #[test]
    fn one_observation_has_no_margin() {
        assert_eq!(Mean::of(&[1.0], 0.1).margin(0.01), None);
    }
}
