//! Whether variants that run the same code are ever called different.

use etalon_stats::median;

use crate::lab::{PHASES, half_width, repeats};
use crate::support::{Usage, etalon, report};

/// Equal bytes would not be measured. So the candidate lacks the section that names its compiler,
/// and is otherwise the same module.
const VARIANTS: [&str; 2] = ["wasm-opt", "wasm-opt --strip-producers"];

pub(crate) fn false_verdicts() {
    let targets = std::env::var("TARGETS").unwrap_or_else(|_| "default".into());
    let data = tempfile::tempdir().unwrap();
    let run = |_| {
        let mut command = etalon(&format!("run {targets} --format json"));
        command.args(VARIANTS.map(|variant| format!("--variant={variant}")));
        Usage::of(command.env("ETALON_DATA_DIR", data.path())).json()
    };
    let reports: Vec<_> = (0..repeats(15)).map(run).collect();
    let rows = |key: &'static str| {
        reports
            .iter()
            .map(move |report| report[key].as_array().unwrap())
    };
    assert!(
        rows("sizes")
            .flatten()
            .all(|size| size["identical"] == false)
    );
    let wrong = rows("comparisons")
        .zip(rows("geomeans"))
        .filter_map(|(rows, geomeans)| {
            let mut all = rows.iter().chain(geomeans);
            all.find(|row| row["verdict"] == "slower" || row["verdict"] == "faster")
        });
    let count = wrong.inspect(|row| println!("  {row}")).count();
    report(
        &format!(
            "of {} runs of like variants, with a false verdict",
            reports.len()
        ),
        count as f64,
        "",
        Some(1.0),
    );
    for phase in PHASES {
        let timed = rows("comparisons")
            .flatten()
            .filter(|row| row["phase"] == phase && row["event"] == "nanoseconds");
        let width = median(timed.map(half_width)).unwrap();
        report(
            &format!("  the median row's half-width in {phase}"),
            width,
            "%",
            None,
        );
    }
}
