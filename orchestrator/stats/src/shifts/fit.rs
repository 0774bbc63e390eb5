//! A series as flat segments. Cut `n` lies between segments `n` and `n + 1`.

use std::ops::Range;

use super::series::{SHORTEST, Series, middle};

/// A point this many deviations from a level says no more against it than that.
const ERROR_CAP: f64 = 3.5;

pub(super) struct Fit<'a> {
    pub(super) series: &'a Series,
    /// Where each segment starts, and then where the last one ends.
    bounds: Vec<usize>,
    /// For each point, the median of its segment.
    pub(super) levels: Vec<f64>,
}

impl<'a> Fit<'a> {
    /// Fits the series with each of `cuts` moved to its best place between its neighbours.
    pub(super) fn near(series: &'a Series, cuts: &[usize]) -> Self {
        let mut fit = Self {
            series,
            bounds: [&[0], cuts, &[series.points.len()]].concat(),
            levels: series.points.clone(),
        };
        for segment in 0..=cuts.len() {
            fit.level(segment);
        }
        for (cut, &old) in cuts.iter().enumerate() {
            let best = fit.costs(cut).min_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((place, _)) = best.filter(|&(place, _)| place != old) {
                fit.bounds[cut + 1] = place;
                fit.level(cut);
                fit.level(cut + 1);
            }
        }
        fit
    }

    pub(super) fn cuts(&self) -> usize {
        self.bounds.len() - 2
    }

    pub(super) fn sides(&self, cut: usize) -> [Range<usize>; 2] {
        [cut, cut + 1].map(|segment| self.bounds[segment]..self.bounds[segment + 1])
    }

    /// The range of both sides together.
    pub(super) fn span(&self, cut: usize) -> Range<usize> {
        self.bounds[cut]..self.bounds[cut + 2]
    }

    pub(super) fn step(&self, cut: usize) -> f64 {
        self.levels[self.bounds[cut + 1]] - self.levels[self.bounds[cut]]
    }

    /// The first and last place where the cut would add no more than `slack` to the squared error.
    pub(super) fn places_within(&self, cut: usize, slack: f64) -> (usize, usize) {
        let current = self.bounds[cut + 1];
        let cost = self.costs(cut).find(|&(place, _)| place == current);
        let limit = cost.map_or(0.0, |(_, cost)| cost) + slack;
        let places = self.costs(cut).filter(|&(_, cost)| cost <= limit);
        places.fold((current, current), |(first, last), (place, _)| {
            (first.min(place), last.max(place))
        })
    }

    fn level(&mut self, segment: usize) {
        let range = self.bounds[segment]..self.bounds[segment + 1];
        let levels = &mut self.levels[range.clone()];
        levels.copy_from_slice(&self.series.points[range]);
        let level = middle(levels);
        levels.fill(level);
    }

    /// The cap grows with the step, so that a point just beyond one level still favours that one.
    fn error_cap(&self, cut: usize) -> f64 {
        (ERROR_CAP * self.series.deviation(self.span(cut))).max(0.75 * self.step(cut).abs())
    }

    /// Each place that the cut could take, with the squared error there, less a constant.
    ///
    /// Errors are capped as in Fearnhead and Rigaill (JASA 114, 2019), so a point far from both
    /// levels favours neither.
    fn costs(&self, cut: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(cut);
        let cap = self.error_cap(cut).powi(2);
        let [before, after] = self.sides(cut).map(|side| self.levels[side.start]);
        let first = span.start + SHORTEST;
        let mut cost = 0.0;
        let points = &self.series.points[first - 1..span.end - SHORTEST];
        points.iter().zip(first..).map(move |(point, place)| {
            let old = point - before;
            let new = point - after;
            cost += (old * old).min(cap) - (new * new).min(cap);
            (place, cost)
        })
    }
}
