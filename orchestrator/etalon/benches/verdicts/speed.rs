//! What a verdict costs, against Sightglass's way of measuring.

use etalon_stats::{mean, median};

use crate::lab::{COPY, Lab, PHASES, SIGHTGLASS, deviation, half_width, repeats};
use crate::support::report;

fn report_least(what: &str, value: f64, unit: &str, least: f64) {
    println!(
        "{what:56} {value:9.3} {unit:3} at least {least:.2}: {}",
        if value >= least { "met" } else { "MISSED" }
    );
}

/// The ratio's standard deviation over repeated runs of equal length. The schedules take turns.
pub(crate) fn spread() {
    let lab = Lab::new();
    let mut gains = Vec::new();
    for benchmark in &lab.benchmarks {
        let mut runs = Vec::new();
        for _ in 0..repeats(8) {
            let baseline = lab.run(COPY, &format!("{benchmark} {SIGHTGLASS} --processes 10"));
            let limit = baseline.seconds - 0.3;
            let ours = lab.run(
                COPY,
                &format!("{benchmark} --processes 100000 --time-limit {limit}"),
            );
            runs.push((baseline, ours));
        }
        for phase in PHASES {
            let ratios = runs
                .iter()
                .map(|(baseline, ours)| (baseline.pooled_log_ratio(phase), ours.log_ratio(phase)));
            let (baseline, ours): (Vec<_>, Vec<_>) = ratios.unzip();
            let [baseline, ours] = [baseline, ours].map(|all| 100.0 * deviation(&all));
            println!(
                "  {benchmark} {phase}: Sightglass's schedule {baseline:.2}%, ours {ours:.3}%"
            );
            gains.push((baseline / ours).ln());
        }
    }
    report_least(
        "the spread with Sightglass's schedule, over ours",
        mean(&gains).exp(),
        "x",
        10.0,
    );
}

/// Where a run's precision goes, under each schedule. The default budget would give Sightglass's
/// only one round, so that gets three.
pub(crate) fn causes() {
    let lab = Lab::new();
    println!(
        "SCHEDULE    SECONDS PHASE        ONE ROUND  ROUNDS  MEDIAN ROW  GEOMEAN OF BOUNDS  GEOMEAN"
    );
    for (name, options) in [
        ("Sightglass", format!("{SIGHTGLASS} --processes 3").as_str()),
        ("lock-step", "--schedule lock-step"),
        ("default", ""),
    ] {
        let run = lab.run(COPY, &format!("{} {options}", lab.benchmarks.join(" ")));
        for phase in PHASES {
            let rows = run.rows(phase);
            let scatter = median(
                rows.iter()
                    .map(|row| 100.0 * run.scatter(&row["benchmark"], phase)),
            );
            let rounds = median(rows.iter().map(|row| row["observations"].as_f64().unwrap()));
            let widths: Vec<_> = rows.into_iter().map(half_width).collect();
            println!(
                "{name:11} {:7.0} {phase:12} {:8.2}% {:7} {:10.2}% {:17.2}% {:7.2}%",
                run.seconds,
                scatter.unwrap(),
                rounds.unwrap(),
                median(widths.iter().copied()).unwrap(),
                mean(&widths),
                half_width(run.geomean(phase))
            );
        }
    }
}

/// How long one benchmark takes to call its execution slower. A change of 1% needs a threshold below it.
pub(crate) fn decide() {
    let lab = Lab::new();
    for (percent, options, most) in [(10, "", 3.0), (1, "--threshold 0.5", 60.0)] {
        let slower = lab.slower_by(percent);
        let time = |benchmark: &String| {
            let run = lab.run(
                &slower,
                &format!("{benchmark} --phase execution --time-limit 60 {options}"),
            );
            let verdict = &run.rows("execution")[0]["verdict"];
            println!("  {benchmark}: {verdict} in {:.1} s", run.seconds);
            if verdict == "slower" {
                run.seconds
            } else {
                f64::INFINITY
            }
        };
        let seconds = median(lab.benchmarks.iter().map(time)).unwrap();
        report(
            &format!("deciding a planted {percent}%, for the median benchmark"),
            seconds,
            "s",
            Some(most),
        );
    }
}

pub(crate) fn overhead() {
    let lab = Lab::new();
    let run = lab.run(COPY, &lab.benchmarks.join(" "));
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
}
