//! Whether verdicts and counts can be believed.

use std::process::Command;

use serde_json::Value;

use crate::lab::{Lab, PHASES, deviation, mean, repeats};
use crate::support::report;

/// An engine against a copy of itself, with default settings.
pub(crate) fn false_verdicts(has_neighbour: bool) {
    let (lab, runs) = (Lab::new(), repeats(30));
    // Workers take the last CPU. The neighbour keeps the first one and its memory busy.
    let mut busy = Command::new("taskset");
    busy.args(["-c", "0", "dd", "if=/dev/zero", "of=/dev/null", "bs=64M"]);
    let neighbour = has_neighbour.then(|| busy.spawn().unwrap());
    let (mut wrong, mut warned, mut seconds) = (0, 0, Vec::new());
    for _ in 0..runs {
        let run = lab.run("copy.so", &lab.benchmarks.join(" "));
        let rows = ["comparisons", "geomeans"]
            .iter()
            .flat_map(|key| run.report[key].as_array().unwrap());
        let false_rows = Vec::from_iter(
            rows.filter(|row| row["verdict"] == "slower" || row["verdict"] == "faster"),
        );
        false_rows.iter().for_each(|row| println!("  {row}"));
        wrong += u32::from(!false_rows.is_empty());
        let is_symptom = |warning: &Value| {
            ["modes", "drift", "dependence", "not-normal", "warm-up"]
                .iter()
                .any(|kind| warning["kind"] == *kind)
        };
        warned += u32::from(
            run.report["warnings"]
                .as_array()
                .unwrap()
                .iter()
                .any(is_symptom),
        );
        seconds.push(run.seconds);
    }
    if let Some(mut child) = neighbour {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    let host = if has_neighbour {
        "beside a busy neighbour"
    } else {
        "on an idle host"
    };
    report(
        &format!("of {runs} runs {host}, with a false verdict"),
        wrong.into(),
        "",
        Some(1.0),
    );
    report("  with a warning about the data", warned.into(), "", None);
    report("  their mean length", mean(&seconds), "s", None);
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
