//! One file's numbers with no verdicts, for storing in a history or a baseline.

use std::path::Path;

use etalon_model::{BenchmarkFailure, Host, Lineage, Profile, RunHeader, Skip, Warning};
use etalon_support::{Result, Text};
use itertools::{Itertools, iproduct};

use crate::input::Input;
use crate::observations::{Key, Observations, Run, shared_rounds};

/// One engine's part of a file, on one machine. A reference has no part of its own.
pub struct EngineResults {
    /// Sightglass's files have no header.
    pub header: Option<RunHeader>,
    pub host: Option<Host>,
    pub arch: String,
    pub label: String,
    pub name: String,
    pub rev: Option<String>,
    pub flags: Option<String>,
    pub lineage: Option<Lineage>,
    /// For each benchmark, phase and event, the median of each trial.
    pub trials: Vec<(String, Key, Vec<f64>)>,
    /// For each of those that is a time, each round's ratio to the run's reference, if it has one.
    pub ratios: Vec<(String, Key, Vec<f64>)>,
    pub failures: Vec<BenchmarkFailure>,
    pub skips: Vec<Skip>,
    /// The benchmarks that failed on the run's reference.
    pub reference_failures: Vec<String>,
    /// They have no machine code, which would be most of their size.
    pub profiles: Vec<Profile>,
}

impl EngineResults {
    /// Gives the file's parts, and a message for each thing that it lacks. Messages call it `path`.
    pub fn read(path: &Path, text: Text) -> Result<(Vec<Self>, Vec<String>)> {
        let mut all = Observations::default();
        let mut parts = Vec::new();
        all.add(path, Input::of(path, text)?)?;
        for run in &all.runs {
            if let Some(header) = &run.header {
                header
                    .check_no_variants()
                    .map_err(|failure| failure.about(path.display()))?;
            }
            let hosts = (0..all.benchmarks.len()).map(|row| run.host(row)).unique();
            for (host, &column) in iproduct!(hosts, &run.engines) {
                if Some(column) != reference_column(run) {
                    parts.push(Self::of(&all, run, column, host));
                }
            }
        }
        let unfinished = all
            .warnings
            .iter()
            .filter(|warning| warning.kind == Warning::UNFINISHED);
        let failures = all
            .failures
            .iter()
            .map(|failure| format!("{}: {} failed", path.display(), failure.place()));
        let gaps = unfinished.map(|warning| warning.message.clone());
        Ok((parts, gaps.chain(failures).collect()))
    }

    fn of(all: &Observations, run: &Run, column: usize, host: Option<&Host>) -> Self {
        let engine = all.engines[column].clone();
        let is_included = |row, engine| engine == column && run.host(row) == host;
        let cells = all
            .cells
            .iter()
            .filter(|(place, _)| is_included(place.0, place.1));
        let reference = reference_column(run);
        let reference_label = reference.map(|column| &all.engines[column].label);
        let mut ratios = Vec::new();
        for (&(row, _), cell) in cells.clone() {
            let against = reference.and_then(|column| all.cells.get(&(row, column)));
            for (key, series) in cell.series.iter().filter(|((_, event), _)| event.is_time()) {
                if let Some(base) = against.and_then(|cell| cell.series.get(key)) {
                    let rounds = shared_rounds([base, series]).into_iter();
                    let values = rounds.map(|(base, value)| value / base);
                    let values = values.filter(|ratio| ratio.is_normal()).collect();
                    ratios.push((all.benchmarks[row].clone(), key.clone(), values));
                }
            }
        }
        // A benchmark that did not build ran on no host, and goes with the first.
        let is_here = |name: &String| {
            let row = all.benchmarks.iter().position(|known| known == name);
            run.host(row.unwrap_or(0)) == host
        };
        let failures = all.failures.iter().filter(|failure| {
            failure
                .engine
                .as_ref()
                .is_none_or(|label| *label == engine.label)
                && is_here(&failure.benchmark)
        });
        let skips = all
            .skipped
            .iter()
            .filter(|skip| skip.engine == engine.label && is_here(&skip.benchmark));
        let trials = cells.flat_map(|(place, cell)| {
            let benchmark = &all.benchmarks[place.0];
            cell.series
                .iter()
                .map(|(key, series)| (benchmark.clone(), key.clone(), series.values.clone()))
        });
        let profiles = all
            .profiles
            .iter()
            .filter(|(place, _)| is_included(place.0, place.1));
        Self {
            failures: failures.cloned().collect(),
            skips: skips.cloned().collect(),
            reference_failures: all
                .failures
                .iter()
                .filter(|failure| {
                    reference_label.is_some() && failure.engine.as_ref() == reference_label
                })
                .map(|failure| failure.benchmark.clone())
                .collect(),
            ratios,
            header: run.header.clone(),
            host: host.cloned(),
            arch: host.map_or(&run.arch, |host| &host.arch).clone(),
            label: engine.label,
            name: engine.name,
            rev: engine.rev,
            flags: engine.flags,
            lineage: engine.lineage,
            trials: trials.collect(),
            profiles: profiles
                .map(|(_, profile)| Profile {
                    code: Vec::new(),
                    ..profile.clone()
                })
                .collect(),
        }
    }
}

fn reference_column(run: &Run) -> Option<usize> {
    let engines = &run.header.as_ref()?.engines;
    let position = engines.iter().position(|engine| engine.is_reference)?;
    run.engines.get(position).copied()
}
