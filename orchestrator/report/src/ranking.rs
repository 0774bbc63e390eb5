//! Puts more than two engines in order, over the benchmarks that all of them ran.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::{Event, Phase};
use etalon_stats::{Estimate, mean};
use itertools::Itertools;
use serde::Serialize;

use crate::observations::{Key, Observations};

#[derive(Debug, Serialize)]
pub(crate) struct Ranking {
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) benchmarks: usize,
    pub(crate) left_out: Vec<String>,
    /// Those that have the phase, with the lowest geomean first. With no benchmark, there are none.
    pub(crate) engines: Vec<Ranked>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Ranked {
    pub(crate) engine: String,
    /// One more than the number of engines that are surely ahead of it.
    pub(crate) rank: usize,
    pub(crate) geomean: f64,
    /// This and its bounds are against the first engine.
    pub(crate) ratio: f64,
    pub(crate) low: Option<f64>,
    pub(crate) high: Option<f64>,
}

impl Observations {
    pub(crate) fn is_ranked(&self) -> bool {
        self.engines.len() > 2
            && !(0..self.engines.len()).any(|column| self.compares_variants(column))
    }

    pub(crate) fn rankings(&self) -> Vec<Ranking> {
        if !self.is_ranked() {
            return Vec::new();
        }
        let mut columns: BTreeMap<&Key, BTreeSet<usize>> = BTreeMap::new();
        for (&(_, column), cell) in &self.cells {
            for key in cell.series.keys() {
                columns.entry(key).or_default().insert(column);
            }
        }
        let contested = columns.into_iter().filter(|(_, columns)| columns.len() > 1);
        contested
            .map(|(key, columns)| self.rank(key, &columns.into_iter().collect_vec()))
            .collect()
    }

    fn rank(&self, key: &Key, columns: &[usize]) -> Ranking {
        let cost = |row, column| {
            let [_, cell] = self.comparable_cells(row, [columns[0], column]).ok()?;
            // A geomean can hold no zero.
            Some(mean(&cell.series.get(key)?.iterations)).filter(|&cost| cost > 0.0)
        };
        let rows: Vec<_> = (0..self.benchmarks.len())
            .filter(|&row| columns.iter().all(|&column| cost(row, column).is_some()))
            .collect();
        let geomean = |column| {
            let costs = rows.iter().filter_map(|&row| cost(row, column));
            mean(&costs.map(f64::ln).collect_vec()).exp()
        };
        let order: Vec<_> = (columns.iter().filter(|_| !rows.is_empty()))
            .map(|&column| (column, geomean(column)))
            .sorted_by(|(_, a), (_, b)| a.total_cmp(b))
            .collect();
        let place = |(index, &(column, geomean)): (usize, &(usize, f64))| {
            let against =
                |&(other, _): &(usize, f64)| self.ratio(&rows, [other, column], key).interval;
            let intervals: Vec<_> = order[..index].iter().map(against).collect();
            let ahead = intervals
                .iter()
                .flatten()
                .filter(|interval| interval.low > 1.0);
            let interval = intervals.first().copied().flatten();
            Ranked {
                engine: self.engines[column].label.clone(),
                rank: 1 + ahead.count(),
                geomean,
                ratio: geomean / order[0].1,
                low: interval.map(|interval| interval.low),
                high: interval.map(|interval| interval.high),
            }
        };
        Ranking {
            phase: key.0,
            event: key.1.clone(),
            benchmarks: rows.len(),
            left_out: self.names_but(0..self.benchmarks.len(), rows.iter().copied()),
            engines: order.iter().enumerate().map(place).collect(),
        }
    }

    /// The geomean of the second engine's ratios to the first.
    fn ratio(&self, rows: &[usize], columns: [usize; 2], key: &Key) -> Estimate {
        let alone = |&row: &usize| {
            let cells = columns.map(|column| &self.cells[&(row, column)]);
            let shares = self.geomean_count() * rows.len();
            let risks = cells.map(|cell| self.runs[cell.run].plan.geomean_risk(&key.1, shares));
            self.estimate(cells, key, risks)
        };
        self.paired_geomean(rows.iter().copied(), columns, key)
            .unwrap_or_else(|| Estimate::geomean(&rows.iter().map(alone).collect_vec()))
    }
}
