//! Whole runs on seeded noise, stopping as the supervisor does.

use etalon_stats::{Estimate, Precision, RUN_RISK, Risk, Stopping, Threshold, Verdict, median};
use fastrand::Rng;

const RUNS: usize = 1500;
const ROWS: usize = 6;
const COUNTED: Precision = Precision::Steps(1.0);

/// Gives the logarithm of one process's error.
type Noise = fn(&mut Rng) -> f64;

const NOISES: [(&str, Noise); 4] = [
    ("normal", normal),
    ("skewed", skewed),
    ("spiky", spiky),
    ("two modes", two_modes),
];

pub(crate) fn normal(rng: &mut Rng) -> f64 {
    // Box and Muller's transform.
    0.05 * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn skewed(rng: &mut Rng) -> f64 {
    -0.05 * (1.0 - rng.f64()).ln()
}

pub(crate) fn spiky(rng: &mut Rng) -> f64 {
    skewed(rng) + if rng.f64() < 0.05 { 0.7 } else { 0.0 }
}

pub(crate) fn two_modes(rng: &mut Rng) -> f64 {
    normal(rng) / 3.0 + if rng.bool() { 0.15 } else { 0.0 }
}

fn risk(resumptions: u32) -> Risk {
    Risk::per_row(1.0, ROWS, Stopping::Adaptive, resumptions)
}

/// A round on a host whose speed wanders and trends. The engines go in a random order, and a
/// process's iterations share its error.
fn round(rng: &mut Rng, host: &mut f64, noise: Noise, ratio: f64) -> (f64, f64) {
    *host += normal(rng);
    let is_swapped = rng.bool();
    let [first, second] = [(); 2].map(|()| {
        *host += 0.01;
        let process = *host + noise(rng);
        1e7 * median([(); 3].map(|()| process + normal(rng) / 5.0))
            .unwrap()
            .exp()
    });
    if is_swapped {
        (second, ratio * first)
    } else {
        (first, ratio * second)
    }
}

fn sample_until_settled(rng: &mut Rng, noise: Noise, ratio: f64, budget: usize) -> Estimate {
    Estimate::paired(
        &rounds_until_settled(rng, noise, ratio, budget),
        COUNTED,
        risk(0),
    )
}

fn rounds_until_settled(rng: &mut Rng, noise: Noise, ratio: f64, budget: usize) -> Vec<(f64, f64)> {
    let mut pairs = Vec::new();
    let mut host = 0.0;
    loop {
        pairs.push(round(rng, &mut host, noise, ratio));
        if pairs.len() == budget || COUNTED.allows_look(pairs.len()) {
            let estimate = Estimate::paired(&pairs, COUNTED, risk(0));
            if pairs.len() == budget
                || estimate.is_settled(Threshold::default(), COUNTED, pairs.len())
            {
                return pairs;
            }
        }
    }
}

/// The share of runs in which any row is `wrong`. Rows have budgets from 3 rounds to 48.
fn wrong_runs(noise: Noise, ratio: f64, wrong: impl Fn(Estimate) -> bool) -> f64 {
    let mut rng = Rng::with_seed(1);
    let mut run = || {
        [3, 5, 9, 16, 30, 48]
            .into_iter()
            .any(|budget| wrong(sample_until_settled(&mut rng, noise, ratio, budget)))
    };
    (0..RUNS).filter(|_| run()).count() as f64 / RUNS as f64
}

fn verdict(estimate: Estimate) -> Verdict {
    Verdict::of(estimate, Threshold::default())
}

#[test]
fn identical_engines_differ_in_at_most_one_run_in_a_hundred() {
    for (name, noise) in NOISES {
        let share = wrong_runs(noise, 1.0, |estimate| {
            matches!(verdict(estimate), Verdict::Slower | Verdict::Faster)
        });
        assert!(share <= RUN_RISK, "{name}: {share}");
    }
}

#[test]
fn tight_modes_give_no_false_verdict_however_early_the_clock_stops() {
    let mut rng = Rng::with_seed(4);
    for rounds in 2..=9 {
        let mut row = || {
            let mut trial =
                || 1e7 * (normal(&mut rng) / 25.0 + if rng.bool() { 0.15 } else { 0.0 }).exp();
            let pairs: Vec<_> = (0..rounds).map(|_| (trial(), trial())).collect();
            matches!(
                verdict(Estimate::paired(&pairs, COUNTED, risk(0))),
                Verdict::Slower | Verdict::Faster
            )
        };
        let wrong = (0..RUNS).filter(|_| (0..ROWS).any(|_| row())).count();
        assert!(
            wrong as f64 <= RUN_RISK * RUNS as f64,
            "{rounds} rounds: {wrong}"
        );
    }
}

#[test]
fn intervals_jointly_cover_a_planted_ratio_despite_early_stopping() {
    for (name, noise) in NOISES {
        let share = wrong_runs(noise, 1.1, |estimate| {
            let interval = estimate.interval.unwrap();
            !(interval.low..=interval.high).contains(&1.1)
        });
        assert!(share <= RUN_RISK, "{name}: {share}");
    }
}

#[test]
fn a_geomean_covers_its_ratio_within_its_share_of_the_risk_however_unlike_the_rows() {
    const SHARE: f64 = 0.2;
    const SUITES: usize = 4000;
    let quiet: Noise = |rng| normal(rng) / 10.0;
    let tight_modes: Noise = |rng| normal(rng) / 25.0 + if rng.bool() { 0.15 } else { 0.0 };
    let risk = Risk::per_row(SHARE, 1, Stopping::Adaptive, 0);
    let mut rng = Rng::with_seed(5);
    for (name, noise) in NOISES.into_iter().chain([("tight modes", tight_modes)]) {
        for (noises, budgets) in [
            ([noise; ROWS], [3, 5, 9, 16, 16, 30]),
            (
                [noise, quiet, quiet, quiet, quiet, quiet],
                [4, 5, 5, 7, 7, 16],
            ),
        ] {
            let mut is_wrong = || {
                let row = |(noise, budget)| rounds_until_settled(&mut rng, noise, 1.0, budget);
                let rows: Vec<_> = noises.into_iter().zip(budgets).map(row).collect();
                let interval = Estimate::paired_geomean(&rows, COUNTED, risk)
                    .unwrap()
                    .interval
                    .unwrap();
                interval.low > 1.0 || interval.high < 1.0
            };
            let share = (0..SUITES).filter(|_| is_wrong()).count() as f64 / SUITES as f64;
            assert!(share <= SHARE * RUN_RISK, "{name}, {budgets:?}: {share}");
        }
    }
}

#[test]
fn a_planted_slowdown_is_found_and_sized_to_within_half_of_itself() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..200 {
        let estimate = sample_until_settled(&mut rng, normal, 1.1, 1000);
        let ratio = estimate.ratio.unwrap();
        let interval = estimate.interval.unwrap();
        assert!(
            verdict(estimate) == Verdict::Slower && interval.low >= ratio.sqrt(),
            "{estimate:?}"
        );
    }
}

