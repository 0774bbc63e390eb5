//! Any two runs, side by side.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use etalon_model::Event;
use etalon_report::words;
use etalon_stats::{
    Estimate, Judgement, Precision, Risk, Scatter, Stopping, Threshold, Verdict, median,
};
use itertools::{Itertools, chain};
use rusqlite::Connection;
use serde::Serialize;

use super::profiles::{self, ProfileComparison};
use super::series::{self, Series};
use super::{FailedBenchmark, Run, failures, run, samples};
use crate::{Result, SeriesKind};

#[derive(Serialize)]
struct Row {
    series: i64,
    series_kind: SeriesKind,
    benchmark: String,
    phase: String,
    event: String,
    baseline_median: Option<f64>,
    candidate_median: Option<f64>,
    /// `slower` is for the worse, whichever way that is.
    #[serde(flatten)]
    judgement: Judgement,
    interval: String,
}

#[derive(Serialize)]
pub struct Comparison {
    baseline: Run,
    candidate: Run,
    /// The order is slower, faster, unsure and same, with the largest first within each.
    comparisons: Vec<Row>,
    baseline_failures: Vec<FailedBenchmark>,
    candidate_failures: Vec<FailedBenchmark>,
    profiles: Vec<ProfileComparison>,
    warnings: Vec<String>,
}

type Side = BTreeMap<(String, String, String, Option<String>), (Series, Vec<f64>)>;

/// How two runs stand to each other.
struct Pairing {
    /// Whether they were measured in the same rounds.
    is_paired: bool,
    /// Whether their times are compared as ratios to a reference that they share.
    by_ratios: bool,
    machines_differ: bool,
}

impl Pairing {
    fn of(baseline: &Run, candidate: &Run) -> Self {
        let is_paired = baseline.upload == candidate.upload && baseline.format == "etalon";
        Self {
            is_paired,
            by_ratios: !is_paired
                && baseline.reference.is_some()
                && baseline.reference == candidate.reference,
            machines_differ: baseline.machine_id != candidate.machine_id,
        }
    }

    fn side(&self, db: &Connection, run: i64) -> Result<Side> {
        let mut side = Side::new();
        // A run's ratios follow its times, and so take their places.
        for (id, values) in samples(db, run)? {
            let series = series::one_series(db, id)?;
            let key = (
                series.benchmark.clone(),
                series.phase.clone(),
                series.event.clone(),
                series.digest.clone(),
            );
            if self.by_ratios || series.kind == SeriesKind::Measured {
                side.insert(key, (series, values));
            }
        }
        Ok(side)
    }

    fn estimate(&self, series: &Series, old: &[f64], new: &[f64], rows: usize) -> Estimate {
        let event = Event::named(&series.event);
        let precision = match series.kind {
            SeriesKind::Measured if Event::KNOWN.contains(&event) => event.precision(),
            _ => Precision::Steps(0.0),
        };
        // Either run may have stopped when its data looked settled.
        let risk = Risk::per_row(1.0, rows, Stopping::Adaptive, 0);
        match series.deviation.zip(series.freedom) {
            _ if self.is_paired => {
                let pairs: Vec<_> = old.iter().copied().zip(new.iter().copied()).collect();
                Estimate::paired(&pairs, precision, risk)
            }
            Some((deviation, freedom)) if chain!(old, new).all(|value| *value > 0.0) => {
                let risk = Risk::per_row(1.0, rows, Stopping::Fixed, 0);
                Scatter { deviation, freedom }.compare(old, new, precision, risk)
            }
            _ => Estimate::unpaired(old, new, precision, [risk; 2]),
        }
    }

    fn row(&self, sides: [&(Series, Vec<f64>); 2], rows: usize) -> Row {
        let [(former, old), (series, new)] = sides;
        // A ratio's series goes on across processors, and any other ends with its machine.
        let has_verdict = !self.machines_differ || former.id == series.id;
        let mut estimate = self.estimate(series, old, new, rows);
        estimate.interval.take_if(|_| !has_verdict);
        let judgement = Judgement::of(estimate, Threshold::default());
        Row {
            series: series.id,
            series_kind: series.kind,
            benchmark: series.benchmark.clone(),
            phase: series.phase.clone(),
            event: series.event.clone(),
            baseline_median: median(old.iter().copied()),
            candidate_median: median(new.iter().copied()),
            interval: if has_verdict {
                words::interval(judgement)
            } else {
                String::new()
            },
            judgement: if series.higher_is_better {
                judgement.where_higher_is_better()
            } else {
                judgement
            },
        }
    }

