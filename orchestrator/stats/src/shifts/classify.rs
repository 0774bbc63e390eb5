//! Whether each cut is a step, a stair of a drift, or only noise that wanders.
//!
//! Cuts follow a wandering level so closely that their residuals look steady. So each cut is tested
//! again, against the noise that would best explain the series without it.

use std::ops::Range;

use super::cut::Cut;
use super::fit::Fit;
use super::series::{BLOCK, Series};
use super::wander::Window;
use super::{evidence, propose, survivors};

/// The log likelihood that a step must gain over a slope and wandering noise. It need not grow with
/// the series, since a longer one also shows its wandering better. It was chosen in simulation.
const STEP: f64 = 9.0;
/// Cuts go where noise looks most like a step, so each stair of a drift may gain this over a ramp.
const STAIR: f64 = 3.5;
/// The like gain of the first stair, which is less since a ramp has ends to choose too.
const FIRST_STAIR: f64 = 1.0;
/// The fewest points from which wandering is judged, if the series has them.
const NEIGHBOURHOOD: usize = 400;
/// Guesses at the deviation of like noise differ by less than this factor.
const ALIKE: f64 = 2.0;
/// Bounds the ratio of two deviations, since one may be 0.
const MOST_UNLIKE: f64 = 1e3;

/// A step, which is one cut, or the stairs of a drift.
pub(super) struct Change<'a> {
    pub(super) cuts: &'a [Cut],
    pub(super) is_drift: bool,
}

/// The changes that `cuts` make, in order. Cuts that wandering noise explains are in none.
pub(super) fn changes<'a>(fit: &Fit, cuts: &'a [Cut]) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    if cuts.is_empty() {
        return changes;
    }
    let mut steps = Steps::new(fit, cuts);
    steps.prune();
    let is_step = |cut: &Cut| steps.places.binary_search(&cut.place()).is_ok();
    let may_join =
        |one: &Cut, next: &Cut| one.rises == next.rises && !is_step(one) && !is_step(next);
    for run in cuts.chunk_by(may_join) {
        let kind = if is_step(&run[0]) {
            Kind::Steps
        } else {
            steps.kind_of(run, &fit.levels)
        };
        match kind {
            Kind::Steps => changes.extend(run.chunks(1).map(|cuts| Change {
                cuts,
                is_drift: false,
            })),
            Kind::Drift => changes.push(Change {
                cuts: run,
                is_drift: true,
            }),
            Kind::Noise => {}
        }
    }
    changes
}

enum Kind {
    Steps,
    Drift,
    Noise,
}

/// The cuts that still count as steps.
struct Steps<'a> {
    series: &'a Series,
    /// The series without its spikes.
    points: Vec<f64>,
    places: Vec<usize>,
}

impl<'a> Steps<'a> {
    fn new(fit: &Fit<'a>, cuts: &[Cut]) -> Self {
        let series = fit.series;
        let mut points = propose::without_spikes(series);
        // Beside both a spike and a step, the filter may move a sound point to the other level.
        for ((calm, point), level) in points.iter_mut().zip(&series.points).zip(&fit.levels) {
            if (point - level).abs() < (*calm - level).abs() {
                *calm = *point;
            }
        }
        Self {
            series,
            points,
            places: cuts.iter().map(Cut::place).collect(),
        }
    }

    /// Withdraws steps until the rest are strong enough. Each that goes shows more of the wandering.
    fn prune(&mut self) {
        loop {
            let count = self.places.len();
            let strengths: Vec<_> = (0..count).map(|step| self.strength(step)).collect();
            let kept = survivors(&strengths, STEP);
            self.places = kept.map(|step| self.places[step]).collect();
            if self.places.len() == count {
                return;
            }
        }
    }

    /// The log likelihood that a step gains. It is never NaN.
    fn strength(&self, step: usize) -> f64 {
        let place = self.places[step];
        let start = step.checked_sub(1).map_or(0, |last| self.places[last]);
        let end = self.places.get(step + 1).copied();
        let end = end.unwrap_or(self.points.len());
        let deviation = self
            .series
            .deviation(self.series.widen(&(place..place), BLOCK));
        let window = self.window(start..end, deviation);
        let after = place..end;
        let strength = window.gains(|at| f64::from(after.contains(&at))).over_slope;
        // Squares overflow for extreme values, which is no reason to doubt a step.
        if strength.is_nan() {
            f64::INFINITY
        } else {
            strength
        }
    }

    /// Judges neighbouring cuts that go the same way, and of which none is a step by itself.
    fn kind_of(&self, run: &[Cut], levels: &[f64]) -> Kind {
        let first = &run[0];
        let last = &run[run.len() - 1];
        let span = first.sides[0].start..last.sides[1].end;
        let window = self.window(span.clone(), self.series.deviation(span.clone()));
        let ramp_over = |during: Range<usize>| {
            let shape = |at: usize| (at.clamp(during.start, during.end) - during.start) as f64;
            // A drift may go on beyond a step at either end of the run.
            let gains = window.gains(shape);
            gains.over_noise.max(gains.of_slope)
        };
        let later_stairs = run.len() - 1;
        let mut ramp = ramp_over(span.clone());
        // A drift between flat stretches reaches about half a stair beyond its outer cuts.
        if let Some(half) = (last.place() - first.place()).checked_div(2 * later_stairs) {
            let start = first.place().saturating_sub(half).max(span.start);
            ramp = ramp.max(ramp_over(start..(last.place() + half).min(span.end)));
        }
        if ramp < evidence::needed(self.points.len()) {
            return Kind::Noise;
        }
        let stairs = |at: usize| levels[at.clamp(span.start, span.end - 1)] - levels[span.start];
        let lead = window.gains(stairs).over_noise - ramp;
        if lead < FIRST_STAIR + STAIR * later_stairs as f64 {
            Kind::Drift
        } else {
            Kind::Steps
        }
    }

    /// `span` in one piece, and its neighbourhood in pieces between the steps. Points that are much
    /// noisier than `deviation` weigh less, or they would hide a step in a quiet stretch.
    fn window(&self, span: Range<usize>, deviation: f64) -> Window<'_> {
        let around = self.series.widen(&span, NEIGHBOURHOOD);
        let first = self.places.partition_point(|&place| place <= around.start);
        let end = self.places.partition_point(|&place| place < around.end);
        let places = self.places[first..end].iter().copied();
        let mut bounds = vec![around.start];
        bounds.extend(places.filter(|&place| place <= span.start || place >= span.end));
        bounds.push(around.end);
        let variance = |&guess: &f64| {
            if guess > ALIKE * deviation {
                (guess / (ALIKE * deviation)).min(MOST_UNLIKE).powi(2)
            } else {
                1.0
            }
        };
        Window {
            points: &self.points,
            pieces: bounds.windows(2).map(|pair| pair[0]..pair[1]).collect(),
            variances: self.series.deviations[around]
                .iter()
                .map(variance)
                .collect(),
        }
    }
}
