//! One file's numbers with no verdicts, for storing in a history or a baseline.

use std::path::Path;

use etalon_model::{Event, Host, Lineage, Phase, Profile, RunHeader};
use etalon_support::{Result, Text};
use itertools::{Itertools, iproduct};

use crate::input::Input;
use crate::observations::{Observations, Run};

/// One engine's part of a file, on one machine.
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
    pub trials: Vec<(String, (Phase, Event), Vec<f64>)>,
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
                (header.check_no_variants()).map_err(|failure| failure.about(path.display()))?;
            }
            let hosts = (0..all.benchmarks.len()).map(|row| run.host(row)).unique();
            for (host, &column) in iproduct!(hosts, &run.engines) {
                parts.push(Self::of(&all, run, column, host));
            }
        }
        let unfinished = all
            .warnings
            .iter()
            .filter(|warning| warning.kind == "unfinished");
        let failures = (all.failures.iter())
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
        let trials = cells.flat_map(|(place, cell)| {
            let benchmark = &all.benchmarks[place.0];
            (cell.series.iter())
                .map(|(key, series)| (benchmark.clone(), key.clone(), series.values.clone()))
        });
        let profiles = all
            .profiles
            .iter()
            .filter(|(place, _)| is_included(place.0, place.1));
        Self {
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
