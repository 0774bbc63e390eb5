//! What a verdict costs, against Sightglass's way of measuring.

use etalon_stats::median;

use crate::lab::{BASELINE, Lab, PHASES, deviation, mean, repeats};
use crate::support::report;

fn report_least(what: &str, value: f64, unit: &str, least: f64) {
    println!(
        "{what:56} {value:9.3} {unit:3} at least {least:.2}: {}",
        if value >= least { "met" } else { "MISSED" }
    );
}

/// The ratio's standard deviation over repeated runs of equal length. The schedules take turns.
pub(crate) fn spread() {
    const SCHEDULES: [&str; 2] = ["lock-step", "duet"];
    let (lab, mut gains) = (Lab::new(), [Vec::new(), Vec::new()]);
    for benchmark in &lab.benchmarks {
        let mut ratios: [[Vec<f64>; 3]; 2] = Default::default();
        for _ in 0..repeats(8) {
            let baseline = lab.run("copy.so", &format!("{benchmark} {BASELINE}"));
            let words = |schedule| {
                format!(
                    "{benchmark} --schedule {schedule} --processes 100000 --time-limit {}",
                    baseline.seconds - 0.3
                )
            };
            let ours = SCHEDULES.map(|schedule| lab.run("copy.so", &words(schedule)));
            for (ratios, phase) in ratios.iter_mut().zip(PHASES) {
                let found = [
                    baseline.pooled_log_ratio(phase),
                    ours[0].log_ratio(phase),
                    ours[1].log_ratio(phase),
                ];
                ratios
                    .iter_mut()
                    .zip(found)
                    .for_each(|(all, ratio)| all.push(ratio));
            }
        }
        for (ratios, phase) in ratios.iter().zip(PHASES) {
            let [baseline, steps, duet] = ratios.each_ref().map(|all| 100.0 * deviation(all));
            println!(
                "  {benchmark} {phase}: baseline {baseline:.2}%, lock-step {steps:.2}%, duet {duet:.2}%"
            );
            gains
                .iter_mut()
                .zip([steps, duet])
                .for_each(|(gains, own)| gains.push((baseline / own).ln()));
        }
    }
    for (gains, schedule) in gains.iter().zip(SCHEDULES) {
        report_least(
            &format!("the baseline's spread over that of {schedule}"),
            mean(gains).exp(),
            "x",
            4.0,
        );
    }
}

/// The baseline measures execution alone too, so it compiles once in each process.
pub(crate) fn decide() {
    let (lab, mut shares) = (Lab::new(), [Vec::new(), Vec::new()]);
    for benchmark in &lab.benchmarks {
        let baseline = lab
            .run(
                "slower.so",
                &format!("{benchmark} --phase execution {BASELINE}"),
            )
            .seconds;
        for (shares, schedule) in shares.iter_mut().zip(["lock-step", "duet"]) {
            let time = |_| {
                let run = lab.run(
                    "slower.so",
                    &format!(
                        "{benchmark} --phase execution --time-limit 120 --schedule {schedule}"
                    ),
                );
                if run.rows("execution")[0]["verdict"] == "slower" {
                    run.seconds
                } else {
                    f64::INFINITY
                }
            };
            let seconds = median((0..repeats(3)).map(time)).unwrap();
            println!("  {benchmark}: baseline {baseline:.1} s, {schedule} {seconds:.1} s");
            shares.push(seconds / baseline);
        }
    }
    for (shares, schedule) in shares.into_iter().zip(["lock-step", "duet"]) {
        report(
            &format!("deciding a 10% slowdown by {schedule}, over the baseline"),
            median(shares).unwrap(),
            "x",
            Some(0.5),
        );
    }
}

pub(crate) fn overhead() {
    let lab = Lab::new();
    let run = lab.run("copy.so", &lab.benchmarks.join(" "));
    let inside: f64 = run
        .rounds
        .iter()
        .map(|round| round["timing"]["in_engine"].as_f64().unwrap() / 1e9)
        .sum();
    report_least(
        "a run's wall time that is inside the engine's calls",
        100.0 * inside / run.seconds,
        "%",
        90.0,
    );

    let empty = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func)) (memory (export "memory") 1)
                           (func (export "_start") (call 0) (call 1)))"#;
    std::fs::write(lab.path("empty.wasm"), wat::parse_str(empty).unwrap()).unwrap();
    let run = lab.run(
        "copy.so",
        &format!("{} --processes 30", lab.path("empty.wasm").display()),
    );
    report(
        "an empty measured region",
        run.rows("execution")[0]["baseline_median"]
            .as_f64()
            .unwrap()
            / 1e3,
        "µs",
        Some(1.0),
    );
}
