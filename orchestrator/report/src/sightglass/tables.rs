//! What Sightglass's `summarize` and `effect-size` print for other programs.

use std::borrow::Cow;

use etalon_model::Phase;
use etalon_stats::Verdict;
use etalon_support::Result;
use etalon_support::json_lines::to_line;
use serde::Serialize;

use super::row::{Capitalised, Format};
use crate::document::Report;
use crate::spreadsheet::{escape_formula, to_csv};

#[derive(Serialize)]
struct Summary<'a> {
    arch: Cow<'a, str>,
    engine: Cow<'a, str>,
    engine_flags: Option<Cow<'a, str>>,
    wasm: Cow<'a, str>,
    #[serde(with = "Capitalised")]
    phase: Phase,
    event: Cow<'a, str>,
    min: u64,
    max: u64,
    median: u64,
    mean: f64,
    mean_deviation: f64,
}

#[derive(Serialize)]
struct EffectSize<'a> {
    arch: Cow<'a, str>,
    wasm: Cow<'a, str>,
    #[serde(with = "Capitalised")]
    phase: Phase,
    event: Cow<'a, str>,
    a_engine: Cow<'a, str>,
    a_engine_flags: Option<Cow<'a, str>>,
    a_mean: f64,
    b_engine: Cow<'a, str>,
    b_engine_flags: Option<Cow<'a, str>>,
    b_mean: f64,
    significance_level: f64,
    half_width_confidence_interval: Option<f64>,
    ratio: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
    verdict: Verdict,
}

impl Format {
    fn text(self, text: &str) -> Cow<'_, str> {
        if self == Self::Csv {
            escape_formula(text)
        } else {
            text.into()
        }
    }

    fn print(self, rows: impl Iterator<Item = impl Serialize>) -> Result<String> {
        match self {
            Self::Json => to_line(&rows.collect::<Vec<_>>()),
            Self::Csv => to_csv(rows),
        }
    }
}

impl Report {
    /// Summarises over all iterations, as Sightglass does.
    pub fn sightglass_summaries(&self, format: Format) -> Result<String> {
        let all = &self.observations;
        format.print(self.summaries.iter().filter_map(|row| {
            let cell = all.cells.get(&row.place)?;
            let engine = &all.engines[row.place.1];
            let counts = &cell.series.get(&(row.phase, row.event.clone()))?.iterations;
            let summary = etalon_stats::Summary::of(counts)?;
            let mean = summary.mean;
            Some(Summary {
                arch: format.text(&all.runs[cell.run].arch),
                engine: format.text(engine.label_without_flags()),
                engine_flags: engine.flags.as_deref().map(|flags| format.text(flags)),
                wasm: format.text(&row.benchmark),
                phase: row.phase,
                event: format.text(row.event.name()),
                min: summary.min as u64,
                max: summary.max as u64,
                median: summary.median as u64,
                mean,
                mean_deviation: counts.iter().map(|count| (count - mean).abs()).sum::<f64>()
                    / counts.len() as f64,
            })
        }))
    }

    /// The means are over all iterations. The half width covers our interval, so that a difference
    /// of means beyond it is one that we would stand by too.
    pub fn sightglass_effect_sizes(&self, format: Format) -> Result<String> {
        let all = &self.observations;
        format.print(self.comparisons.iter().filter_map(|row| {
            let (benchmark, columns) = row.place;
            let judgement = row.judgement;
            let mean = |column| {
                let series = all
                    .cells
                    .get(&(benchmark, column))?
                    .series
                    .get(&(row.phase, row.event.clone()))?;
                Some(etalon_stats::Summary::of(&series.iterations)?.mean)
            };
            let a_mean = mean(columns[0])?;
            let b_mean = mean(columns[1])?;
            let [a, b] = columns.map(|column| &all.engines[column]);
            let half_width = |(low, high): (f64, f64)| {
                (b_mean - a_mean * low)
                    .abs()
                    .max((a_mean * high - b_mean).abs())
            };
            Some(EffectSize {
                arch: format.text(&all.runs[all.cells.get(&(benchmark, columns[0]))?.run].arch),
                wasm: format.text(&row.benchmark),
                phase: row.phase,
                event: format.text(row.event.name()),
                a_engine: format.text(a.label_without_flags()),
                a_engine_flags: a.flags.as_deref().map(|flags| format.text(flags)),
                b_engine: format.text(b.label_without_flags()),
                b_engine_flags: b.flags.as_deref().map(|flags| format.text(flags)),
                significance_level: self.risk,
                half_width_confidence_interval: judgement.low.zip(judgement.high).map(half_width),
                ratio: judgement.ratio,
                low: judgement.low,
                high: judgement.high,
                verdict: judgement.verdict,
                a_mean,
                b_mean,
            })
        }))
    }
}
