//! Run files, boiled down to one number a trial.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use etalon_model::{
    BenchmarkFailure, EngineIdentity, Event, Finding, Phase, Record, RunHeader, Status, Warning,
};
use etalon_workspace::Result;
use etalon_workspace::run_file::Reader;

/// Each observation, after the number of its round.
pub(crate) type Series = Vec<(usize, f64)>;

/// What one engine did on one benchmark, all in one run.
pub(crate) struct Cell {
    pub(crate) run: usize,
    /// Its place in that run's header.
    pub(crate) benchmark: usize,
    pub(crate) series: BTreeMap<(Phase, Event), Series>,
}

pub(crate) struct Run {
    pub(crate) header: RunHeader,
    pub(crate) resumptions: u32,
    /// For each engine of the header, its place among the engines of all runs.
    engines: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Observations {
    pub(crate) runs: Vec<Run>,
    pub(crate) engines: Vec<EngineIdentity>,
    pub(crate) benchmarks: Vec<String>,
    /// By benchmark and engine.
    pub(crate) cells: BTreeMap<(usize, usize), Cell>,
    pub(crate) failures: Vec<BenchmarkFailure>,
    pub(crate) warnings: Vec<Warning>,
    places: HashMap<String, usize>,
}

impl Observations {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        paths.iter().try_for_each(|path| all.add_file(path))?;
        Ok(all)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let (header, mut records) = Reader::open(path)?;
        let engines = Vec::from_iter(
            header
                .engines
                .iter()
                .map(|engine| self.place_engine(engine, &header, path)),
        );
        let names = header
            .benchmarks
            .iter()
            .map(|benchmark| benchmark.name.as_str());
        let benchmarks: HashMap<&str, _> = (names.enumerate())
            .map(|(own, name)| (name, (own, self.place_benchmark(name))))
            .collect();
        let engine = |label: &str| {
            Some(
                engines[header
                    .engines
                    .iter()
                    .position(|engine| engine.label == label)?],
            )
        };
        self.note_findings(&header.findings);
        let (mut rounds, mut resumptions, mut is_interrupted) = (0.., 0, false);
        while let Some(record) = records.next().transpose()? {
            match record {
                Record::Round(round) => {
                    let unknown = |name| {
                        records.refuse(&format!("the header has no {name:?}; restore the file"))
                    };
                    let &(benchmark, row) = (benchmarks.get(round.benchmark.as_str()))
                        .ok_or_else(|| unknown(&round.benchmark))?;
                    let number = rounds.next().unwrap_or_default();
                    for trial in &round.trials {
                        let column = engine(&trial.engine).ok_or_else(|| unknown(&trial.engine))?;
                        let empty = Cell {
                            run: self.runs.len(),
                            benchmark,
                            series: BTreeMap::new(),
                        };
                        let cell = self.cells.entry((row, column)).or_insert(empty);
                        for (&phase, events) in &trial.samples {
                            for event in events.keys() {
                                if let Some(value) = trial.observation(phase, event) {
                                    cell.series
                                        .entry((phase, event.clone()))
                                        .or_default()
                                        .push((number, value));
                                }
                            }
                        }
                    }
                }
                Record::Failure(mut failure) => {
                    if let Some(column) = failure.engine.as_deref().and_then(engine) {
                        failure.engine = Some(self.engines[column].label.clone());
                    }
                    self.failures.push(failure);
                }
                Record::Warning(warning) => self.warn(warning),
                Record::Resume { findings, .. } => {
                    resumptions += 1;
                    self.note_findings(&findings);
                }
                Record::End { interrupted } => is_interrupted = interrupted,
                Record::Header(_) => {}
            }
        }
        let interruption =
            is_interrupted.then(|| format!("{}: the run was interrupted", path.display()));
        if let Some(message) = records.shortfall().or(interruption) {
            self.warn(Warning::new(
                "unfinished",
                format!("{message}; `etalon run --resume` continues a run"),
            ));
        }
        self.runs.push(Run {
            header,
            resumptions,
            engines,
        });
        Ok(())
    }

    /// An engine of an earlier run is the same one if only the benchmarks differ. Otherwise its
    /// runs are compared, and never pooled.
    fn place_engine(&mut self, engine: &EngineIdentity, header: &RunHeader, path: &Path) -> usize {
        let is_free = |column: usize| {
            let mut rows = header
                .benchmarks
                .iter()
                .filter_map(|benchmark| self.places.get(&benchmark.name));
            rows.all(|&row| !self.cells.contains_key(&(row, column)))
        };
        let alike = self
            .runs
            .iter()
            .filter(|run| mismatch(&run.header, header).is_none());
        let mut columns = alike.flat_map(|run| run.engines.iter().copied());
        if let Some(column) =
            columns.find(|&column| self.engines[column] == *engine && is_free(column))
        {
            return column;
        }
        let (own, file) = (
            &engine.label,
            path.file_stem().unwrap_or_default().display(),
        );
        let numbered = (2..).map(|number| format!("{own} ({file}, {number})"));
        let mut labels = [own.clone(), format!("{own} ({file})")]
            .into_iter()
            .chain(numbered);
        let label = labels.find(|label| self.engines.iter().all(|other| other.label != *label));
        self.engines.push(EngineIdentity {
            label: label.unwrap_or_default(),
            ..engine.clone()
        });
        self.engines.len() - 1
    }

    fn place_benchmark(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.benchmarks.push(name.to_owned());
            self.benchmarks.len() - 1
        })
    }

    fn note_findings(&mut self, findings: &[Finding]) {
        let noisy = findings
            .iter()
            .filter(|finding| finding.status == Status::Noisy);
        noisy
            .filter_map(Finding::warning)
            .for_each(|warning| self.warn(warning));
    }

    fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// What differs between two cells' runs, so that their numbers cannot be compared.
    pub(crate) fn obstacle(&self, a: &Cell, b: &Cell) -> Option<&'static str> {
        let [first, second] = [a, b].map(|cell| &self.runs[cell.run].header);
        let is_rebuilt = first.benchmarks[a.benchmark] != second.benchmarks[b.benchmark];
        mismatch(first, second).or(is_rebuilt.then_some("benchmark digests"))
    }
}

fn mismatch(a: &RunHeader, b: &RunHeader) -> Option<&'static str> {
    (a.host.difference(&b.host))
        .or((a.settings.workload != b.settings.workload).then_some("workloads"))
        .or((a.method != b.method).then_some("methods of measuring"))
}
