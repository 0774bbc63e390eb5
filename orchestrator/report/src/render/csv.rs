//! A report as one CSV table, whose first column says what each row is.

use std::borrow::Cow;

use etalon_model::{Event, Phase, Warning};
use etalon_stats::{Judgement, Verdict};
use etalon_support::Result;
use itertools::{Itertools, chain};
use serde::Serialize;

use crate::document::Report;
use crate::spreadsheet::{escape_formula, to_csv};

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

impl<'a> Row<'a> {
    fn of(
        kind: &'a str,
        benchmark: &'a str,
        phase: Phase,
        event: &'a Event,
        engine: &'a str,
    ) -> Self {
        Self {
            kind,
            benchmark: escape_formula(benchmark),
            phase: Some(phase),
            event: escape_formula(event.name()),
            engine: escape_formula(engine),
            ..Self::default()
        }
    }

    fn against(self, baseline: &'a str, judgement: Judgement) -> Self {
        Self {
            baseline: escape_formula(baseline),
            ratio: judgement.ratio,
            low: judgement.low,
            high: judgement.high,
            verdict: Some(judgement.verdict),
            ..self
        }
    }
}

fn messages(warnings: &[Warning]) -> Cow<'static, str> {
    let all = warnings
        .iter()
        .map(|warning| warning.message.as_str())
        .join(". ");
    escape_formula(&all).into_owned().into()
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
                row.phase,
                &row.event,
                &row.candidate,
            )
            .against(&row.baseline, row.judgement)
        });
        let geomeans = self.geomeans.iter().map(|row| Row {
            message: left_out(&row.left_out),
            tolerated: Some(row.tolerated),
            ..Row::of("geomean", "", row.phase, &row.event, &row.candidate)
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
                row.phase,
                &row.event,
                &row.engine,
            )
        });
        let levels = self.levels.iter().map(|row| Row {
            mean: Some(row.geomean),
            low: row.low,
            high: row.high,
            message: left_out(&row.left_out),
            ..Row::of("level", "", row.phase, &row.event, &row.engine)
        });
        let sizes = self.sizes.iter().map(|size| Row {
            kind: "size",
            benchmark: escape_formula(&size.benchmark),
            engine: escape_formula(&size.candidate),
            baseline: escape_formula(&size.baseline),
            median: Some(size.candidate_bytes as f64),
            baseline_median: Some(size.baseline_bytes as f64),
            ratio: Some(size.ratio),
            message: if size.identical { "same bytes" } else { "" }.into(),
            ..Row::default()
        });
        let failures = self.failures.iter().map(|failure| Row {
            kind: "failure",
            benchmark: escape_formula(&failure.benchmark),
            engine: escape_formula(failure.engine.as_deref().unwrap_or_default()),
            message: escape_formula(&failure.message),
            ..Row::default()
        });
        let warnings = self.warnings.iter().map(|warning| Row {
            kind: "warning",
            message: escape_formula(&warning.message),
            ..Row::default()
        });
        to_csv(chain!(
            comparisons,
            geomeans,
            sizes,
            summaries,
            levels,
            failures,
            warnings
        ))
    }
}
