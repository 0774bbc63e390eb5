//! One file's numbers with no judgement, for those who keep them.

use std::path::Path;

use etalon_model::{Event, Lineage, Phase, Profile, RunHeader};
use etalon_workspace::Result;
use etalon_workspace::run_file::Text;

use crate::input::Input;
use crate::observations::Observations;

/// One engine's part of a file.
pub struct Measured {
    /// Sightglass's files have none.
    pub header: Option<RunHeader>,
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
        let mut all = Observations::default();
        all.add(path, Input::of(path, text)?)?;
        let of = |(run, column): (&crate::observations::Run, usize)| {
            let engine = all.engines[column].clone();
            let cells = all.cells.iter().filter(|(place, _)| place.1 == column);
            let trials = cells.flat_map(|(place, cell)| {
                let benchmark = &all.benchmarks[place.0];
                (cell.series.iter())
                    .map(|(key, own)| (benchmark.clone(), key.clone(), own.values.clone()))
            });
            let profiles = all.profiles.iter().filter(|(place, _)| place.1 == column);
            Self {
                header: run.header.clone(),
                arch: run.arch.clone(),
                label: engine.label,
                name: engine.name,
                rev: engine.rev,
                flags: engine.flags,
                lineage: engine.lineage,
                trials: trials.collect(),
                profiles: profiles.map(|(_, own)| own.clone()).collect(),
            }
        };
        let columns =
            (all.runs.iter()).flat_map(|run| run.engines.iter().map(move |own| (run, *own)));
        let unfinished = all.warnings.iter().filter(|own| own.kind == "unfinished");
        let failures =
            (all.failures.iter()).map(|own| format!("{}: {} failed", path.display(), own.place()));
        let gaps = unfinished.map(|own| own.message.clone()).chain(failures);
        Ok((columns.map(of).collect(), gaps.collect()))
    }
}
