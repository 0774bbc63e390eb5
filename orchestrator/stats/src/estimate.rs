use crate::student::Mean;
use crate::summary::mean;
use crate::{Risk, Summary};

/// The largest ratio between two modes of one engine that few rounds are guarded against.
pub(crate) const WIDEST_MODES: f64 = 1.25;

/// How finely an event is counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// The same input gives the same count to within this fraction; for code size, 0.
    Within(f64),
    /// Counts vary, in steps of this size.
    Steps(f64),
    /// Counts vary in steps, and two copies of one library may differ by `accident` in every
    /// round, through where their pages happen to lie.
    Paged { step: f64, accident: f64 },
}

impl Precision {
    /// The smallest difference between two counts.
    fn step(self) -> f64 {
        match self {
            Self::Within(_) => 1.0,
            Self::Steps(step) | Self::Paged { step, .. } => step,
        }
    }

    /// Whether counts could fall into two modes that are far apart, as times do.
    fn has_modes(self) -> bool {
        !matches!(self, Self::Within(_))
    }

    /// Whether levels this near could differ by accident, however often they do.
    pub(crate) fn is_accident(self, baseline: f64, candidate: f64) -> bool {
        matches!(self, Self::Paged { accident, .. } if (candidate - baseline).abs() <= accident)
    }

    /// The variance that rounding alone gives the logarithms: a step squared over twelve.
    fn log_variance(self, values: &[f64]) -> f64 {
        let (Self::Steps(step) | Self::Paged { step, .. }) = self else {
            return 0.0;
        };
        let total: f64 = values
            .iter()
            .map(|value| (step / value).powi(2) / 12.0)
            .sum();
        total / values.len() as f64
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// A ratio of candidate over baseline. What cannot be computed is `None`.
///
/// Where a count is zero, a sure rise has an infinite upper bound, and a sure fall a lower bound of 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub ratio: Option<f64>,
    pub interval: Option<Interval>,
}

/// A round's `(baseline, candidate)` observation: the mean of each trial's iterations, since a
/// user pays for the slow ones too.
pub fn pair_trials(baseline: &[f64], candidate: &[f64]) -> Option<(f64, f64)> {
    (!baseline.is_empty() && !candidate.is_empty()).then(|| (mean(baseline), mean(candidate)))
}

impl Estimate {
    /// The estimate for what is known to be the same on both sides.
    pub const UNCHANGED: Self = Self {
        ratio: Some(1.0),
        interval: Some(Interval {
            low: 1.0,
            high: 1.0,
        }),
    };

    /// The ratio of the mean costs, from `(baseline, candidate)` observations that were taken in the
    /// same rounds.
    pub fn paired(pairs: &[(f64, f64)], precision: Precision, risk: Risk) -> Self {
        let (baseline, candidate): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let with_noise = |baseline: &[f64], candidate: &[f64]| {
            let mean = log_ratio(baseline, candidate, precision);
            Self::around(mean, risk.at(pairs.len()))
        };
        Self::of_counts(&baseline, &candidate, precision, risk, with_noise)
    }

    /// The ratio of the mean costs in two separate runs, each of which may have stopped early.
    pub fn unpaired(
        baseline: &[f64],
        candidate: &[f64],
        precision: Precision,
        risks: [Risk; 2],
    ) -> Self {
        let [baseline_risk, candidate_risk] = risks;
        let with_noise = |baseline: &[f64], candidate: &[f64]| {
            let difference = log_mean(candidate, precision).minus(log_mean(baseline, precision));
            let alpha = baseline_risk
                .at(baseline.len())
                .min(candidate_risk.at(candidate.len()));
            Self::around(difference, alpha)
        };
        Self::of_counts(baseline, candidate, precision, baseline_risk, with_noise)
    }

