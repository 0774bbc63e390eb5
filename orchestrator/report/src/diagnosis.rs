//! What is doubtful about a series, and what to do about it.

use etalon_model::{Event, Phase, Warning};
use etalon_stats::{Examiner, Symptom};
use itertools::chain;

use crate::observations::{Key, Series};
use crate::units::{digits, readable};

/// Starting and stopping the meters disturbs a region this short by several percent.
const SHORTEST_NANOSECONDS: f64 = 5000.0;

pub(crate) fn logs(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values
        .into_iter()
        .map(f64::ln)
        .filter(|log| log.is_finite())
        .collect()
}

/// Warns about one engine's iterations. `place` names the benchmark and the engine.
pub(crate) fn of_trials(
    examiner: Option<Examiner>,
    place: &str,
    key: &Key,
    series: &Series,
    median: f64,
) -> Vec<Warning> {
    let (phase, event) = key;
    let is_time = event.name().ends_with("nanoseconds")
        && (examiner.is_some() || *event == Event::NANOSECONDS);
    let short = (is_time && median < SHORTEST_NANOSECONDS).then(|| {
        let time = readable(median, event);
        let message = format!("{place}: {phase} takes {time}, too near the cost of reading the clock; give it more work");
        Warning::new("too-short", message)
    });
    let warm_up = examiner.and_then(|examiner| examiner.warm_up(&series.excess));
    let warm_up = warm_up.map(|symptom| describe(place, *phase, symptom));
    chain!(short, warm_up).collect()
}

pub(crate) fn describe(place: &str, phase: Phase, symptom: Symptom) -> Warning {
    let (kind, text) = match symptom {
        Symptom::Modes(ratio) => (
            "modes",
            format!(
                "falls into two groups {}x apart, so its interval is wide; look at the HTML report, \
                 and try `etalon denoise` or --measure callgrind",
                digits(ratio)
            ),
        ),
        Symptom::Drift => (
            "drift",
            "drifted from round to round, so its interval may be too narrow; let the host settle, and run again".into(),
        ),
        Symptom::Dependence => (
            "dependence",
            "is alike in neighbouring rounds, so its interval may be too narrow; stop other programs, and run again".into(),
        ),
        Symptom::NotNormal => (
            "not-normal",
            "is far from normal (Shapiro-Wilk), which an interval from few rounds assumes; take 50 rounds with --processes".into(),
        ),
        Symptom::WarmUp(ratio) => (
            "warm-up",
            format!(
                "is still warming up, and reads {}x its last iteration; raise --iterations-per-process",
                digits(ratio)
            ),
        ),
    };
    Warning::new(kind, format!("{place}: {phase} {text}"))
}
