//! Whole runs on seeded noise, stopping as the supervisor does.

use etalon_stats::{
    Estimate, Precision, RUN_RISK, Risk, Stopping, Threshold, Verdict, is_planned_look,
};
use fastrand::Rng;

const RUNS: usize = 1500;
const ROWS: usize = 4;
const ROUNDS_IN_BUDGET: usize = 40;

/// Gives the logarithm of one trial's error.
type Noise = fn(&mut Rng) -> f64;

fn normal(rng: &mut Rng) -> f64 {
    // Box and Muller's transform.
    0.05 * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn spiky(rng: &mut Rng) -> f64 {
    let skew = -0.05 * (1.0 - rng.f64()).ln();
    skew + if rng.f64() < 0.05 { 0.7 } else { 0.0 }
}

fn two_modes(rng: &mut Rng) -> f64 {
    normal(rng) / 3.0 + if rng.bool() { 0.15 } else { 0.0 }
}

fn sample_until_decided(rng: &mut Rng, noise: Noise, ratio: f64) -> (Estimate, Verdict) {
    let risk = Risk::per_row(1.0, ROWS, Stopping::Adaptive, 0);
    let mut pairs = Vec::new();
    let mut drift = 0.0;
    loop {
        drift += normal(rng);
        let mut trial = || 1e7 * (drift + noise(rng)).exp();
        pairs.push((trial(), ratio * trial()));
        let out_of_time = pairs.len() == ROUNDS_IN_BUDGET;
        if out_of_time || is_planned_look(pairs.len()) {
            let estimate = Estimate::paired(&pairs, Precision::Steps(1.0), risk);
            let verdict = Verdict::of(estimate, Threshold::default());
            if out_of_time || verdict != Verdict::Unsure {
                return (estimate, verdict);
            }
        }
    }
}

/// The share of runs in which any row is `wrong`.
fn wrong_runs(noise: Noise, ratio: f64, wrong: impl Fn(Estimate, Verdict) -> bool) -> f64 {
    let mut rng = Rng::with_seed(1);
    let mut run = || {
        (0..ROWS).any(|_| {
            let (estimate, verdict) = sample_until_decided(&mut rng, noise, ratio);
            wrong(estimate, verdict)
        })
    };
    (0..RUNS).filter(|_| run()).count() as f64 / RUNS as f64
}

#[test]
fn identical_engines_differ_in_at_most_one_run_in_a_hundred() {
    for noise in [normal, spiky, two_modes] {
        let share = wrong_runs(noise, 1.0, |_, v| {
            matches!(v, Verdict::Slower | Verdict::Faster)
        });
        assert!(share <= RUN_RISK, "{share}");
    }
}

#[test]
fn intervals_jointly_cover_a_planted_ratio_despite_early_stopping() {
    let share = wrong_runs(normal, 1.06, |estimate, _| {
        let interval = estimate.interval.unwrap();
        !(interval.low..=interval.high).contains(&1.06)
    });
    assert!(share <= RUN_RISK, "{share}");
}

#[test]
fn a_planted_slowdown_is_found() {
    let share = wrong_runs(normal, 1.1, |_, verdict| verdict != Verdict::Slower);
    assert!(share <= 0.01, "{share}");
}
