//! Whether verdicts and counts can be believed.

use std::thread;

use serde_json::Value;

use crate::lab::{Lab, PHASES, deviation, mean, repeats};
use crate::support::report;

/// An engine against a copy of itself, with default settings. For a busy neighbour, two series of
/// runs go at once, each on its own core.
pub(crate) fn false_verdicts(has_neighbour: bool) {
    let cores: &[&str] = if has_neighbour {
        &["--cpus 0", "--cpus 1"]
    } else {
        &[""]
    };
    let labs = Vec::from_iter(cores.iter().map(|core| (Lab::new(), core)));
    let runs = thread::scope(|scope| {
        let series = labs.iter().map(|(lab, core)| {
            let words = format!("{} {core}", lab.benchmarks.join(" "));
            scope.spawn(move || {
                Vec::from_iter((0..repeats(30) / cores.len()).map(|_| lab.run("copy.so", &words)))
            })
        });
        Vec::from_iter(
            Vec::from_iter(series)
                .into_iter()
                .flat_map(|series| series.join().unwrap()),
        )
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
        mean(&Vec::from_iter(runs.iter().map(|run| run.seconds))),
        "s",
        None,
    );
    for phase in PHASES {
        let widths = runs.iter().flat_map(|run| run.rows(phase)).map(|row| {
            let bounds = row["low"].as_f64().zip(row["high"].as_f64());
            bounds.map_or(f64::INFINITY, |(low, high)| {
                100.0 * ((high / low).sqrt() - 1.0)
            })
        });
        report(
            &format!("  the median interval's half-width in {phase}"),
            etalon_stats::median(widths).unwrap(),
            "%",
            None,
        );
    }
}

/// On real differences between Wasmtime's settings, with the same number of rounds each.
pub(crate) fn duet_bias() {
    let (lab, rounds) = (Lab::new(), repeats(12));
    for flags in ["-Oopt-level=0", "-Wfuel=999999999999", "-Ccompiler=winch"] {
        let mut gaps = [Vec::new(), Vec::new()];
        for benchmark in &lab.benchmarks {
            let words = |schedule| {
                format!(
                    "{benchmark} --engine-flags= --engine-flags={flags} --processes {rounds} --schedule {schedule}"
                )
            };
            let [steps, duet] =
                ["lock-step", "duet"].map(|schedule| lab.run("copy.so", &words(schedule)));
            for (gaps, phase) in gaps.iter_mut().zip(PHASES) {
                let [steps, duet] = [&steps, &duet].map(|run| run.log_ratio(phase));
                println!(
                    "  {benchmark} {flags} {phase}: lock-step {:.3}, duet {:.3}",
                    steps.exp(),
                    duet.exp()
                );
                gaps.push(100.0 * (duet - steps));
            }
        }
        for (gaps, phase) in gaps.iter().zip(PHASES) {
            report(
                &format!("duet less lock-step, {flags}, {phase}"),
                mean(gaps),
                "%",
                None,
            );
            report(
                "  its standard error",
                deviation(gaps) / (gaps.len() as f64).sqrt(),
                "%",
                None,
            );
        }
    }
}

pub(crate) fn callgrind() {
    let lab = Lab::new();
    let run = lab.run(
        "copy.so",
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