    /// Deals with zeros, exact counts, modes and accidents. `with_noise` estimates the ratio of
    /// positive counts that vary.
    fn of_counts(
        baseline: &[f64],
        candidate: &[f64],
        precision: Precision,
        risk: Risk,
        with_noise: impl Fn(&[f64], &[f64]) -> Self,
    ) -> Self {
        let least = baseline.iter().chain(candidate).copied().reduce(f64::min);
        let offset = zero_offset(least.as_slice(), precision.step());
        if offset > 0.0 {
            let raise = |counts: &[f64]| counts.iter().map(|count| count + offset).collect();
            let [before, after]: [Vec<f64>; 2] = [baseline, candidate].map(raise);
            return Self::of_counts(&before, &after, precision, risk, with_noise)
                .without_offset(baseline, candidate);
        }
        let rounds = baseline.len().min(candidate.len());
        let may_miss_modes = precision.has_modes() && risk.may_miss_modes(rounds);
        Self::without_noise(baseline, candidate, precision)
            .unwrap_or_else(|| with_noise(baseline, candidate).allowing_for_modes(may_miss_modes))
            .stretched_to_one_if(precision.is_accident(mean(baseline), mean(candidate)))
    }

    /// How well one engine's level is known: its true level over its estimated one.
    pub fn level(values: &[f64], precision: Precision, risk: Risk) -> Self {
        Self::without_noise(values, values, precision).unwrap_or_else(|| {
            let mut mean = log_mean(values, precision);
            mean.value = 0.0;
            Self::around(mean, risk.at(values.len()))
        })
    }

    /// The geometric mean of several benchmarks' ratios, each from the pairs of its own rounds. Its
    /// interval comes from their variances, and so is narrower than theirs.
    ///
    /// It is `None` for counts that are exact, paged or hold a zero, and for a benchmark of one round.
    pub fn paired_geomean(
        rows: &[Vec<(f64, f64)>],
        precision: Precision,
        risk: Risk,
    ) -> Option<Self> {
        let is_usable = |pairs: &Vec<(f64, f64)>| {
            pairs.len() > 1 && pairs.iter().all(|&(b, c)| b > 0.0 && c > 0.0)
        };
        if rows.len() < 2
            || !matches!(precision, Precision::Steps(_))
            || !rows.iter().all(is_usable)
        {
            return None;
        }
        let means: Vec<_> = rows
            .iter()
            .map(|pairs| {
                let (baseline, candidate): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
                log_ratio(&baseline, &candidate, precision)
            })
            .collect();
        let estimate = Self::around(Mean::average(&means), risk.at_ending());
        let (ratio, Interval { low, high }) = estimate.ratio.zip(estimate.interval)?;
        // A benchmark of few rounds may have had its engines in opposite modes throughout. A change
        // is not claimed if it rests on such benchmarks.
        let doubtful = |sign: f64| {
            let mut likely = 0.0;
            let mut largest = 0.0_f64;
            for (pairs, mean) in rows.iter().zip(&means) {
                let size = (sign * mean.value).clamp(0.0, WIDEST_MODES.ln());
                if risk.may_miss_modes(2 * pairs.len()) {
                    likely += size;
                } else if risk.may_miss_modes(pairs.len()) {
                    largest = largest.max(size);
                }
            }
            ((likely + largest) / rows.len() as f64).exp()
        };
        let interval = Interval {
            low: if low < doubtful(1.0) {
                low.min(1.0)
            } else {
                low
            },
            high: if high * doubtful(-1.0) > 1.0 {
                high.max(1.0)
            } else {
                high
            },
        };
        Some(Self {
            ratio: Some(ratio),
            interval: Some(interval),
        })
    }

    /// The geometric mean of several ratios.
    ///
    /// Its bounds are the geometric means of theirs, so it holds whenever they all do. It needs
    /// no risk of its own, and no assumption that the benchmarks are independent.
    pub fn geomean(estimates: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> Option<f64>| {
            let logs = estimates.iter().map(|estimate| part(estimate).map(f64::ln));
            from_log(logs.sum::<Option<f64>>()? / estimates.len() as f64)
        };
        let bounds = mean(|e| Some(e.interval?.low)).zip(mean(|e| Some(e.interval?.high)));
        Self {
            ratio: mean(|e| e.ratio),
            interval: bounds.map(|(low, high)| Interval { low, high }),
        }
    }

