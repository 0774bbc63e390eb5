use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Estimate, Interval};

/// The smallest change that matters, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Threshold(f64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a percentage, such as 2")]
enum Written {
    Number(f64),
    Text(String),
}

impl Threshold {
    pub fn percent(self) -> f64 {
        self.0
    }

    /// The threshold that is this share of a change, on a logarithmic scale.
    pub fn part_of(ratio: f64, share: f64) -> Self {
        Self((100.0 * (ratio.ln().abs() * share).exp_m1()).max(0.0))
    }

    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    /// Whether a change of this ratio is too small to matter.
    pub fn contains(self, ratio: f64) -> bool {
        let top = 1.0 + self.0 / 100.0;
        (1.0 / top..=top).contains(&ratio)
    }

    /// Whether a change of the ratio `later` takes back one of the ratio `first`.
    pub fn cancels(self, first: f64, later: f64) -> bool {
        let left = first * later;
        (first > 1.0) != (later > 1.0)
            && (self.contains(left) || Self::part_of(first, 1.0 / 3.0).contains(left))
    }

    /// Whether an estimate of this ratio would be a slowdown, if it were sure.
    pub fn leans_slower(self, ratio: f64) -> bool {
        ratio > 1.0 && !self.contains(ratio)
    }
}

impl Default for Threshold {
    fn default() -> Self {
        Self(2.0)
    }
}

impl FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim_end_matches('%').trim_end().parse();
        number.unwrap_or(f64::NAN).try_into()
    }
}

impl TryFrom<Written> for Threshold {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Number(percent) => percent.try_into(),
            Written::Text(text) => text.parse(),
        }
    }
}

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(percent: f64) -> Result<Self, Self::Error> {
        if !percent.is_finite() || percent < 0.0 {
            return Err("a threshold is a percentage of zero or more, such as 2");
        }
        Ok(Self(percent))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The interval lies within the threshold.
    Same,
    /// The interval lies above 1, and the estimate beyond the threshold.
    Slower,
    /// The interval lies below 1, and the estimate beyond the threshold.
    Faster,
    /// None of those, or there is no interval.
    Unsure,
}

impl Verdict {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }

    pub fn of(estimate: Estimate, threshold: Threshold) -> Self {
        let (Some(ratio), Some(interval)) = (estimate.ratio, estimate.interval) else {
            return Self::Unsure;
        };
        if threshold.contains(interval.low) && threshold.contains(interval.high) {
            Self::Same
        } else if threshold.contains(ratio) {
            Self::Unsure
        } else if interval.low > 1.0 {
            Self::Slower
        } else if interval.high < 1.0 {
            Self::Faster
        } else {
            Self::Unsure
        }
    }
}

/// An estimate of candidate over baseline with its verdict, as documents give them.
///
/// They hold no infinity, so a rise from zero has a `low` but no `ratio` or `high`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Judgement {
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
}

impl Judgement {
    pub fn of(estimate: Estimate, threshold: Threshold) -> Self {
        Self {
            ratio: estimate.ratio.filter(|ratio| ratio.is_finite()),
            low: estimate.interval.map(|interval| interval.low),
            high: (estimate.interval.map(|interval| interval.high)).filter(|high| high.is_finite()),
            verdict: Verdict::of(estimate, threshold),
        }
    }

    /// Swaps the verdict for an event of which more is better, so that `Slower` still means worse.
    pub fn where_higher_is_better(self) -> Self {
        let verdict = match self.verdict {
            Verdict::Slower => Verdict::Faster,
            Verdict::Faster => Verdict::Slower,
            other => other,
        };
        Self { verdict, ..self }
    }

    pub fn estimate(self) -> Estimate {
        let high = self.high.unwrap_or(f64::INFINITY);
        let interval = self.low.map(|low| Interval { low, high });
        Estimate {
            ratio: self.ratio.or(interval.map(|_| f64::INFINITY)),
            interval,
        }
    }

    /// Whether the verdict is `Same` though the interval shows a change, which is too small to matter.
    pub fn is_tolerated(self) -> bool {
        let is_change =
            self.low.is_some_and(|low| low > 1.0) || self.high.is_some_and(|high| high < 1.0);
        self.verdict == Verdict::Same && is_change
    }
}
