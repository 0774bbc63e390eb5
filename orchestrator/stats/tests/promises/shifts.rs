//! Which steps in a series are found, and which are not.

use etalon_stats::{Shift, Threshold, find_shifts};
use fastrand::Rng;

use crate::series::{
    AWKWARD, CORRELATIONS, Steps, WANDERING, all_shifts, anywhere, creep, creeping, false_alarms,
    in_drift, many, midway, ramp, reports, reverted, score, series, spiky, ten_from_an_end,
};

/// Each `(level, length)` in turn.
fn runs(parts: &[(f64, usize)]) -> Vec<f64> {
    let run = |&(level, length): &(f64, usize)| vec![level; length];
    parts.iter().flat_map(run).collect()
}

/// Adds errors spread evenly over this share of each value, either way.
fn jittered(rng: &mut Rng, values: &[f64], share: f64) -> Vec<f64> {
    let jitter = |value| value * (1.0 + share * (2.0 * rng.f64() - 1.0));
    values.iter().map(jitter).collect()
}

fn indices(values: &[f64]) -> Vec<usize> {
    all_shifts(values).iter().map(|shift| shift.index).collect()
}

fn exact(index: usize, before: f64, after: f64) -> Shift {
    Shift {
        index,
        earliest: index,
        latest: index,
        before,
        after,
        is_drift: false,
    }
}

fn nine_in_ten_are_found(seed: u64, steps: Steps) {
    let rng = &mut Rng::with_seed(seed);
    for correlation in CORRELATIONS {
        for down in [0.0, 0.5] {
            let score = score(rng, 800, 200, &spiky(correlation, down), steps);
            assert!(
                score.found >= 0.9 && score.covered >= 0.93 && score.extra < 0.02,
                "autocorrelation {correlation}, {down} downwards: {score:?}"
            );
        }
    }
}

#[test]
fn nine_in_ten_steps_of_three_deviations_are_found_to_within_two_commits() {
    nine_in_ten_are_found(1, &anywhere);
}

#[test]
fn nine_in_ten_steps_ten_points_from_an_end_are_found() {
    nine_in_ten_are_found(2, &ten_from_an_end);
}

#[test]
fn under_one_in_a_hundred_series_without_a_step_is_flagged() {
    let rng = &mut Rng::with_seed(3);
    for correlation in CORRELATIONS {
        for down in [0.0, 0.5] {
            let share = false_alarms(rng, 1000, 200, &spiky(correlation, down));
            assert!(share < 0.01, "{correlation}, {down}: {share}");
        }
    }
}

#[test]
fn long_series_have_their_steps_found_and_few_false_alarms() {
    let rng = &mut Rng::with_seed(4);
    let noise = spiky(0.3, 0.0);
    let score = score(rng, 20, 2000, &noise, &many);
    assert!(score.found > 0.9 && score.extra < 0.01, "{score:?}");
    assert!(false_alarms(rng, 100, 2000, &noise) <= 0.02);
}

#[test]
fn a_step_and_its_quick_revert_are_both_found() {
    let score = score(
        &mut Rng::with_seed(5),
        200,
        200,
        &spiky(0.3, 0.0),
        &reverted,
    );
    assert!(score.found > 0.95, "{score:?}");
}

#[test]
fn noise_that_is_far_from_normal_raises_few_alarms() {
    let rng = &mut Rng::with_seed(6);
    for (name, noise) in AWKWARD {
        let share = false_alarms(rng, 200, 200, noise);
        assert!(share < 0.04, "{name}: {share}");
    }
}

#[test]
fn drift_comes_as_a_few_steps() {
    let counts = in_drift(&mut Rng::with_seed(7), 20, 2000, 10.0);
    assert!(counts.iter().all(|n| (1..=8).contains(n)), "{counts:?}");

    let ramp: Vec<_> = (1000..1200).map(f64::from).collect();
    let shifts = all_shifts(&ramp);
    assert_eq!(shifts.len(), 1, "{shifts:?}");
    assert!(shifts[0].is_drift, "{shifts:?}");
    assert!(shifts[0].latest - shifts[0].earliest > 100, "{shifts:?}");
}

#[test]
fn a_creep_is_a_drift_and_no_step() {
    let rng = &mut Rng::with_seed(17);
    let steep = reports(rng, 100, 300, &creep);
    assert!(
        steep.with_drift > 0.97 && steep.with_step < 0.03,
        "{steep:?}"
    );
    let faint = reports(rng, 50, 300, &ramp(0..300, 3.0));
    assert!(
        faint.with_drift > 0.7 && faint.with_step < 0.25,
        "{faint:?}"
    );
}

