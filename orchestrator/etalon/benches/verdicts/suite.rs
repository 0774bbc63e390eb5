//! Whether the default suite tells what the whole catalogue would.

use etalon_stats::mean;

use crate::lab::{PHASES, repeats};
use crate::support::{Usage, etalon, report};

/// None of these played a part in choosing the suite.
const CONFIGURATIONS: [&str; 4] = ["winch", "opt-level-0", "fuel", "bounds-checks"];

/// Both geomeans come from one run, so the host's noise is in both alike.
pub(crate) fn follows_the_catalogue() {
    let listed = Usage::of(&mut etalon("list default --format json")).json();
    let chosen = listed["benchmarks"].as_array().unwrap();
    let flags = CONFIGURATIONS
        .map(|name| format!("--engine-flags={name}"))
        .join(" ");
    let words = format!(
        "run all --engine-flags= {flags} --processes {} --iterations-per-process 3 --format json",
        repeats(5)
    );
    let run = Usage::of(&mut etalon(&words)).json();
    for (name, phase) in CONFIGURATIONS
        .iter()
        .flat_map(|name| PHASES.map(|phase| (name, phase)))
    {
        let rows = run["comparisons"].as_array().unwrap().iter();
        let rows = rows.filter(|row| {
            row["candidate"] == format!("wasmtime {name}")
                && row["phase"] == phase
                && row["event"] == "nanoseconds"
        });
        let geomean = |is_whole: bool| {
            let members = rows.clone().filter(|row| {
                is_whole
                    || chosen
                        .iter()
                        .any(|benchmark| benchmark["name"] == row["benchmark"])
            });
            mean(
                &members
                    .map(|row| row["ratio"].as_f64().unwrap().ln())
                    .collect::<Vec<_>>(),
            )
            .exp()
        };
        let whole = geomean(true);
        let part = geomean(false);
        let what = format!("{name}, {phase}: {part:.3} against {whole:.3}");
        report(&what, 100.0 * (part / whole - 1.0).abs(), "%", Some(3.0));
    }
}
