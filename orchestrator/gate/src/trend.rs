//! A metric across commits.

use etalon_model::Warning;
use serde::Serialize;

use crate::anchor::Track;
use crate::history::{self, History};
use crate::note::Key;

#[derive(Debug, Serialize)]
pub(crate) struct Trend<'a> {
    #[serde(flatten)]
    pub key: Key,
    /// The oldest point comes first.
    pub points: Vec<Step<'a>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step<'a> {
    pub commit: &'a str,
    pub subject: &'a str,
    /// The lower median of the repeats.
    pub value: f64,
    pub repeats: usize,
    pub declared: bool,
    /// Whether the benchmark changed since the point before.
    pub restarted: bool,
}

impl History {
    /// Gives the wanted trends, and a warning of lines that cannot be read.
    pub(crate) fn trends(
        &self,
        is_wanted: impl Fn(&Key) -> bool,
    ) -> (Vec<Trend<'_>>, Option<Warning>) {
        let (series, damage) = history::series(&self.commits);
        let wanted = series.iter().filter(|(key, _)| is_wanted(&key.owned()));
        let trends = wanted.map(|(&key, points)| {
            let track = Track {
                points,
                declared: self.declared(key),
            };
            let steps = points.iter().enumerate().map(|(index, point)| {
                let commit = &self.commits[point.at];
                let previous = &points[index.saturating_sub(1)];
                Step {
                    commit: &commit.id,
                    subject: &commit.subject,
                    value: point.value(),
                    repeats: point.values.len(),
                    declared: !track.between(previous.at, point.at).is_empty(),
                    restarted: !point.is_like(previous),
                }
            });
            Trend {
                key: key.owned(),
                points: steps.collect(),
            }
        });
        (trends.collect(), damage)
    }
}

impl Trend<'_> {
    /// At most `width` bars from the lowest value to the highest, each the mean of its commits.
    pub(crate) fn sparkline(&self, width: usize) -> String {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let count = self.points.len();
        let width = width.min(self.points.len());
        let means: Vec<_> = (0..width)
            .map(|bar| {
                let points = &self.points[bar * count / width..(bar + 1) * count / width];
                points.iter().map(|point| point.value).sum::<f64>() / points.len() as f64
            })
            .collect();
        let low = means.iter().copied().fold(f64::INFINITY, f64::min);
        // The bars span 1% at least, so that a trifle does not look like a cliff.
        let range = (means.iter().copied().fold(low, f64::max) - low).max(low.abs() * 0.01);
        let bar = |mean: &f64| BARS[(((mean - low) / range * 7.0).round() as usize).min(7)];
        means.iter().map(bar).collect()
    }
}
