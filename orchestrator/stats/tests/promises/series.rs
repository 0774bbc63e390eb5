//! Seeded series with known steps. The `shifts` benchmark shares this file.

use std::ops::Range;

use etalon_stats::{Shift, Threshold, find_shifts};
use fastrand::Rng;

/// Gives this many errors, in standard deviations.
pub(crate) type Noise<'a> = &'a dyn Fn(&mut Rng, usize) -> Vec<f64>;

pub(crate) const CORRELATIONS: [f64; 3] = [0.0, 0.15, 0.3];

/// Noise that is far from normal, and has no step.
pub(crate) const AWKWARD: [(&str, Noise); 8] = [
    ("skewed", &|rng, count| {
        each(count, |_| normal(rng).exp() / 2.0)
    }),
    ("heavy tails", &|rng, count| {
        each(count, |_| {
            (normal(rng) / (1.0 - rng.f64()).sqrt()).max(-90.0)
        })
    }),
    ("two even modes", &|rng, count| modes(rng, count, 0.5)),
    ("a mode of 30%", &|rng, count| modes(rng, count, 0.3)),
    ("a mode of 10%", &|rng, count| modes(rng, count, 0.1)),
    ("even flicker", &|rng, count| {
        each(count, |_| f64::from(rng.bool()))
    }),
    ("flicker of 15%", &|rng, count| {
        each(count, |_| f64::from(rng.f64() < 0.15))
    }),
    ("noise that quadruples", &|rng, count| {
        each(count, |place| {
            normal(rng) * if place < count * 2 / 3 { 1.0 } else { 4.0 }
        })
    }),
];

/// Noise whose level wanders, and has no step.
pub(crate) const WANDERING: [(&str, Noise); 6] = [
    ("autocorrelation 0.6", &|rng, count| {
        spiky(0.6, 0.0)(rng, count)
    }),
    ("autocorrelation 0.9", &|rng, count| {
        spiky(0.9, 0.0)(rng, count)
    }),
    ("a slow state", &|rng, count| wander(rng, count, 0.97, 0.25)),
    ("a walk of 0.05 sd", &|rng, count| {
        wander(rng, count, 1.0, 0.05)
    }),
    ("a walk of 0.2 sd", &|rng, count| {
        wander(rng, count, 1.0, 0.2)
    }),
    ("modes that last", &|rng, count| {
        let mut is_high = rng.bool();
        each(count, |_| {
            is_high ^= rng.f64() < 0.1;
            normal(rng) + 3.0 * f64::from(is_high)
        })
    }),
];

fn each(count: usize, error: impl FnMut(usize) -> f64) -> Vec<f64> {
    (0..count).map(error).collect()
}

