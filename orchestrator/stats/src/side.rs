//! Whether a commit measures like the one before a change, or like the one after it.

use serde::Serialize;

use crate::Precision;
use crate::student::Mean;

/// The odds at which to stop. A wrong turn shows when the culprit is confirmed, and costs builds.
const ODDS: f64 = 300.0;
/// The error rate for stopping when the commit measures like neither end.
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
        let counts: Vec<_> = rounds
            .iter()
            .map(|round| round.map(|count| count.max(0.5)))
            .collect();
        let [before, middle, after] = [0, 1, 2]
            .map(|side| counts.iter().map(|round| round[side]).sum::<f64>() / counts.len() as f64);
        // The commit's mean cost against the midpoint of the ends', with the delta method's variance.
        let residuals: Vec<_> = counts
            .iter()
            .map(|round| round[1] / middle - (round[0] / before).midpoint(round[2] / after))
            .collect();
        let direction = ratio.ln().signum();
        let mean = Mean {
            value: (middle.ln() - before.ln().midpoint(after.ln())) * direction,
            ..Mean::of(&residuals, 0.0)
        };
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
        // A cost that only some processes pay may not have shown at all so far.
        let ends_differ = (after / before).ln() * direction > half / 2.0;
        (side, is_certain && ends_differ && rounds.len() >= least)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_that_is_slow_in_only_some_processes_has_the_change() {
        let round = |index: usize| {
            let cost = |offset| if index % 7 == offset { 300.0 } else { 100.0 };
            [100.0 + (index % 2) as f64, cost(5), cost(6)]
        };
        let rounds: Vec<_> = (0..400).map(round).collect();
        let first_certain = (2..rounds.len())
            .map(|count| Side::of(&rounds[..count], 9.0 / 7.0, Precision::Steps(0.0)))
            .find(|&(_, is_certain)| is_certain);
        assert_eq!(first_certain, Some((Side::After, true)));
    }
}
