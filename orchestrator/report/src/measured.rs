//! One file's numbers with no judgement, for those who keep them.

use std::path::Path;

use etalon_model::{Event, Host, Lineage, Phase, Profile, RunHeader};
use etalon_workspace::Result;
use etalon_workspace::run_file::Text;

use crate::input::Input;
use crate::observations::{Observations, Run};

/// One engine's part of a file, on one machine.
pub struct Measured {
    /// Sightglass's files have none.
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
    pub profiles: Vec<Profile>,
}

impl Measured {
    /// With what the file lacks. `path` is what to call it.
    pub fn read(path: &Path, text: Text) -> Result<(Vec<Self>, Vec<String>)> {
        let (mut all, mut parts) = (Observations::default(), Vec::new());
        all.add(path, Input::of(path, text)?)?;
        for run in &all.runs {
            let mut hosts = Vec::new();
            for host in (0..all.benchmarks.len()).map(|row| run.host(row)) {
                hosts.extend((!hosts.contains(&host)).then_some(host));
            }
            for host in hosts {
                parts.extend(
                    run.engines
                        .iter()
                        .map(|&column| Self::of(&all, run, column, host)),
                );
            }
        }
        let unfinished = all.warnings.iter().filter(|own| own.kind == "unfinished");
        let failures =
            (all.failures.iter()).map(|own| format!("{}: {} failed", path.display(), own.place()));
        Ok((
            parts,
            unfinished
                .map(|own| own.message.clone())
                .chain(failures)
                .collect(),
        ))
    }

    fn of(all: &Observations, run: &Run, column: usize, host: Option<&Host>) -> Self {
        let (engine, is_own) = (all.engines[column].clone(), |row, own| {
            own == column && run.host(row) == host
        });
        let cells = all
            .cells
            .iter()
            .filter(|(place, _)| is_own(place.0, place.1));
        let trials = cells.flat_map(|(place, cell)| {
            let benchmark = &all.benchmarks[place.0];
            (cell.series.iter())
                .map(|(key, own)| (benchmark.clone(), key.clone(), own.values.clone()))
        });
        let profiles = all
            .profiles
            .iter()
            .filter(|(place, _)| is_own(place.0, place.1));
        Self {
            header: run.header.clone(),
            host: host.cloned(),
            arch: host.map_or(&run.arch, |own| &own.arch).clone(),
            label: engine.label,
            name: engine.name,
            rev: engine.rev,
            flags: engine.flags,
            lineage: engine.lineage,
            trials: trials.collect(),
            profiles: profiles.map(|(_, own)| own.clone()).collect(),
        }
    }
}
