//! The plot of compilation against execution. Places are percentages, and both axes are logarithmic.

use etalon_model::Phase;
use itertools::Itertools;
use serde::Serialize;

use super::plots::percent;
use crate::document::Report;
use crate::units::readable;

/// About the room that a label takes.
const LABEL_WIDTH: f64 = 30.0;
const LABEL_HEIGHT: f64 = 5.0;

#[derive(Serialize)]
pub(super) struct Scatter {
    points: Vec<Point>,
    /// The place and the text of each power of ten.
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
}

#[derive(Serialize)]
struct Point {
    /// The engine's place in the legend.
    engine: usize,
    label: String,
    title: String,
    x: f64,
    y: f64,
    /// A label moves down until it is clear of the others.
    label_y: f64,
}

/// The powers of ten around some values.
struct Axis {
    low: i32,
    high: i32,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Option<Self> {
        let (low, high) = values.map(f64::log10).minmax().into_option()?;
        Some(Self {
            low: low.floor() as i32,
            high: high.floor() as i32 + 1,
        })
    }

    fn fraction(&self, value: f64) -> f64 {
        (value.log10() - f64::from(self.low)) / f64::from(self.high - self.low)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.low..=self.high).map(|power| 10_f64.powi(power))
    }
}

impl Scatter {
    /// It has the engines that are ranked in both phases, by the deciding event.
    pub(super) fn of(report: &Report) -> Option<Self> {
        let event = &report.deciding_event;
        let geomean = |phase, label: &str| {
            let mut rankings = report.rankings.iter();
            let ranking =
                rankings.find(|ranking| ranking.phase == phase && ranking.event == *event)?;
            Some(
                ranking
                    .engines
                    .iter()
                    .find(|row| row.engine == label)?
                    .geomean,
            )
        };
        let costs: Vec<_> = (report.engines.iter().enumerate())
            .filter_map(|(index, engine)| {
                let compilation = geomean(Phase::Compilation, &engine.label)?;
                Some((
                    index,
                    compilation,
                    geomean(Phase::Execution, &engine.label)?,
                ))
            })
            .sorted_by(|(_, _, a), (_, _, b)| b.total_cmp(a))
            .collect();
        let across = Axis::around(costs.iter().map(|&(_, compilation, _)| compilation))?;
        let up = Axis::around(costs.iter().map(|&(_, _, execution)| execution))?;
        let x = |value| percent(across.fraction(value));
        let y = |value| percent(1.0 - up.fraction(value));
        let mut points: Vec<Point> = Vec::new();
        for (engine, compilation, execution) in costs {
            let label = report.engines[engine].label.clone();
            let beside = points
                .iter()
                .filter(|other| (other.x - x(compilation)).abs() < LABEL_WIDTH);
            let label_y = beside
                .map(|other| other.label_y + LABEL_HEIGHT)
                .fold(y(execution), f64::max);
            points.push(Point {
                engine,
                title: format!(
                    "{label}: compilation {}, execution {}",
                    readable(compilation, event),
                    readable(execution, event)
                ),
                label,
                x: x(compilation),
                y: y(execution),
                label_y,
            });
        }
        Some(Self {
            points,
            x_ticks: across
                .ticks()
                .map(|tick| (x(tick), readable(tick, event)))
                .collect(),
            y_ticks: up
                .ticks()
                .map(|tick| (y(tick), readable(tick, event)))
                .collect(),
        })
    }
}
