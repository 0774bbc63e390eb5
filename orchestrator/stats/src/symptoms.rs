//! Signs that observations break what the intervals assume. Each function takes logarithms, in the
//! order in which they were measured.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

use crate::shapiro::normality;
use crate::student::{Mean, middle};
use crate::summary::mean;

/// How often one kind of symptom may show somewhere in a run of healthy data.
const FALSE_ALARMS: f64 = 0.005;
const FEWEST: usize = 8;
/// From here on the mean is near enough to normal, whatever the shape of the observations.
const MANY: usize = 50;
/// Effects below this many percent change no verdict worth having.
const SMALLEST_GAP: f64 = 0.02;
const SMALLEST_WARM_UP: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    /// Two groups, the upper this many times the lower.
    Modes(f64),
    Drift,
    Dependence,
    NotNormal,
    /// A trial's number is this many times its last iteration.
    WarmUp(f64),
}

/// Examines one of a run's `rows`.
#[derive(Clone, Copy)]
pub struct Examiner {
    alpha: f64,
}

impl Examiner {
    pub fn new(rows: usize) -> Self {
        Self {
            alpha: FALSE_ALARMS / rows.max(1) as f64,
        }
    }

    /// The most telling symptom of the numbers that an interval is made from. `levels` are each
    /// engine's numbers, which show modes more plainly than their ratios do.
    pub fn rounds(self, logs: &[f64], levels: &[&[f64]]) -> Option<Symptom> {
        let spread = Mean::deviation(logs);
        // Noise this far below any threshold is harmless in any shape.
        if logs.len() < FEWEST || spread < SMALLEST_GAP / 20.0 {
            return None;
        }
        let rejects = |p: Option<f64>| p.is_some_and(|p| p < self.alpha);
        // Modes that both engines enter together cancel in the ratio.
        let gap = levels
            .iter()
            .filter_map(|level| gap(level))
            .find(|gap| *gap < 4.0 * spread);
        if rejects(trend(logs)) {
            Some(Symptom::Drift)
        } else if let Some(gap) = gap {
            Some(Symptom::Modes(gap.exp()))
        } else if rejects(dependence(logs)) {
            Some(Symptom::Dependence)
        } else {
            // A disturbance hits either engine, and tails on both sides only widen an interval.
            let used = if levels.len() > 1 {
                middle(logs)
            } else {
                logs.to_vec()
            };
            (logs.len() < MANY && rejects(normality(&used))).then_some(Symptom::NotNormal)
        }
    }

    /// `excess` is, for each trial, its number over its last iteration. A slow first iteration
    /// that the median leaves out is no symptom.
    pub fn warm_up(self, excess: &[f64]) -> Option<Symptom> {
        let mean = Mean::of(excess, 0.0);
        let is_sure = mean.value > SMALLEST_WARM_UP && mean.value > mean.margin(self.alpha)?;
        is_sure.then(|| Symptom::WarmUp(mean.value.exp()))
    }
}

/// The distance between two tight groups that each hold a fifth of the values or more.
fn gap(values: &[f64]) -> Option<f64> {
    let n = values.len();
    let mut sorted = values.to_vec();
    (n >= 12).then_some(())?;
    sorted.sort_by(f64::total_cmp);
    let mean = mean(&sorted);
    let total: f64 = sorted.iter().map(|x| (x - mean).powi(2)).sum();
    let mut below = 0.0;
    let splits = (1..n).map(|count| {
        below += sorted[count - 1] - mean;
        let gap = -below * n as f64 / (count * (n - count)) as f64;
        (count.min(n - count), gap, -below * gap / total)
    });
    let (smaller, gap, explained) = splits.max_by(|a, b| a.2.total_cmp(&b.2))?;
    // The best split explains 64% of a normal variance and 75% of a uniform one; in a small sample, more.
    let needed = 0.97_f64.min(0.8 + 2.2 / n as f64);
    (explained > needed && smaller * 5 >= n && gap > SMALLEST_GAP).then_some(gap)
}

/// The p-value of Spearman's correlation with time.
fn trend(values: &[f64]) -> Option<f64> {
    let n = values.len() as f64;
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let middle = (n - 1.0) / 2.0;
    let mut before = 0.0;
    let mut products = 0.0;
    let mut squares = 0.0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = before + (tied.len() - 1) as f64 / 2.0 - middle;
        products += tied
            .iter()
            .map(|&time| rank * (time as f64 - middle))
            .sum::<f64>();
        squares += rank * rank * tied.len() as f64;
        before += tied.len() as f64;
    }
    (squares > 0.0).then_some(())?;
    let shared =
        (products * products / (squares * n * (n * n - 1.0) / 12.0)).min(1.0 - f64::EPSILON);
    let t = (shared * (n - 2.0) / (1.0 - shared)).sqrt();
    Some(2.0 * StudentsT::new(0.0, 1.0, n - 2.0).ok()?.sf(t))
}

/// The p-value of Ljung and Box's test at lag 1, if neighbours are alike. Unlike ones only make an
/// interval wider than it need be.
fn dependence(values: &[f64]) -> Option<f64> {
    let n = values.len() as f64;
    let mean = mean(values);
    let lagged: f64 = values
        .windows(2)
        .map(|pair| (pair[0] - mean) * (pair[1] - mean))
        .sum();
    let correlation = lagged / values.iter().map(|x| (x - mean).powi(2)).sum::<f64>();
    (correlation > 0.0).then_some(())?;
    Some(
        ChiSquared::new(1.0)
            .ok()?
            .sf(n * (n + 2.0) * correlation * correlation / (n - 1.0)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_match_scipy() {
        let sine = |i: f64| (i * i + 1.0).sin();
        let skewed = |i: f64| (3.0 * sine(i)).exp();
        let rising = |i: f64| sine(i) + i / 8.0;
        let wave = |i: f64| (i / 2.0).sin() + 0.3 * sine(i);
        // SciPy 1.10: shapiro(x), spearmanr(arange(n), x), and chi2.sf of the Ljung-Box statistic.
        let cases: [(u32, &dyn Fn(f64) -> f64, _); 8] = [
            (8, &skewed, [5.30557e-03, 3.851206e-01, 5.955291e-01]),
            (8, &wave, [1.50164e-01, 4.197531e-01, 3.391695e-01]),
            (11, &rising, [4.68030e-01, 6.041990e-02, 3.088769e-01]),
            (12, &skewed, [1.92208e-02, 8.799186e-01, 9.684204e-01]),
            (12, &wave, [9.20875e-02, 2.992864e-03, 1.883140e-03]),
            (49, &sine, [1.19397e-04, 5.704419e-01, 1.574494e-01]),
            (49, &rising, [9.95008e-02, 1.144380e-21, 5.682929e-10]),
            (49, &wave, [4.15216e-03, 2.271741e-01, 7.639062e-09]),
        ];
        for (n, term, expected) in cases {
            let values: Vec<_> = (0..n).map(|i| term(i.into())).collect();
            let found =
                [normality(&values), trend(&values), dependence(&values)].map(Option::unwrap);
            // SciPy's Shapiro-Wilk works in single precision.
            let agree = found
                .iter()
                .zip(expected)
                .all(|(found, expected): (_, f64)| (found / expected - 1.0).abs() < 2e-4);
            assert!(agree, "{n}: {found:?}, not {expected:?}");
        }
        let tied = trend(&[1.0, 2.0, 2.0, 3.0, 5.0, 5.0, 4.0, 8.0, 8.0, 9.0]).unwrap();
        assert!((tied / 1.8261767208e-05 - 1.0).abs() < 1e-6, "{tied}");
    }
}
