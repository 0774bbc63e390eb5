//! Whether a commit measures like the one before a change, or like the one after it.

use serde::Serialize;

use crate::Precision;
use crate::student::Mean;

/// The odds at which to stop. A wrong turn shows when the culprit is confirmed, and costs builds.
const ODDS: f64 = 300.0;
/// For stopping where the commit measures like neither.
const RISK: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Before,
    /// At least a quarter of the change lies on either side.
    Between,
    After,
}

impl Side {
    /// The likelier side, and whether that is certain enough to stop. Each round has the counts
    /// before, at and after the commit, and `ratio` is the size of the whole change.
    ///
    /// It is Wald's sequential test with the noise integrated out under Jeffreys's prior, so it may
    /// be asked after every round.
    pub fn of(rounds: &[[f64; 3]], ratio: f64, precision: Precision) -> (Self, bool) {
        let half = ratio.ln().abs() / 2.0;
        let offset = |counts: &[f64; 3]| {
            let [before, own, after] = counts.map(|count| count.max(0.5).ln());
            (own - before.midpoint(after)) * ratio.ln().signum()
        };
        let mean = Mean::trimmed(&Vec::from_iter(rounds.iter().map(offset)), 0.0);
        let misfit = |place: f64| mean.freedom * mean.variance + (mean.value - place).powi(2);
        let log_odds = (mean.freedom + 1.0) / 2.0 * (misfit(-half) / misfit(half)).ln();
        let margin = mean.margin(RISK).unwrap_or(f64::INFINITY);
        let least = match precision {
            Precision::Within(_) => 2,
            _ => 4,
        };
        let side = match mean.value {
            value if value.abs().max(margin) < half / 2.0 => Self::Between,
            ..=0.0 => Self::Before,
            _ => Self::After,
        };
        // The odds grow slowly for a commit that measures like neither, however small the noise.
        let is_placed = margin < mean.value.abs().max(half / 2.0);
        let is_certain = is_placed || log_odds.abs() >= ODDS.ln();
        (side, is_certain && rounds.len() >= least)
    }
}
