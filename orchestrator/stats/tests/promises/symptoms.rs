//! Each symptom is found where it is planted, and seldom in healthy data.

use etalon_stats::{Examiner, Symptom};
use fastrand::Rng;

use crate::simulation::{normal, spiky, two_modes};

const ROWS: usize = 12;

/// The share of samples of this size in which the symptom is one that `is_meant`.
fn share(
    count: usize,
    mut next: impl FnMut(&mut Rng, &[f64]) -> f64,
    is_meant: fn(Symptom) -> bool,
) -> f64 {
    let mut rng = Rng::with_seed(1);
    let tries = 3000;
    let mut shows = || {
        let mut logs = Vec::new();
        while logs.len() < count {
            logs.push(next(&mut rng, &logs));
        }
        Examiner::new(ROWS)
            .rounds(&logs, &[&logs])
            .is_some_and(is_meant)
    };
    (0..tries).filter(|_| shows()).count() as f64 / f64::from(tries)
}

#[test]
fn healthy_data_shows_a_symptom_in_at_most_one_run_in_twenty() {
    for count in [8, 12, 20, 45, 100] {
        let per_run = ROWS as f64 * share(count, |rng, _| normal(rng), |_| true);
        assert!(per_run <= 0.05, "{count}: {per_run}");
    }
}

#[test]
fn each_planted_symptom_is_named() {
    let shares = [
        share(
            40,
            |rng, _| two_modes(rng),
            |found| matches!(found, Symptom::Modes(ratio) if (1.1..1.25).contains(&ratio)),
        ),
        share(
            40,
            |rng, before| normal(rng) + 0.005 * before.len() as f64,
            |found| found == Symptom::Drift,
        ),
        share(
            100,
            |rng, before| normal(rng) + 0.6 * before.last().unwrap_or(&0.0),
            |found| found == Symptom::Dependence,
        ),
        share(45, |rng, _| spiky(rng), |found| found == Symptom::NotNormal),
    ];
    assert!(shares.iter().all(|share| *share > 0.8), "{shares:?}");
}

#[test]
fn modes_that_cancel_in_the_ratio_and_a_warm_up_that_is_over_are_no_symptoms() {
    let mut rng = Rng::with_seed(1);
    let examiner = Examiner::new(ROWS);
    let level: Vec<_> = (0..40).map(|_| two_modes(&mut rng)).collect();
    let noise: Vec<_> = (0..40).map(|_| normal(&mut rng) / 5.0).collect();
    assert_eq!(examiner.rounds(&noise, &[&level, &level]), None);
    assert_eq!(examiner.warm_up(&noise), None);
    let slow: Vec<_> = noise.iter().map(|noise| noise + 0.2).collect();
    assert!(
        matches!(examiner.warm_up(&slow), Some(Symptom::WarmUp(ratio)) if (1.2..1.25).contains(&ratio))
    );
}