fn normal(rng: &mut Rng) -> f64 {
    // Box and Muller's transform.
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn modes(rng: &mut Rng, count: usize, share: f64) -> Vec<f64> {
    each(count, |_| normal(rng) + 15.0 * f64::from(rng.f64() < share))
}

/// AR(1) noise whose marginal deviation is 1. One point in fifty also has a spike of 4 to 10, which
/// is downwards with the chance `down`.
pub(crate) fn spiky(correlation: f64, down: f64) -> impl Fn(&mut Rng, usize) -> Vec<f64> {
    move |rng, count| {
        let mut error = normal(rng);
        each(count, |_| {
            error = correlation * error + (1.0 - correlation * correlation).sqrt() * normal(rng);
            if rng.f64() >= 0.02 {
                error
            } else if rng.f64() < down {
                error - 4.0 - 6.0 * rng.f64()
            } else {
                error + 4.0 + 6.0 * rng.f64()
            }
        })
    }
}

/// Spiky white noise around a level that keeps `memory` of itself, and moves by `pace` at each point.
fn wander(rng: &mut Rng, count: usize, memory: f64, pace: f64) -> Vec<f64> {
    let errors = spiky(0.0, 0.0)(rng, count);
    let mut level = 0.0;
    each(count, |place| {
        level = memory * level + pace * normal(rng);
        level + errors[place]
    })
}

/// Lognormal noise of 1% on a level that gains 0.04% with each point.
pub(crate) fn creep(rng: &mut Rng, count: usize) -> Vec<f64> {
    each(count, |place| {
        (100.0 + 0.04 * place as f64) * (0.01 * normal(rng)).exp() - 100.0
    })
}

/// Spiky noise on a level that climbs evenly by `rise` over the points `during`, and is otherwise flat.
pub(crate) fn ramp(during: Range<usize>, rise: f64) -> impl Fn(&mut Rng, usize) -> Vec<f64> {
    move |rng, count| {
        let errors = spiky(0.15, 0.0)(rng, count);
        each(count, |place| {
            let climbed = place.clamp(during.start, during.end) - during.start;
            errors[place] + rise * climbed as f64 / during.len() as f64
        })
    }
}

/// An exact count that most commits change a little, more often upwards.
pub(crate) fn creeping(rng: &mut Rng, count: usize) -> Vec<f64> {
    let mut size = 1e6;
    each(count, |_| {
        size += f64::from(rng.i32(-100..200) * rng.i32(0..3));
        size
    })
}

/// Around 100, with each `(index, size)` of `steps` added from that index on.
pub(crate) fn series(mut errors: Vec<f64>, steps: &[(usize, f64)]) -> Vec<f64> {
    for &(index, size) in [(0, 100.0)].iter().chain(steps) {
        errors[index..].iter_mut().for_each(|value| *value += size);
    }
    errors
}

/// Searches with no threshold, which could hide a false alarm.
pub(crate) fn all_shifts(values: &[f64]) -> Vec<Shift> {
    find_shifts(values, Threshold::try_from(0.0).unwrap())
}

/// The share of series without a step in which one is found.
pub(crate) fn false_alarms(rng: &mut Rng, runs: usize, count: usize, noise: Noise) -> f64 {
    let is_flagged = |_: &usize| !all_shifts(&series(noise(rng, count), &[])).is_empty();
    (0..runs).filter(is_flagged).count() as f64 / runs as f64
}

/// Where a series' steps are, and their sizes.
pub(crate) type Steps<'a> = &'a dyn Fn(&mut Rng) -> Vec<(usize, f64)>;

fn either_way(rng: &mut Rng, size: f64) -> f64 {
    if rng.bool() { size } else { -size }
}

/// This and the next two place steps in a series of 200 points.
pub(crate) fn anywhere(rng: &mut Rng) -> Vec<(usize, f64)> {
    vec![(rng.usize(10..=190), either_way(rng, 3.0))]
}

pub(crate) fn ten_from_an_end(rng: &mut Rng) -> Vec<(usize, f64)> {
    vec![(if rng.bool() { 10 } else { 190 }, either_way(rng, 3.0))]
}

pub(crate) fn reverted(rng: &mut Rng) -> Vec<(usize, f64)> {
    let index = rng.usize(10..=180);
    let size = either_way(rng, 6.0);
    vec![(index, size), (index + rng.usize(5..=10), -size)]
}

/// One step of this size, in the middle half of a series of `count` points.
pub(crate) fn midway(count: usize, size: f64) -> impl Fn(&mut Rng) -> Vec<(usize, f64)> {
    move |rng| vec![(rng.usize(count / 4..count * 3 / 4), size)]
}

/// Twenty in 2,000 points.
pub(crate) fn many(rng: &mut Rng) -> Vec<(usize, f64)> {
    let step = |slot: usize| (slot * 100 + rng.usize(10..=90), either_way(rng, 3.0));
    (0..20).map(step).collect()
}

/// Each is a share of the true steps.
#[derive(Debug, Default)]
pub(crate) struct Score {
    /// Found as a step to within two commits, and the right way up.
    pub(crate) found: f64,
    /// Inside the range of a drift, and of no step.
    pub(crate) as_drift: f64,
    /// Inside a shift's range.
    pub(crate) covered: f64,
    /// Shifts beyond the true number.
    pub(crate) extra: f64,
}

pub(crate) fn score(rng: &mut Rng, runs: usize, count: usize, noise: Noise, steps: Steps) -> Score {
    let mut score = Score::default();
    for _ in 0..runs {
        let steps = steps(rng);
        let shifts = all_shifts(&series(noise(rng, count), &steps));
        let share = ((runs * steps.len()) as f64).recip();
        for &(index, size) in &steps {
            let alike = || shifts.iter().filter(|s| (s.after - s.before) * size > 0.0);
            let is_found = alike().any(|s| !s.is_drift && s.index.abs_diff(index) <= 2);
            let covering = || alike().filter(|s| (s.earliest..=s.latest).contains(&index));
            let is_covered = covering().next().is_some();
            score.found += share * f64::from(is_found);
            score.covered += share * f64::from(is_covered);
            score.as_drift += share * f64::from(is_covered && covering().all(|s| s.is_drift));
        }
        score.extra += share * shifts.len().saturating_sub(steps.len()) as f64;
    }
    score
}

/// How many shifts each of `runs` series has, when it climbs evenly by `rise` in all.
pub(crate) fn in_drift(rng: &mut Rng, runs: usize, count: usize, rise: f64) -> Vec<usize> {
    let shifts = |_| {
        let errors = spiky(0.15, 0.0)(rng, count);
        let values = each(count, |at| errors[at] + rise * at as f64 / count as f64);
        all_shifts(&series(values, &[])).len()
    };
    (0..runs).map(shifts).collect()
}

/// What is reported of series that have no step.
#[derive(Debug, Default)]
pub(crate) struct Reports {
    /// The share of series with a step, and with a drift.
    pub(crate) with_step: f64,
    pub(crate) with_drift: f64,
    /// The mean number of both in a series.
    pub(crate) shifts: f64,
}

pub(crate) fn reports(rng: &mut Rng, runs: usize, count: usize, noise: Noise) -> Reports {
    let mut reports = Reports::default();
    let share = (runs as f64).recip();
    for _ in 0..runs {
        let shifts = all_shifts(&series(noise(rng, count), &[]));
        reports.with_step += share * f64::from(shifts.iter().any(|s| !s.is_drift));
        reports.with_drift += share * f64::from(shifts.iter().any(|s| s.is_drift));
        reports.shifts += share * shifts.len() as f64;
    }
    reports
}
