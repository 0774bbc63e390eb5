//! Comparing two commits by how much their whole series scatters.
//!
//! A few rounds say little of their own noise, and nothing of what changes from one day to the next.

use crate::student::Mean;
use crate::{Estimate, Precision, Risk, Shift, median};

/// With fewer degrees of freedom, the commits' own rounds say as much.
const LEAST_FREEDOM: usize = 6;
/// More would not narrow an interval.
const MOST_FREEDOM: usize = 200;
/// A step this near the end has yet to be found, and would be taken for noise.
const UNJUDGED: usize = 2;
/// A residual of this many times the median one, which is six deviations, is an accident.
const ACCIDENT: f64 = 9.0;

/// How far one commit's value strays from its level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scatter {
    /// The standard deviation of the logarithms.
    pub deviation: f64,
    pub freedom: usize,
}

impl Scatter {
    /// It is `None` for a series that is too short, or that is not all positive.
    pub fn of(values: &[f64], shifts: &[Shift]) -> Option<Self> {
        let judged = &values[..values.len().checked_sub(UNJUDGED)?];
        let logs: Vec<f64> = judged.iter().map(|value| value.ln()).collect();
        if !logs.iter().all(|log| log.is_finite()) {
            return None;
        }
        let mut residuals = Vec::new();
        let mut start = 0;
        let ends = shifts.iter().map(|shift| shift.index.min(logs.len()));
        for end in ends.chain([logs.len()]) {
            let segment = &logs[start..end];
            let level = median(segment.iter().copied()).unwrap_or_default();
            residuals.extend(segment.iter().map(|log| (log - level).abs()));
            start = end;
        }
        // Accidents that are common are part of the noise, so only a few are left out.
        let limit = ACCIDENT * median(residuals.iter().copied())?;
        let accidents = residuals.iter().filter(|size| **size > limit).count();
        let kept = residuals
            .len()
            .checked_sub(accidents.min(2.max(residuals.len() / 100)))?;
        let freedom = kept.checked_sub(shifts.len() + 1)?;
        residuals.select_nth_unstable_by(kept - 1, f64::total_cmp);
        let squares: f64 = residuals[..kept].iter().map(|size| size * size).sum();
        (freedom >= LEAST_FREEDOM).then(|| Self {
            deviation: (squares / freedom as f64).sqrt(),
            freedom: freedom.min(MOST_FREEDOM),
        })
    }

    /// The ratio of two runs' medians. Runs whose own rounds scatter more get a wider interval.
    pub fn compare(
        self,
        baseline: &[f64],
        candidate: &[f64],
        precision: Precision,
        risk: Risk,
    ) -> Estimate {
        let [Some(before), Some(after)] =
            [baseline, candidate].map(|values| median(values.iter().copied()))
        else {
            return Estimate::default();
        };
        let variance = |values| Mean::log_of(values, 0.0).variance;
        let difference = Mean {
            value: (after / before).ln(),
            variance: f64::max(
                2.0 * self.deviation.powi(2),
                variance(baseline) + variance(candidate),
            ),
            freedom: self.freedom as f64,
        };
        Estimate::around(difference, risk.at_ending())
            .stretched_to_one_if(precision.is_accident(before, after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Judgement, Stopping, Threshold, Verdict, find_shifts};

    /// How many of 1,000 series have their last commit called slower, when it is by this factor.
    /// Each commit has five rounds, with 1.2% of noise within a commit and 0.5% between commits.
    fn called_slower(factor: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(20);
        let mut noise = |size: f64| 1.0 + size * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
        let is_slower = |_: &usize| {
            let mut commits = vec![[0.0; 5]; 30];
            for rounds in &mut commits {
                let level = noise(0.005);
                rounds.fill_with(|| level * noise(0.012));
            }
            let values: Vec<_> = commits
                .iter()
                .filter_map(|&rounds| median(rounds))
                .collect();
            let shifts = find_shifts(&values, Threshold::default());
            let scatter = Scatter::of(&values, &shifts).unwrap();
            let risk = Risk::per_row(1.0, 120, Stopping::Fixed, 0);
            let last = commits[29].map(|value| value * factor);
            let estimate = scatter.compare(&commits[28], &last, Precision::Steps(0.0), risk);
            Judgement::of(estimate, Threshold::default()).verdict == Verdict::Slower
        };
        (0..1000).filter(is_slower).count()
    }

    #[test]
    fn a_large_step_in_the_latest_commit_is_found_and_noise_is_not() {
        assert!(called_slower(1.12) >= 995);
        assert!(called_slower(1.0) <= 1);
    }

    #[test]
    fn one_accident_does_not_blind_a_series() {
        let mut values: Vec<_> = (0..40).map(|index| 100.0 + f64::from(index % 3)).collect();
        values[7] = 900.0;
        assert!(Scatter::of(&values, &[]).unwrap().deviation < 0.01);
        assert_eq!(Scatter::of(&values[..8], &[]), None);
    }
}
