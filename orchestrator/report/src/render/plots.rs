//! The geometry of the HTML page's plots. Places are percentages of a plot's width or height.

use etalon_model::Event;
use etalon_stats::Estimate;
use itertools::Itertools;
use serde::Serialize;

use super::Line;
use crate::observations::Series;
use crate::units::readable;
use crate::words::factor;

const BINS: usize = 24;
/// A plot of more rounds shows every second, third and so on.
const MOST_POINTS: usize = 150;

pub(super) fn percent(fraction: f64) -> f64 {
    (1000.0 * fraction.clamp(0.0, 1.0)).round() / 10.0
}

/// Ratios on a logarithmic axis with 1 in the middle.
#[derive(Serialize)]
pub(super) struct Intervals {
    /// What the ends of the axis stand for.
    reach: String,
    /// Where the threshold's band begins, and its width.
    band: [f64; 2],
    /// For each line: the low end, the estimate and the high end.
    marks: Vec<[Option<f64>; 3]>,
}

impl Intervals {
    pub(super) fn of(lines: &[Line], threshold_percent: f64) -> Self {
        let band = (threshold_percent / 100.0).ln_1p();
        let size = |ratio: Option<f64>| {
            ratio
                .map(|ratio| ratio.ln().abs())
                .filter(|size| size.is_finite())
        };
        let estimates = lines
            .iter()
            .filter_map(|line| size(line.judgement.ratio))
            .fold(0.0, f64::max);
        let ends = lines
            .iter()
            .filter_map(|line| Some(size(line.judgement.low)?.max(size(line.judgement.high)?)));
        // A few very wide intervals run off the ends rather than squeeze the others.
        let usual = etalon_stats::median(ends)
            .unwrap_or(0.0)
            .min(estimates + 1.0);
        let reach = 1.3 * estimates.max(usual).max(2.0 * band).max(0.01);
        let place = |log: f64| percent(0.5 + log / reach / 2.0);
        let marks = |line: &Line| {
            let Estimate { ratio, interval } = line.judgement.estimate();
            [
                interval.map(|bounds| bounds.low),
                ratio,
                interval.map(|bounds| bounds.high),
            ]
            .map(|ratio| Some(place(ratio?.ln())))
        };
        Self {
            reach: factor(reach.exp()),
            band: [place(-band), percent(band / reach)],
            marks: lines.iter().map(marks).collect(),
        }
    }
}

/// One phase of one benchmark: each engine's observations in order, and their distribution, on one scale.
#[derive(Serialize)]
pub(super) struct Samples {
    title: String,
    low: String,
    high: String,
    engines: Vec<Trace>,
}

#[derive(Serialize)]
struct Trace {
    /// The engine's place in the legend.
    engine: usize,
    points: Vec<[f64; 2]>,
    /// Each bar's top and length.
    bars: Vec<[f64; 2]>,
}

impl Samples {
    pub(super) fn of(title: String, event: &Event, all: &[(usize, &Series)]) -> Option<Self> {
        let values = all.iter().flat_map(|(_, series)| &series.values);
        let (low, high) = values.copied().minmax().into_option()?;
        let depth = |value: f64| {
            if high > low {
                (high - value) / (high - low)
            } else {
                0.5
            }
        };
        let trace = |&(engine, series): &(usize, &Series)| {
            let count = series.values.len();
            let points = series
                .values
                .iter()
                .enumerate()
                .step_by(count.div_ceil(MOST_POINTS).max(1));
            let points = points.map(|(index, &value)| {
                [
                    percent((index as f64 + 0.5) / count as f64),
                    percent(depth(value)),
                ]
            });
            let mut bins = [0_u32; BINS];
            for &value in &series.values {
                bins[((depth(value) * BINS as f64) as usize).min(BINS - 1)] += 1;
            }
            let tallest = f64::from(bins.into_iter().max().unwrap_or(1));
            let bars = bins.into_iter().enumerate().filter(|(_, count)| *count > 0);
            let bars = bars.map(|(bin, count)| {
                [
                    percent(bin as f64 / BINS as f64),
                    percent(f64::from(count) / tallest),
                ]
            });
            Trace {
                engine,
                points: points.collect(),
                bars: bars.collect(),
            }
        };
        Some(Self {
            title,
            low: readable(low, event),
            high: readable(high, event),
            engines: all.iter().map(trace).collect(),
        })
    }
}