#[test]
fn a_step_is_no_drift_even_if_small_or_on_a_creep() {
    let rng = &mut Rng::with_seed(18);
    let small = score(rng, 100, 200, &spiky(0.0, 0.0), &midway(200, 1.5));
    assert!(small.covered > 0.9 && small.as_drift < 0.03, "{small:?}");
    let on_creep = score(rng, 50, 300, &creep, &midway(300, 3.0));
    assert!(
        on_creep.found > 0.9 && on_creep.as_drift < 0.03,
        "{on_creep:?}"
    );
}

#[test]
fn noise_that_wanders_raises_few_alarms_and_hides_no_clear_step() {
    let rng = &mut Rng::with_seed(19);
    // Modes that last are left out, since each change of mode is a step.
    for (name, noise) in &WANDERING[..5] {
        let stepless = reports(rng, 10, 1000, noise);
        assert!(stepless.shifts < 2.0, "{name}: {stepless:?}");
        let score = score(rng, 30, 200, noise, &midway(200, 5.0));
        assert!(score.found > 0.9, "{name}: {score:?}");
    }
}

#[test]
fn a_step_amid_drift_keeps_its_own_place() {
    let rng = &mut Rng::with_seed(8);
    let drifting = |rng: &mut Rng, count| {
        let errors = spiky(0.15, 0.0)(rng, count).into_iter().zip(0..);
        errors
            .map(|(error, place)| error + 0.05 * f64::from(place))
            .collect::<Vec<_>>()
    };
    let score = score(rng, 100, 300, &drifting, &|_| vec![(140, 8.0)]);
    assert!(score.found > 0.9, "{score:?}");
}

#[test]
fn a_jump_in_a_count_that_changes_with_most_commits_is_found() {
    let rng = &mut Rng::with_seed(9);
    for _ in 0..50 {
        let sizes = series(creeping(rng, 300), &[(170, 5e4)]);
        let shifts = find_shifts(&sizes, Threshold::default());
        let jump = shifts.iter().find(|shift| shift.index == 170);
        assert!(jump.is_some_and(|s| s.earliest == s.latest), "{shifts:?}");
    }
}

#[test]
fn an_exact_step_is_reported_once_it_has_lasted_three_points() {
    for length in [3, 10, 200, 2000] {
        let late = runs(&[(1e9, length), (1e9 + 1.0, 3)]);
        assert_eq!(all_shifts(&late), [exact(length, 1e9, 1e9 + 1.0)]);
        assert_eq!(indices(&runs(&[(9.0, 3), (7.0, length)])), [3]);
        let undone = runs(&[(7.0, length), (9.0, 3), (7.0, length)]);
        assert_eq!(indices(&undone), [length, length + 3]);
    }
    let stairs: Vec<_> = (0..60).map(|place| f64::from(10 + place / 4)).collect();
    assert_eq!(indices(&stairs), (4..60).step_by(4).collect::<Vec<_>>());
}

#[test]
fn a_huge_step_in_noise_is_reported_after_three_points() {
    let rng = &mut Rng::with_seed(10);
    for length in [10, 200, 2000] {
        let values = jittered(rng, &runs(&[(100.0, length), (150.0, 3)]), 0.01);
        assert_eq!(indices(&values), [length]);
    }
}