    fn warnings(&self, baseline: &Run, candidate: &Run) -> Vec<String> {
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let host = match self {
            Self {
                is_paired: true, ..
            } => None,
            Self {
                by_ratios: true,
                machines_differ: true,
                ..
            } if baseline.machine == candidate.machine => Some(
                "These runs are from different processors, so only their ratios to the reference have verdicts.",
            ),
            Self {
                machines_differ: true,
                ..
            } => Some("These runs are from different machines, so no row has a verdict."),
            Self {
                by_ratios: true, ..
            } => None,
            _ if differ(&baseline.system, &candidate.system) => Some(
                "The host changed between these runs, which may read as a change in the engine.",
            ),
            _ => Some(
                "These were not measured in the same rounds, so a change in the machine reads as a change in the engine.",
            ),
        };
        let image = differ(&baseline.image, &candidate.image)
            .then_some("Different images built these engines.");
        chain!(host, image).map(String::from).collect()
    }
}

pub fn compare(db: &Connection, runs: [i64; 2]) -> Result<Comparison> {
    let mut comparison = Comparison {
        baseline: run(db, runs[0])?,
        candidate: run(db, runs[1])?,
        comparisons: Vec::new(),
        baseline_failures: failures::of_run(db, runs[0])?,
        candidate_failures: failures::of_run(db, runs[1])?,
        profiles: Vec::new(),
        warnings: Vec::new(),
    };
    let Comparison {
        baseline,
        candidate,
        ..
    } = &comparison;
    if baseline.conditions != candidate.conditions {
        let name = |run: &Run| run.conditions.clone().unwrap_or("the usual ones".into());
        let before = name(baseline);
        let after = name(candidate);
        comparison.warnings.push(format!(
            "These runs are not compared, since they were measured under different conditions ({before} against {after}). Choose two that are alike."
        ));
        return Ok(comparison);
    }
    let pairing = Pairing::of(baseline, candidate);
    comparison.warnings = pairing.warnings(baseline, candidate);
    let before = pairing.side(db, runs[0])?;
    let after = pairing.side(db, runs[1])?;
    let shared = after
        .iter()
        .filter_map(|(key, side)| Some([before.get(key)?, side]));
    let shared: Vec<_> = shared
        .filter(|[old, new]| old.0.kind == new.0.kind)
        .collect();
    let rows = shared.iter().map(|&sides| pairing.row(sides, shared.len()));
    comparison.comparisons = rows.sorted_by_cached_key(rank).collect();

    let compared: BTreeSet<_> = shared
        .iter()
        .flatten()
        .map(|(series, _)| series.id)
        .collect();
    let mut lone: BTreeSet<_> = chain!(before.values(), after.values())
        .filter(|(series, _)| !compared.contains(&series.id))
        .map(|(series, _)| &*series.benchmark)
        .collect();
    for failure in chain!(
        &comparison.baseline_failures,
        &comparison.candidate_failures
    ) {
        lone.remove(&*failure.benchmark);
    }
    if !lone.is_empty() {
        comparison.warnings.push(format!(
            "Values of {} benchmarks are left out, since one run lacks them or has another digest: {}{}",
            lone.len(),
            lone.iter().take(10).join(", "),
            if lone.len() > 10 { "…" } else { "." }
        ));
    }
    let first: Vec<_> = comparison
        .comparisons
        .iter()
        .map(|row| &*row.benchmark)
        .collect();
    comparison.profiles = profiles::between(db, runs, &first)?;
    Ok(comparison)
}

fn rank(row: &Row) -> impl Ord + use<> {
    let order = [Verdict::Slower, Verdict::Faster, Verdict::Unsure];
    let size = row.judgement.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    let rank = order
        .iter()
        .position(|verdict| *verdict == row.judgement.verdict);
    (rank.unwrap_or(order.len()), Reverse(size.to_bits()))
}
