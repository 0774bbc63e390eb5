//! Where steps might be: binary segmentation of the series without its spikes.
//!
//! A step and its revert cancel over a long range, so a range without a cut is searched again in
//! overlapping windows of halving width, like the seeded intervals of Kovács, Bühlmann, Li and Munk
//! (Biometrika 110, 2023).

use std::ops::Range;

use super::series::{SHORTEST, Series};

/// A spike is this many deviations from the median of five.
const SPIKE: f64 = 3.0;
/// The share of a series' range below which a difference may be the sums' rounding.
const ROUNDING: f64 = 1e-10;

/// Gives cuts in order, with [`SHORTEST`] points or more between and around. Each has the `needed`
/// strength if the points are independent and normal, which is the lenient view.
pub(super) fn cuts(series: &Series, needed: f64) -> Vec<usize> {
    let sums = Sums::of(series);
    let mut cuts = Vec::new();
    let mut open = vec![(0, series.points.len())];
    while let Some((start, end)) = open.pop() {
        if let Some(cut) = sums.search(start..end, needed) {
            cuts.push(cut);
            open.extend([(start, cut), (cut, end)]);
        }
    }
    cuts.sort_unstable();
    cuts
}

/// Totals of everything before each point.
struct Sums {
    points: Vec<f64>,
    variances: Vec<f64>,
    /// The least variance of a point.
    floor: f64,
}

impl Sums {
    fn of(series: &Series) -> Self {
        let calm = without_spikes(series);
        let offsets = calm.iter().map(|point| point - calm[0]);
        let floor = ROUNDING * offsets.clone().map(f64::abs).fold(0.0, f64::max);
        let deviations = series.deviations.iter();
        Self {
            points: totals(offsets),
            variances: totals(deviations.map(|deviation| deviation * deviation)),
            floor: floor * floor,
        }
    }

    /// The best cut in the widest windows that have one.
    fn search(&self, range: Range<usize>, needed: f64) -> Option<usize> {
        let widths = std::iter::successors(Some(range.len()), |width| Some(width / 2));
        let mut widths = widths.take_while(|&width| width >= 2 * SHORTEST);
        widths.find_map(|width| {
            let last = range.end - width;
            let starts = (range.start..last).step_by(width / 2).chain([last]);
            let found = starts.filter_map(|start| self.split(start, start + width, needed));
            Some(found.max_by(|a, b| a.1.total_cmp(&b.1))?.0)
        })
    }

    /// The cut that removes most squared error, and how much, if that is enough.
    fn split(&self, start: usize, end: usize, needed: f64) -> Option<(usize, f64)> {
        let sums = &self.points[start..=end];
        let count = (end - start) as f64;
        let mean = (sums[end - start] - sums[0]) / count;
        let variance = (self.variances[end] - self.variances[start]) / count;
        let mut most = 2.0 * needed * variance.max(self.floor) / count;
        let mut best = None;
        let mut cut = SHORTEST;
        let mut left = SHORTEST as f64;
        while cut + SHORTEST <= end - start {
            let excess = sums[cut] - sums[0] - left * mean;
            let weight = left * (count - left);
            if excess * excess > most * weight {
                best = Some(start + cut);
                most = excess * excess / weight;
            }
            cut += 1;
            left += 1.0;
        }
        Some((best?, most))
    }
}

fn totals(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let add = |term| {
        total += term;
        total
    };
    std::iter::once(0.0).chain(terms).map(add).collect()
}

/// Hampel's filter. A median of five removes runs of one or two and keeps the edges of longer ones.
pub(super) fn without_spikes(series: &Series) -> Vec<f64> {
    let points = &series.points;
    let calm = |place: usize| {
        let five = &points[place.saturating_sub(2).min(points.len() - 5)..];
        // The least and the greatest of any four cannot be the median.
        let low = five[0].min(five[1]).max(five[2].min(five[3]));
        let high = five[0].max(five[1]).min(five[2].max(five[3]));
        let median = five[4].max(low.min(high)).min(low.max(high));
        if (points[place] - median).abs() > SPIKE * series.deviations[place] {
            median
        } else {
            points[place]
        }
    };
    (0..points.len()).map(calm).collect()
}