#[test]
fn a_spike_or_two_is_never_a_step() {
    let rng = &mut Rng::with_seed(11);
    for count in [6, 7, 12, 30] {
        for first in 0..count {
            for second in first..count {
                for spike in [0.0, 150.0, 1e12] {
                    let mut values = vec![100.0; count];
                    values[first] = spike;
                    values[second] = spike;
                    assert_eq!(indices(&values), [], "{values:?}");
                    if count > 7 {
                        let values = jittered(rng, &values, 0.01);
                        assert_eq!(indices(&values), [], "{values:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_step_in_a_count_that_flickers_is_found() {
    let rng = &mut Rng::with_seed(12);
    let flicker = |rng: &mut Rng, count| {
        (0..count)
            .map(|_| f64::from(rng.bool()))
            .collect::<Vec<_>>()
    };
    let score = score(rng, 100, 100, &flicker, &|_| vec![(94, 3.0)]);
    assert!(score.found > 0.95 && score.extra < 0.05, "{score:?}");
}

#[test]
fn a_clear_step_in_ten_points_is_found_and_five_points_have_none() {
    let rng = &mut Rng::with_seed(13);
    for _ in 0..100 {
        let values = jittered(rng, &runs(&[(100.0, 5), (110.0, 5)]), 0.01);
        assert_eq!(indices(&values), [5], "{values:?}");
        assert_eq!(indices(&values[3..8]), []);
    }
}

#[test]
fn noise_is_learnt_where_it_is() {
    let rng = &mut Rng::with_seed(14);
    let growing = runs(&[(1.0, 60), (1000.0, 60), (1200.0, 60)]);
    assert_eq!(indices(&jittered(rng, &growing, 0.05)), [60, 120]);

    let mut calming = jittered(rng, &[100.0; 300], 0.1);
    calming.extend(jittered(rng, &runs(&[(100.0, 150), (102.0, 150)]), 0.005));
    assert_eq!(indices(&calming), [450]);
}

#[test]
fn steps_within_the_threshold_are_left_out() {
    let values = runs(&[(100.0, 9), (101.0, 9), (110.0, 9)]);
    let shifts = find_shifts(&values, Threshold::default());
    assert_eq!(shifts, [exact(18, 101.0, 110.0)]);
    assert_eq!(shifts[0].ratio(), Some(110.0 / 101.0));
    assert_eq!(indices(&values), [9, 18]);
}

#[test]
fn zeros_and_negatives_have_steps_but_no_ratio() {
    let values = runs(&[(0.0, 9), (5.0, 9), (-5.0, 9), (-9.0, 9), (-9.1, 9)]);
    let shifts = find_shifts(&values, Threshold::default());
    let expected = [(9, 0.0, 5.0), (18, 5.0, -5.0), (27, -5.0, -9.0)];
    assert_eq!(shifts, expected.map(|(at, old, new)| exact(at, old, new)));
    assert!(shifts.iter().all(|shift| shift.ratio().is_none()));

    let errors = spiky(0.0, 0.5)(&mut Rng::with_seed(15), 100);
    assert_eq!(indices(&series(errors, &[(0, -104.0), (50, 8.0)])), [50]);
}

#[test]
fn values_that_are_not_finite_widen_the_range() {
    let values = runs(&[(1.0, 9), (f64::NAN, 1), (f64::INFINITY, 1), (2.0, 9)]);
    let expected = Shift {
        earliest: 9,
        ..exact(11, 1.0, 2.0)
    };
    assert_eq!(all_shifts(&values), [expected]);
}

#[test]
fn any_input_gives_ordered_shifts_within_the_series() {
    let rng = &mut Rng::with_seed(16);
    let odd = [
        0.0,
        -0.0,
        1.0,
        2.0,
        -1.0,
        5e-324,
        1e200,
        f64::MAX,
        f64::MIN,
        f64::NAN,
    ];
    for level in odd {
        assert!((0..20).all(|count| all_shifts(&vec![level; count]).is_empty()));
    }
    for _ in 0..2000 {
        let parts = (0..rng.usize(..12)).map(|_| (odd[rng.usize(..odd.len())], rng.usize(..12)));
        let values = runs(&parts.into_iter().collect::<Vec<_>>());
        let shifts = all_shifts(&values);
        assert!(shifts.is_sorted_by(|one, next| one.index < next.index));
        for s in shifts {
            let places = [1, s.earliest, s.index, s.latest, values.len() - 1];
            assert!(places.is_sorted() && s.before.is_finite() && s.after.is_finite());
        }
    }
}

#[test]
fn a_step_is_undone_by_a_level_near_or_beyond_the_old_one() {
    let is_undone =
        |before, after, level| exact(1, before, after).is_undone_by(level, Threshold::default());
    for (before, after, undoing, other) in [
        (100.0, 140.0, [100.0, 108.0, 50.0], [112.0, 140.0, 200.0]),
        (140.0, 100.0, [140.0, 131.0, 200.0], [125.0, 100.0, 0.0]),
        (100.0, 104.0, [101.9, 99.0, 0.0], [102.5, 104.0, f64::NAN]),
        (0.0, 8.0, [0.0, 2.0, -1.0], [3.0, 8.0, 9.0]),
    ] {
        assert!(undoing.iter().all(|&level| is_undone(before, after, level)));
        assert!(!other.iter().any(|&level| is_undone(before, after, level)));
    }
}

#[test]
fn a_creep_is_still_reported_beside_a_step() {
    let values = series(creep(&mut Rng::with_seed(20), 300), &[(150, 6.0)]);
    let shifts = all_shifts(&values);
    let kinds: Vec<_> = shifts.iter().map(|shift| shift.is_drift).collect();
    assert_eq!(kinds, [true, false, true], "{shifts:?}");
}
