//! Whether verdicts and counts can be believed.

use std::thread;

use etalon_stats::{mean, median};
use serde_json::Value;

use crate::lab::{COPY, Lab, PHASES, half_width, repeats};
use crate::support::report;

/// An engine against a copy of itself, with default settings. For a busy neighbour, two series of
/// runs go at once, each on its own core.
pub(crate) fn false_verdicts(has_neighbour: bool) {
    let cores: &[&str] = if has_neighbour {
        &["--cpus 0", "--cpus 1"]
    } else {
        &[""]
    };
    let labs: Vec<_> = cores.iter().map(|core| (Lab::new(), core)).collect();
    let runs = thread::scope(|scope| {
        let series = labs.iter().map(|(lab, core)| {
            let words = format!("{} {core}", lab.benchmarks.join(" "));
            scope.spawn(move || {
                (0..repeats(15).div_ceil(cores.len()))
                    .map(|_| lab.run(COPY, &words))
                    .collect::<Vec<_>>()
            })
        });
        series
            .into_iter()
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|series| series.join().unwrap())
            .collect::<Vec<_>>()
    });
    let rows = |report: &Value, key: &str| report[key].as_array().unwrap().clone();
    let count = |keys: &[&str], is_meant: &dyn Fn(&Value) -> bool| {
        let found = runs.iter().filter_map(|run| {
            keys.iter()
                .flat_map(|key| rows(&run.report, key))
                .find(is_meant)
        });
        found.inspect(|row| println!("  {row}")).count() as f64
    };
    let wrong = count(&["comparisons", "geomeans"], &|row| {
        row["verdict"] == "slower" || row["verdict"] == "faster"
    });
    let symptoms = ["modes", "drift", "dependence", "not-normal", "warm-up"];
    let warned = count(&["warnings"], &|warning| {
        symptoms.iter().any(|kind| warning["kind"] == *kind)
    });
    let host = if has_neighbour {
        "beside a busy neighbour"
    } else {
        "on an idle host"
    };
    report(
        &format!("of {} runs {host}, with a false verdict", runs.len()),
        wrong,
        "",
        Some(1.0),
    );
    report("  with a warning about the data", warned, "", None);
    report(
        "  their mean length",
        mean(&runs.iter().map(|run| run.seconds).collect::<Vec<_>>()),
        "s",
        Some(90.0),
    );
    for (phase, [row, geomean]) in PHASES.into_iter().zip([[3.0, 1.5], [2.0, 1.0]]) {
        let rows = runs.iter().flat_map(|run| run.rows(phase));
        let width = median(rows.map(half_width)).unwrap();
        report(
            &format!("  the median row's half-width in {phase}"),
            width,
            "%",
            Some(row),
        );
        let width = median(runs.iter().map(|run| half_width(run.geomean(phase)))).unwrap();
        report("    and the median geomean's", width, "%", Some(geomean));
    }
}

/// The default suite, on a wrapper that adds a known share to the real engine's time.
pub(crate) fn planted() {
    let lab = Lab::new();
    for (percent, wanted) in [(3, 1.02..=1.04), (80, 1.74..=1.86)] {
        let run = lab.run(&lab.slower_by(percent), &lab.benchmarks.join(" "));
        for phase in PHASES {
            let geomean = run.geomean(phase);
            let ratio = geomean["ratio"].as_f64().unwrap();
            let is_met = geomean["verdict"] == "slower" && wanted.contains(&ratio);
            let found = run
                .rows(phase)
                .iter()
                .filter(|row| row["verdict"] == "slower")
                .count();
            println!(
                "a planted {percent}% in {phase}: {ratio:.4} ±{:.2}%, {} in {:.0} s, with {found} rows slower; {wanted:?}: {}",
                half_width(geomean),
                geomean["verdict"],
                run.seconds,
                if is_met { "met" } else { "MISSED" }
            );
        }
    }
}

/// Two libraries that differ only in their padding.
pub(crate) fn padding() {
    let lab = Lab::new();
    let run = lab.compare(
        &lab.padded_by(8),
        &lab.padded_by(4136),
        &lab.benchmarks.join(" "),
    );
    let rows = ["comparisons", "geomeans"]
        .into_iter()
        .flat_map(|key| run.report[key].as_array().unwrap());
    let changes = rows.filter(|row| row["verdict"] == "slower" || row["verdict"] == "faster");
    let count = changes.inspect(|row| println!("  {row}")).count();
    report(
        "verdicts of a change between libraries with other padding",
        count as f64,
        "",
        Some(0.0),
    );
}

/// The default against a long run in lock-step, on real differences between Wasmtime's settings.
pub(crate) fn bias() {
    let lab = Lab::new();
    let targets = lab.benchmarks.join(" ");
    for flags in ["opt-level-0", "fuel", "winch"] {
        let words = format!("{targets} --engine-flags= --engine-flags={flags}");
        let ours = lab.run(COPY, &words);
        let steps = lab.run(
            COPY,
            &format!("{words} --schedule lock-step --processes {}", repeats(20)),
        );
        for phase in PHASES {
            let [ours, steps] = [&ours, &steps].map(|run| {
                ["low", "ratio", "high"].map(|part| run.geomean(phase)[part].as_f64().unwrap())
            });
            let gap = (ours[1] - steps[1]).abs() / (steps[1] - 1.0).abs();
            let is_met = gap <= 0.1 || (ours[0] <= steps[2] && steps[0] <= ours[2]);
            println!(
                "{flags} in {phase}: default {ours:.3?}, lock-step {steps:.3?}, apart by {:.0}% of the change: {}",
                100.0 * gap,
                if is_met { "met" } else { "MISSED" }
            );
        }
    }
}

pub(crate) fn callgrind() {
    let lab = Lab::new();
    let run = lab.run(
        COPY,
        &format!(
            "{} -m callgrind --small-workload --processes {}",
            lab.benchmarks.join(" "),
            repeats(2)
        ),
    );
    for phase in ["compilation", "instantiation", "execution"] {
        let rows = run.report["summaries"].as_array().unwrap().iter();
        let rows =
            rows.filter(|row| row["phase"] == phase && row["event"] == "callgrind-instructions");
        let range = rows
            .map(|row| row["max"].as_f64().unwrap() / row["min"].as_f64().unwrap() - 1.0)
            .fold(0.0, f64::max);
        report(
            &format!("Callgrind's widest range in {phase}"),
            100.0 * range,
            "%",
            Some(0.1),
        );
    }
}
