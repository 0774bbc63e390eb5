use etalon_stats::{Estimate, Interval, Precision, Risk, Stopping, Threshold, Verdict};

const COUNTED: Precision = Precision::Steps(1.0);
const BASELINE: [f64; 6] = [10_210.0, 9_870.0, 10_540.0, 10_020.0, 9_950.0, 10_330.0];
const CANDIDATE: [f64; 6] = [11_340.0, 10_790.0, 11_720.0, 10_980.0, 11_090.0, 11_260.0];

/// One row of a fixed-count run, which spends an error rate of 0.0075.
fn risk() -> Risk {
    Risk::per_row(1.0, 1, Stopping::Fixed, 0)
}

fn paired(baseline: &[f64], candidate: &[f64]) -> Estimate {
    let pairs: Vec<_> = baseline
        .iter()
        .copied()
        .zip(candidate.iter().copied())
        .collect();
    Estimate::paired(&pairs, COUNTED, risk())
}

fn estimate(low: f64, ratio: f64, high: f64) -> Estimate {
    Estimate {
        ratio: Some(ratio),
        interval: Some(Interval { low, high }),
    }
}

fn verdict(estimate: Estimate) -> Verdict {
    Verdict::of(estimate, Threshold::default())
}

fn assert_close(found: Estimate, expected: [f64; 3]) {
    let interval = found.interval.unwrap();
    let values = [interval.low, found.ratio.unwrap(), interval.high];
    for (value, expected) in values.into_iter().zip(expected) {
        assert!((value - expected).abs() < 1e-8, "{found:?}");
    }
}

#[test]
fn a_paired_interval_matches_scipy() {
    // exp(t.interval(0.9925, 5, log(c.mean() / b.mean()), sem(c / c.mean() - b / b.mean())))
    assert_close(
        paired(&BASELINE, &CANDIDATE),
        [1.0837307325, 1.1027577150, 1.1221187530],
    );
}

#[test]
fn an_unpaired_interval_matches_scipy() {
    // exp(t.interval(0.9925, 5, log(c.mean() / b.mean()), hypot of the relative standard errors))
    let found = Estimate::unpaired(&BASELINE, &CANDIDATE, COUNTED, [risk(); 2]);
    assert_close(found, [1.0307277531, 1.1027577150, 1.1798213198]);
}

#[test]
fn verdicts_follow_the_interval_and_the_threshold() {
    for (low, ratio, high, expected) in [
        (0.99, 1.0, 1.01, Verdict::Same),
        (1.005, 1.01, 1.015, Verdict::Same),
        (1.005, 1.015, 1.025, Verdict::Unsure),
        (1.001, 1.03, 1.06, Verdict::Slower),
        (0.9, 0.95, 0.999, Verdict::Faster),
        (0.9802, 0.99, 1.0, Verdict::Unsure),
        (0.9, 1.5, 2.5, Verdict::Unsure),
    ] {
        assert_eq!(
            verdict(estimate(low, ratio, high)),
            expected,
            "{low} to {high}"
        );
    }
}

#[test]
fn one_observation_is_unsure() {
    assert_eq!(verdict(paired(&[100.0], &[900.0])), Verdict::Unsure);
    assert_eq!(verdict(paired(&[100.0], &[100.0])), Verdict::Unsure);
    assert_eq!(paired(&[], &[]), Estimate::default());
}

#[test]
fn equal_and_zero_counts_have_a_defined_answer() {
    assert_eq!(paired(&[7.0; 3], &[7.0; 3]), estimate(1.0, 1.0, 1.0));
    assert_eq!(paired(&[0.0; 3], &[0.0; 3]), estimate(1.0, 1.0, 1.0));
    assert_eq!(paired(&[0.0; 3], &[5.0; 3]), Estimate::default());
    let some_zeros = paired(&[0.0, 2.0], &[1.0, 3.0]);
    assert_eq!((some_zeros.ratio, some_zeros.interval), (Some(2.0), None));
}

#[test]
fn small_counts_that_happen_to_repeat_prove_nothing_unless_the_event_is_exact() {
    let pairs = [(10.0, 11.0); 3];
    assert_eq!(
        verdict(Estimate::paired(&pairs, COUNTED, risk())),
        Verdict::Unsure
    );
    assert_eq!(
        verdict(Estimate::paired(&pairs, Precision::Within(0.0), risk())),
        Verdict::Slower
    );
}

#[test]
fn noisy_data_twice_apart_is_unsure() {
    let found = paired(
        &[100.0, 900.0, 50.0, 400.0],
        &[1500.0, 200.0, 1000.0, 200.0],
    );
    assert_eq!(verdict(found), Verdict::Unsure);
}

#[test]
fn a_geomean_has_an_interval_only_when_all_its_parts_do() {
    let parts = [estimate(1.0, 2.0, 4.0), estimate(4.0, 8.0, 16.0)];
    assert_close(Estimate::geomean(&parts), [2.0, 4.0, 8.0]);
    assert_eq!(
        Estimate::geomean(&[parts[0], paired(&[1.0], &[8.0])]).interval,
        None
    );
    assert_eq!(Estimate::geomean(&[]), Estimate::default());
}

#[test]
fn a_rare_slow_iteration_or_process_counts_in_full() {
    assert_eq!(
        etalon_stats::pair_trials(&[100.0; 5], &[100.0, 100.0, 600.0, 100.0, 100.0]),
        Some((100.0, 200.0))
    );
    let candidate: Vec<_> = (0..200)
        .map(|round| if round % 20 < 3 { 3e6 } else { 1e6 })
        .collect();
    let found = paired(&[1e6; 200], &candidate);
    assert_eq!(verdict(found), Verdict::Slower);
    assert!((found.ratio.unwrap() - 1.3).abs() < 1e-9, "{found:?}");
    assert_eq!(
        verdict(paired(&[1e6; 10], &candidate[2..12])),
        Verdict::Unsure
    );
}

#[test]
fn a_paired_geomean_matches_scipy() {
    // As for one row, with Welch's degrees of freedom rounded down.
    let first = BASELINE.into_iter().zip(CANDIDATE).collect();
    let second = BASELINE
        .into_iter()
        .zip(CANDIDATE.map(|count| 1.5 * count).into_iter().rev())
        .collect();
    let found = Estimate::paired_geomean(&[first, second], COUNTED, risk());
    assert_close(found.unwrap(), [1.3037043744, 1.3505968559, 1.3991759964]);
}