#[test]
fn about_half_of_unsure_rows_or_more_are_decided_by_the_rounds_that_they_ask_for() {
    let mut rng = Rng::with_seed(3);
    let mut outcomes = Vec::new();
    for _ in 0..200 {
        let mut pairs: Vec<_> = (0..12)
            .map(|_| round(&mut rng, &mut 0.0, normal, 1.05))
            .collect();
        let Some(more) = Estimate::paired(&pairs, COUNTED, risk(0)).rounds_lacking(
            Threshold::default(),
            risk(0),
            12,
        ) else {
            continue;
        };
        pairs.extend((0..more).map(|_| round(&mut rng, &mut 0.0, normal, 1.05)));
        outcomes.push(verdict(Estimate::paired(&pairs, COUNTED, risk(1))) != Verdict::Unsure);
    }
    let share =
        outcomes.iter().filter(|is_decided| **is_decided).count() as f64 / outcomes.len() as f64;
    assert!((0.4..0.9).contains(&share), "{share}");
}

#[test]
fn counts_that_repeat_are_settled_by_two_rounds_and_those_that_do_not_are_not() {
    let precision = Precision::Within(0.001);
    let settled = |pairs: &[(f64, f64)]| {
        let estimate = Estimate::paired(pairs, precision, risk(0));
        (
            verdict(estimate),
            estimate.is_settled(Threshold::default(), precision, pairs.len()),
        )
    };
    assert_eq!(
        settled(&[(1e6, 1.03e6), (1.0001e6, 1.03e6)]),
        (Verdict::Slower, true)
    );
    assert_eq!(
        settled(&[(1e6, 1.03e6), (1.01e6, 1.03e6)]),
        (Verdict::Unsure, false)
    );
    assert_eq!(settled(&[(1e6, 1.03e6)]), (Verdict::Unsure, false));
}
