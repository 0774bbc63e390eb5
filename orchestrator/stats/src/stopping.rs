//! When sampling may stop, and how much more an open question needs.

use crate::estimate::WIDEST_MODES;
use crate::risk::is_planned_look;
use crate::student::critical_value;
use crate::{Estimate, Precision, Risk, Threshold, Verdict};

/// Past this many rounds, an estimate of how many are needed says nothing.
const MOST_ROUNDS: usize = 1_000_000;

impl Precision {
    /// Whether an estimate from this many rounds could be settled at all.
    pub fn allows_look(self, rounds: usize) -> bool {
        is_planned_look(rounds) || (matches!(self, Self::Within(_)) && rounds == 2)
    }
}

impl Estimate {
    /// Whether more rounds would be wasted: there is a verdict, and a change is sized to within half
    /// of itself. Counts that vary may be looked at only after a planned number of rounds.
    pub fn is_settled(self, threshold: Threshold, precision: Precision, rounds: usize) -> bool {
        let (Some(ratio), Some(interval)) = (self.ratio, self.interval) else {
            return false;
        };
        let margin = (interval.high / interval.low).ln() / 2.0;
        let is_exact =
            matches!(precision, Precision::Within(tolerance) if margin <= 2.0 * tolerance);
        is_exact
            || is_planned_look(rounds)
                && match Verdict::of(self, threshold) {
                    Verdict::Same => true,
                    Verdict::Unsure => false,
                    Verdict::Slower | Verdict::Faster => margin <= ratio.ln().abs() / 2.0,
                }
    }

    /// For an `unsure` estimate: whether it is too far from no change to be dismissed as noise.
    pub fn hints_at_change(self, threshold: Threshold) -> bool {
        self.ratio
            .zip(self.interval)
            .is_none_or(|(ratio, interval)| {
                let margin = (interval.high / interval.low).ln() / 2.0;
                !threshold.contains(ratio) && ratio.ln().abs() > margin / 5.0
            })
    }

    /// For an `unsure` estimate: about how many more rounds would give a verdict, if the noise and
    /// the estimate stay as they are.
    pub fn rounds_lacking(self, threshold: Threshold, risk: Risk, rounds: usize) -> Option<usize> {
        let change = self.ratio?.ln().abs();
        let interval = self.interval?;
        if Verdict::of(self, threshold) != Verdict::Unsure {
            return None;
        }
        let band = (threshold.percent() / 100.0).ln_1p();
        // An estimate near the band's edge is as likely to be noise around a smaller change.
        let wanted = if change > band {
            change
        } else {
            (band - change).max(band / 2.0)
        };
        // One end may have been stretched.
        let margin = (interval.high / self.ratio?)
            .min(self.ratio? / interval.low)
            .ln();
        let deviation = margin / width(rounds, risk.at(rounds))?;
        let is_doubted =
            |count| change > band && change < WIDEST_MODES.ln() && risk.may_miss_modes(count);
        let alpha = risk.resumed().at_ending();
        let counts =
            std::iter::successors(Some(rounds + 1), |count| Some(count + count.div_ceil(6)));
        let is_enough = |count: &usize| {
            !is_doubted(*count)
                && width(*count, alpha).is_some_and(|width| width * deviation < wanted)
        };
        counts
            .take_while(|&count| count <= MOST_ROUNDS)
            .find(is_enough)
            .map(|count| count - rounds)
    }
}

impl Risk {
    /// By how much one more round narrows an interval, as a logarithm. Early rounds narrow it
    /// most, since they also show how large the noise is.
    pub fn gain(self, rounds: usize) -> f64 {
        let [now, next] = [rounds, rounds + 1].map(|count| width(count, self.at_ending()));
        now.zip(next)
            .map_or(f64::INFINITY, |(now, next)| (now / next).ln())
    }
}

/// Half an interval's width, in standard deviations of one round.
fn width(rounds: usize, alpha: f64) -> Option<f64> {
    Some(critical_value(rounds as f64 - 1.0, alpha)? / (rounds as f64).sqrt())
}
