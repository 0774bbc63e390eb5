//! Any two runs, side by side.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::Event;
use etalon_report::words;
use etalon_stats::{Estimate, Judgement, Risk, Stopping, Threshold, Verdict, median};
use itertools::Itertools;
use rusqlite::Connection;
use serde::Serialize;

use super::profiles::{self, ProfileComparison};
use super::series::{self, Series};
use super::{Run, run, samples};
use crate::Result;

#[derive(Serialize)]
struct Row {
    series: i64,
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
    profiles: Vec<ProfileComparison>,
    warnings: Vec<String>,
}

type Side = BTreeMap<(String, String, String, Option<String>), (Series, Vec<f64>)>;

fn side(db: &Connection, run: i64) -> Result<Side> {
    let entry = |(id, values)| {
        let series = series::one(db, id)?;
        let key = (
            series.benchmark.clone(),
            series.phase.clone(),
            series.event.clone(),
            series.digest.clone(),
        );
        Ok((key, (series, values)))
    };
    samples(db, run)?.into_iter().map(entry).collect()
}

pub fn compare(db: &Connection, runs: [i64; 2]) -> Result<Comparison> {
    let baseline = run(db, runs[0])?;
    let candidate = run(db, runs[1])?;
    if baseline.conditions != candidate.conditions {
        let name = |run: &Run| run.conditions.clone().unwrap_or("the usual ones".into());
        let before = name(&baseline);
        let after = name(&candidate);
        let warning = format!(
            "These runs are not compared, since they were measured under different conditions ({before} against {after}). Choose two that are alike."
        );
        return Ok(Comparison {
            baseline,
            candidate,
            comparisons: Vec::new(),
            profiles: Vec::new(),
            warnings: vec![warning],
        });
    }
    let before = side(db, runs[0])?;
    let after = side(db, runs[1])?;
    let is_paired = baseline.upload == candidate.upload && baseline.format == "etalon";
    let machines_differ = baseline.machine_id != candidate.machine_id;
    let shared: Vec<_> = after
        .iter()
        .filter_map(|(key, side)| Some((&before.get(key)?.1, side)))
        .collect();
    // Either run may have stopped when its data looked settled.
    let risk = Risk::per_row(1.0, shared.len(), Stopping::Adaptive, 0);
    let mut comparisons: Vec<_> = shared
        .into_iter()
        .map(|(old, (series, new))| {
            let precision = match Event::named(&series.event) {
                event if Event::KNOWN.contains(&event) => event.precision(),
                _ => etalon_stats::Precision::Steps(0.0),
            };
            let mut estimate = if is_paired {
                let pairs: Vec<_> = old.iter().copied().zip(new.iter().copied()).collect();
                Estimate::paired(&pairs, precision, risk)
            } else {
                Estimate::unpaired(old, new, precision, [risk; 2])
            };
            estimate.interval.take_if(|_| machines_differ);
            let judgement = Judgement::of(estimate, Threshold::default());
            Row {
                series: series.id,
                benchmark: series.benchmark.clone(),
                phase: series.phase.clone(),
                event: series.event.clone(),
                baseline_median: median(old.iter().copied()),
                candidate_median: median(new.iter().copied()),
                interval: if machines_differ {
                    String::new()
                } else {
                    words::interval(judgement)
                },
                judgement: if series.higher_is_better {
                    judgement.where_higher_is_better()
                } else {
                    judgement
                },
            }
        })
        .collect();
    comparisons.sort_by_cached_key(|row| {
        let order = [Verdict::Slower, Verdict::Faster, Verdict::Unsure];
        let size = row.judgement.ratio.map_or(0.0, |ratio| ratio.ln().abs());
        let rank = order
            .iter()
            .position(|verdict| *verdict == row.judgement.verdict);
        (
            rank.unwrap_or(order.len()),
            std::cmp::Reverse(size.to_bits()),
        )
    });
    let mut warnings = Vec::new();
    if machines_differ {
        warnings.push("These runs are from different machines, so no row has a verdict.".into());
    } else if !is_paired {
        warnings.push("These were not measured in the same rounds, so a change in the machine reads as a change in the engine.".into());
    }
    let lone = before
        .keys()
        .chain(after.keys())
        .filter(|key| before.contains_key(key) != after.contains_key(key));
    let lone: BTreeSet<_> = lone.map(|key| &*key.0).collect();
    if !lone.is_empty() {
        let listed = lone.iter().copied().take(10).join(", ");
        warnings.push(format!(
            "Values of {} benchmarks are left out, since one run lacks them or has another digest: {}{}",
            lone.len(),
            listed,
            if lone.len() > 10 { "…" } else { "." }
        ));
    }
    let first: Vec<_> = comparisons.iter().map(|row| &*row.benchmark).collect();
    Ok(Comparison {
        profiles: profiles::between(db, runs, &first)?,
        baseline,
        candidate,
        comparisons,
        warnings,
    })
}
