//! A report as one CSV table, whose first column says what each row is.

use std::borrow::Cow;

use etalon_model::{Event, Phase, Warning};
use etalon_stats::Judgement;
use etalon_stats::Verdict;
use etalon_workspace::{Failure, Result};
use serde::Serialize;

use crate::document::Report;

#[derive(Default, Serialize)]
struct Row<'a> {
    kind: &'a str,
    benchmark: Cow<'a, str>,
    phase: Option<Phase>,
    event: Cow<'a, str>,
    engine: Cow<'a, str>,
    baseline: Cow<'a, str>,
    median: Option<f64>,
    mean: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    baseline_median: Option<f64>,
    baseline_mean: Option<f64>,
    ratio: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
    verdict: Option<Verdict>,
    observations: Option<usize>,
    more_seconds: Option<f64>,
    message: Cow<'a, str>,
    tolerated: Option<bool>,
}

/// Keeps a spreadsheet from running a text as a formula. Flags such as `-O opt-level=0` can call
/// nothing, and stay as they are.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    let is_flag = || {
        text[1..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '-')
            && !text.contains(['(', '|', '!'])
    };
    match text.starts_with(['=', '+', '@', '\t', '\r']) || (text.starts_with('-') && !is_flag()) {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

impl<'a> Row<'a> {
    fn of(
        kind: &'a str,
        benchmark: &'a str,
        (phase, event): (Phase, &'a Event),
        engine: &'a str,
    ) -> Self {
        Self {
            kind,
            benchmark: inert(benchmark),
            phase: Some(phase),
            event: inert(event.name()),
            engine: inert(engine),
            ..Self::default()
        }
    }

    fn against(
        self,
        baseline: &'a str,
        Judgement {
            ratio,
            low,
            high,
            verdict,
        }: Judgement,
    ) -> Self {
        Self {
            baseline: inert(baseline),
            ratio,
            low,
            high,
            verdict: Some(verdict),
            ..self
        }
    }
}

fn messages(warnings: &[Warning]) -> Cow<'static, str> {
    let all = Vec::from_iter(warnings.iter().map(|warning| warning.message.as_str()));
    inert(&all.join(". ")).into_owned().into()
}

fn left_out(names: &[String]) -> Cow<'static, str> {
    if names.is_empty() {
        "".into()
    } else {
        format!("leaves out {}", names.join(", ")).into()
    }
}

impl Report {
    pub fn csv(&self) -> Result<String> {
        let comparisons = self.comparisons.iter().map(|row| Row {
            median: Some(row.candidate_median),
            mean: Some(row.candidate_mean),
            baseline_median: Some(row.baseline_median),
            baseline_mean: Some(row.baseline_mean),
            observations: Some(row.observations),
            more_seconds: row.more_seconds,
            tolerated: Some(row.tolerated),
            message: messages(&row.warnings),
            ..Row::of(
                "comparison",
                &row.benchmark,
                (row.phase, &row.event),
                &row.candidate,
            )
            .against(&row.baseline, row.judgement)
        });
        let geomeans = self.geomeans.iter().map(|row| Row {
            message: left_out(&row.left_out),
            tolerated: Some(row.tolerated),
            ..Row::of("geomean", "", (row.phase, &row.event), &row.candidate)
                .against(&row.baseline, row.judgement)
        });
        let summaries = self.summaries.iter().map(|row| Row {
            median: Some(row.median),
            mean: Some(row.mean),
            min: Some(row.min),
            max: Some(row.max),
            observations: Some(row.observations),
            message: messages(&row.warnings),
            ..Row::of(
                "summary",
                &row.benchmark,
                (row.phase, &row.event),
                &row.engine,
            )
        });
        let levels = self.levels.iter().map(|row| Row {
            mean: Some(row.geomean),
            low: row.low,
            high: row.high,
            message: left_out(&row.left_out),
            ..Row::of("level", "", (row.phase, &row.event), &row.engine)
        });
        let failures = self.failures.iter().map(|failure| Row {
            kind: "failure",
            benchmark: inert(&failure.benchmark),
            engine: inert(failure.engine.as_deref().unwrap_or_default()),
            message: inert(&failure.message),
            ..Row::default()
        });
        let warnings = self.warnings.iter().map(|warning| Row {
            kind: "warning",
            message: inert(&warning.message),
            ..Row::default()
        });
        to_csv(
            comparisons
                .chain(geomeans)
                .chain(summaries)
                .chain(levels)
                .chain(failures)
                .chain(warnings),
        )
    }
}

pub(crate) fn to_csv(rows: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter()
        .try_for_each(|row| writer.serialize(row))
        .map_err(Failure::input)?;
    String::from_utf8(writer.into_inner().map_err(Failure::input)?).map_err(Failure::input)
}
