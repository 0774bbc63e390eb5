//! Summarises each engine, and compares each with the first.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use etalon_model::{Event, Phase, SCHEMA, Warning};
use etalon_stats::{Estimate, Threshold, median};
use etalon_workspace::Result;

use crate::document::{Comparison, Geomean, Judgement, Report, Summary};
use crate::lineage;
use crate::observations::{Cell, Observations, Series};
use crate::units::readable;

/// Starting and stopping the meters disturbs a region this short by several percent.
const SHORTEST_NANOSECONDS: f64 = 5000.0;

type Key = (Phase, Event);

impl Report {
    /// The threshold is the first run's unless one is given.
    pub fn of_runs(paths: &[PathBuf], threshold: Option<Threshold>) -> Result<Self> {
        let mut all = Observations::read(paths)?;
        let first = all
            .runs
            .first()
            .map(|run| run.header.settings.threshold_percent);
        let mut report = Self {
            schema: SCHEMA,
            engines: all.engines.clone(),
            threshold_percent: threshold.or(first).unwrap_or_default(),
            summaries: summarise(&all),
            comparisons: Vec::new(),
            geomeans: Vec::new(),
            failures: std::mem::take(&mut all.failures),
            warnings: std::mem::take(&mut all.warnings),
        };
        for summary in &report.summaries {
            let Summary {
                benchmark,
                engine,
                phase,
                event,
                median,
                ..
            } = summary;
            report.warnings.extend(too_short(
                benchmark,
                engine,
                &(*phase, event.clone()),
                *median,
            ));
        }
        for candidate in 1..all.engines.len() {
            report.compare(&all, candidate);
        }
        Ok(report)
    }

    fn compare(&mut self, all: &Observations, candidate: usize) {
        let labels = [0, candidate].map(|engine| all.engines[engine].label.as_str());
        let mut estimates: BTreeMap<Key, HashMap<usize, Estimate>> = BTreeMap::new();
        let mut is_unpaired = false;
        let unlike = lineage::doubts(&all.engines[0], &all.engines[candidate]);
        self.warnings.extend(unlike.clone());
        for (row, benchmark) in all.benchmarks.iter().enumerate() {
            let cells = match pair(all, row, candidate) {
                Ok(cells) => cells,
                Err(why) => {
                    let message = format!(
                        "{benchmark} is left out of {} against {}, and of the geomean: {why}",
                        labels[1], labels[0]
                    );
                    self.warnings.push(Warning::new("left-out", message));
                    continue;
                }
            };
            let doubt = (cells[0].run != cells[1].run).then(separate_runs);
            is_unpaired |= doubt.is_some();
            for key in cells[0]
                .series
                .keys()
                .filter(|key| cells[1].series.contains_key(key))
            {
                let (estimate, observations) = estimate(all, cells, key);
                let medians =
                    cells.map(|cell| median(values(&cell.series[key])).unwrap_or_default());
                let short = (0..2)
                    .filter_map(|side| too_short(benchmark, labels[side], key, medians[side]));
                self.comparisons.push(Comparison {
                    benchmark: benchmark.clone(),
                    phase: key.0,
                    event: key.1.clone(),
                    baseline: labels[0].into(),
                    candidate: labels[1].into(),
                    judgement: Judgement::of(estimate, self.threshold_percent),
                    baseline_median: medians[0],
                    candidate_median: medians[1],
                    observations,
                    warnings: short.chain(doubt.clone()).chain(unlike.clone()).collect(),
                });
                if estimate.ratio.is_some_and(|ratio| ratio > 0.0) {
                    estimates
                        .entry(key.clone())
                        .or_default()
                        .insert(row, estimate);
                }
            }
        }
        if is_unpaired && !self.warnings.contains(&separate_runs()) {
            self.warnings.push(separate_runs());
        }
        for ((phase, event), by_row) in estimates {
            let parts = Vec::from_iter(
                (0..all.benchmarks.len()).filter_map(|row| by_row.get(&row).copied()),
            );
            let absent = all
                .benchmarks
                .iter()
                .enumerate()
                .filter(|(row, _)| !by_row.contains_key(row));
            self.geomeans.push(Geomean {
                phase,
                event,
                baseline: labels[0].into(),
                candidate: labels[1].into(),
                judgement: Judgement::of(Estimate::geomean(&parts), self.threshold_percent),
                benchmarks: parts.len(),
                left_out: absent.map(|(_, name)| name.clone()).collect(),
            });
        }
    }
}

fn values(series: &Series) -> Vec<f64> {
    series.iter().map(|(_, value)| *value).collect()
}

fn summarise(all: &Observations) -> Vec<Summary> {
    let cells = all.cells.iter();
    let series =
        cells.flat_map(|(place, cell)| cell.series.iter().map(move |series| (place, series)));
    let summaries = series.filter_map(|(&(row, column), ((phase, event), series))| {
        let etalon_stats::Summary {
            median,
            mean,
            min,
            max,
        } = etalon_stats::Summary::of(&values(series))?;
        Some(Summary {
            benchmark: all.benchmarks[row].clone(),
            engine: all.engines[column].label.clone(),
            phase: *phase,
            event: event.clone(),
            median,
            mean,
            min,
            max,
            observations: series.len(),
        })
    });
    summaries.collect()
}

/// The baseline's and the candidate's cells, or why they cannot be compared.
fn pair(all: &Observations, row: usize, candidate: usize) -> Result<[&Cell; 2], String> {
    let cell = |engine: usize| {
        let absent = || format!("it was not measured on {}", all.engines[engine].label);
        all.cells.get(&(row, engine)).ok_or_else(absent)
    };
    let cells = [cell(0)?, cell(candidate)?];
    match all.obstacle(cells[0], cells[1]) {
        Some(what) => Err(format!("the runs have different {what}")),
        None => Ok(cells),
    }
}

/// With the number of observations behind it.
fn estimate(all: &Observations, cells: [&Cell; 2], key: &Key) -> (Estimate, usize) {
    let (event, pairings) = (&key.1, all.benchmarks.len() * (all.engines.len() - 1));
    let risks = cells.map(|cell| {
        let run = &all.runs[cell.run];
        run.header.risk(event, pairings, run.resumptions)
    });
    let [baseline, candidate] = cells.map(|cell| &cell.series[key]);
    if cells[0].run != cells[1].run {
        let sides = (
            (&values(baseline)[..], risks[0]),
            (&values(candidate)[..], risks[1]),
        );
        return (
            Estimate::unpaired(sides.0, sides.1, event.precision()),
            baseline.len().min(candidate.len()),
        );
    }
    let pairs = baseline.iter().filter_map(|&(round, value)| {
        let at = candidate
            .binary_search_by_key(&round, |(round, _)| *round)
            .ok()?;
        Some((value, candidate[at].1))
    });
    let pairs = Vec::from_iter(pairs);
    (
        Estimate::paired(&pairs, event.precision(), risks[0]),
        pairs.len(),
    )
}

fn too_short(benchmark: &str, engine: &str, (phase, event): &Key, median: f64) -> Option<Warning> {
    (*event == Event::NANOSECONDS && median < SHORTEST_NANOSECONDS).then(|| {
        let time = readable(median, event);
        let message = format!("{benchmark} on {engine}: {phase} takes {time}, too near the cost of reading the clock; give it more work");
        Warning::new("too-short", message)
    })
}

fn separate_runs() -> Warning {
    let message = "the engines were measured in separate runs, so a change in the machine reads as \
                   a change in the engine; measure them in one run for a true verdict";
    Warning::new("separate-runs", message)
}
