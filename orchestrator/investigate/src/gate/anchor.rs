//! Which of a series' earlier values is its baseline. It stays put, so small steps add up.

use etalon_stats::{Noise, Precision, Threshold, Verdict};
use serde::Serialize;

use super::declaration::Direction;
use super::history::Point;

/// An improvement has held when this many recorded commits in a row show it.
const HELD: usize = 3;
/// The noise is judged from this many of the latest points.
const RECENT: usize = 30;

/// Why a commit is the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Oldest,
    Declared,
    Improved,
    /// Nothing is recorded or declared, so the commit before the change is measured.
    Base,
}

/// A series, with the declarations that cover it.
pub(super) struct Track<'a> {
    pub(super) points: &'a [Point],
    pub(super) declared: Vec<(usize, Direction)>,
}

impl Track<'_> {
    /// What was declared after one place, up to and at another. A commit that was never measured
    /// leaves its declaration to the next that was.
    pub(super) fn between(&self, after: usize, until: usize) -> Vec<Direction> {
        let [from, to] = [after, until].map(|at| self.declared.partition_point(|own| own.0 <= at));
        self.declared[from..to].iter().map(|own| own.1).collect()
    }

    /// What was declared since the last point.
    pub(super) fn pending(&self) -> Vec<Direction> {
        let last = self.points.last();
        last.map_or_else(Vec::new, |last| self.between(last.at, usize::MAX))
    }

    pub(super) fn noise(&self, latest: &[f64], precision: Precision) -> Noise {
        let recent = &self.points[self.points.len().saturating_sub(RECENT)..];
        let repeats = recent.iter().map(|point| &point.values[..]).chain([latest]);
        let steps = (recent.windows(2))
            .filter(|pair| self.between(pair[0].at, pair[1].at).is_empty())
            .map(|pair| [&pair[0].values[..], &pair[1].values[..]]);
        Noise::of(&Vec::from_iter(repeats), &Vec::from_iter(steps), precision)
    }

    pub(super) fn anchor(&self, noise: Noise, tolerance: Threshold) -> Option<(&Point, Anchor)> {
        let (mut anchor, mut lower) = ((self.points.first()?, Anchor::Oldest), Vec::new());
        for (previous, point) in self.points.iter().zip(&self.points[1..]) {
            let verdict = Verdict::of(noise.compare(&anchor.0.values, &point.values), tolerance);
            let declared = self.between(previous.at, point.at);
            // Declaring a decrease does not make an increase the new normal.
            let is_excused = verdict != Verdict::Slower || declared.contains(&Direction::Increase);
            let is_declared = declared.iter().any(|&own| own != Direction::Removal);
            if is_declared && is_excused {
                anchor = (point, Anchor::Declared);
                lower.clear();
            } else if verdict == Verdict::Faster {
                lower.push(point);
            } else {
                lower.clear();
            }
            if lower.len() == HELD {
                lower.sort_by(|a, b| a.value().total_cmp(&b.value()));
                anchor = (lower[HELD / 2], Anchor::Improved);
                lower.clear();
            }
        }
        Some(anchor)
    }
}
