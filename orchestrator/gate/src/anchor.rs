//! Which of a series' earlier values is its baseline. It stays put, so small steps add up.

use etalon_stats::{Noise, Precision, Threshold, Verdict};
use serde::Serialize;

use crate::declaration::Direction;
use crate::history::Point;

/// An improvement is confirmed when this many recorded commits in a row show it.
const CONFIRMING_COMMITS: usize = 3;
/// The noise is judged from this many of the latest points.
const RECENT: usize = 30;

/// Why a commit is the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Anchor {
    Oldest,
    Declared,
    Improved,
    /// Nothing is recorded or declared, so the commit before the change is measured.
    Base,
}

/// A series, with the declarations that cover it.
pub(crate) struct Track<'a> {
    pub(crate) points: &'a [Point],
    pub(crate) declared: Vec<(usize, Direction)>,
}

impl Track<'_> {
    /// What was declared after one place, up to and at another. A commit that was never measured
    /// leaves its declaration to the next that was.
    pub(crate) fn between(&self, after: usize, until: usize) -> Vec<Direction> {
        let end_of = |place| self.declared.partition_point(|&(at, _)| at <= place);
        let declared = &self.declared[end_of(after)..end_of(until)];
        declared.iter().map(|&(_, direction)| direction).collect()
    }

    /// What was declared since the last point.
    pub(crate) fn pending(&self) -> Vec<Direction> {
        let last = self.points.last();
        last.map_or_else(Vec::new, |last| self.between(last.at, usize::MAX))
    }

    pub(crate) fn noise(&self, latest: &[f64], precision: Precision) -> Noise {
        let recent = &self.points[self.points.len().saturating_sub(RECENT)..];
        let repeats = recent.iter().map(|point| &point.values[..]).chain([latest]);
        let steps: Vec<_> = (recent.windows(2))
            .filter(|pair| self.between(pair[0].at, pair[1].at).is_empty())
            .map(|pair| [&pair[0].values[..], &pair[1].values[..]])
            .collect();
        let repeats: Vec<_> = repeats.collect();
        Noise::of(&repeats, &steps, precision)
    }

    pub(crate) fn anchor(&self, noise: Noise, tolerance: Threshold) -> Option<(&Point, Anchor)> {
        let mut anchor = (self.points.first()?, Anchor::Oldest);
        let mut lower = Vec::new();
        for (previous, point) in self.points.iter().zip(&self.points[1..]) {
            let verdict = Verdict::of(noise.compare(&anchor.0.values, &point.values), tolerance);
            let declared = self.between(previous.at, point.at);
            // Declaring a decrease does not make an increase the new normal.
            let is_excused = verdict != Verdict::Slower || declared.contains(&Direction::Increase);
            let is_declared = declared
                .iter()
                .any(|&direction| direction != Direction::Removal);
            if is_declared && is_excused {
                anchor = (point, Anchor::Declared);
                lower.clear();
            } else if verdict == Verdict::Faster {
                lower.push(point);
            } else {
                lower.clear();
            }
            if lower.len() == CONFIRMING_COMMITS {
                lower.sort_by(|a, b| a.value().total_cmp(&b.value()));
                anchor = (lower[CONFIRMING_COMMITS / 2], Anchor::Improved);
                lower.clear();
            }
        }
        Some(anchor)
    }
}