    /// The answer for counts that repeat as closely as their event promises. It spends no risk.
    fn without_noise(baseline: &[f64], candidate: &[f64], precision: Precision) -> Option<Self> {
        let exact = || {
            let Precision::Within(tolerance) = precision else {
                return None;
            };
            let level = |counts: &[f64]| {
                let Summary { min, max, mean, .. } = Summary::of(counts)?;
                (counts.len() > 1 && min > 0.0 && max <= min * (1.0 + tolerance)).then_some(mean)
            };
            let ratio = level(candidate)? / level(baseline)?;
            let interval = Interval {
                low: ratio / (1.0 + tolerance),
                high: ratio * (1.0 + tolerance),
            };
            Some(Self {
                ratio: Some(ratio),
                interval: Some(interval),
            })
        };
        Self::without_logarithms(baseline, candidate).or_else(exact)
    }

    /// The answer for samples that are empty, all one count, or have no logarithm.
    fn without_logarithms(baseline: &[f64], candidate: &[f64]) -> Option<Self> {
        let (Some(first), Some(_)) = (baseline.first(), candidate.first()) else {
            return Some(Self::default());
        };
        let mut counts = baseline.iter().chain(candidate);
        if counts.clone().all(|count| count == first) {
            let repeated = baseline.len().min(candidate.len()) > 1;
            return Some(Self {
                ratio: Some(1.0),
                interval: Self::UNCHANGED.interval.filter(|_| repeated),
            });
        }
        counts.any(|&count| count <= 0.0).then(|| Self {
            ratio: Some(mean(candidate) / mean(baseline)).filter(|ratio| ratio.is_finite()),
            interval: None,
        })
    }

    /// Turns the estimate for counts with an offset into one for the counts themselves. An offset
    /// draws a ratio towards 1, so the bound nearer to 1 still holds, and the other is unknown.
    pub(crate) fn without_offset(self, baseline: &[f64], candidate: &[f64]) -> Self {
        let ratio = mean(candidate) / mean(baseline);
        if ratio.is_nan() {
            return self;
        }
        let interval = self.interval.and_then(|Interval { low, high }| {
            let rise = Interval {
                low: low.min(ratio),
                high: f64::INFINITY,
            };
            let fall = Interval {
                low: 0.0,
                high: high.max(ratio),
            };
            [rise, fall]
                .into_iter()
                .find(|bounds| bounds.low > 1.0 || bounds.high < 1.0)
        });
        Self {
            ratio: (ratio.is_finite() || interval.is_some()).then_some(ratio),
            interval,
        }
    }

    /// Where a few rounds could have missed a second mode, a change that modes could explain is
    /// not claimed: its interval is stretched to 1.
    fn allowing_for_modes(self, may_miss_modes: bool) -> Self {
        let is_small = self
            .ratio
            .is_some_and(|ratio| ratio.max(ratio.recip()) < WIDEST_MODES);
        self.stretched_to_one_if(may_miss_modes && is_small)
    }

    /// Stretches the interval to 1, so that it claims no change.
    pub(crate) fn stretched_to_one_if(self, is_doubtful: bool) -> Self {
        let stretched = |Interval { low, high }| Interval {
            low: low.min(1.0),
            high: high.max(1.0),
        };
        if !is_doubtful {
            return self;
        }
        Self {
            interval: self.interval.map(stretched),
            ..self
        }
    }

    pub(crate) fn around(mean: Mean, alpha: f64) -> Self {
        let interval = mean.margin(alpha).and_then(|margin| {
            Some(Interval {
                low: from_log(mean.value - margin)?,
                high: from_log(mean.value + margin)?,
            })
        });
        Self {
            ratio: from_log(mean.value),
            interval,
        }
    }
}

fn log_mean(values: &[f64], precision: Precision) -> Mean {
    Mean::log_of(values, precision.log_variance(values))
}

fn log_ratio(baseline: &[f64], candidate: &[f64], precision: Precision) -> Mean {
    let floor = precision.log_variance(baseline) + precision.log_variance(candidate);
    Mean::log_ratio(baseline, candidate, floor)
}

/// What to add to each of these counts so that a zero has a logarithm: `step`, if there is a zero.
pub(crate) fn zero_offset(counts: &[f64], step: f64) -> f64 {
    if counts.contains(&0.0) { step } else { 0.0 }
}

fn from_log(log: f64) -> Option<f64> {
    Some(log.exp()).filter(|ratio| ratio.is_normal())
}
