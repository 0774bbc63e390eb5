//! Result files, boiled down to one number a trial.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use etalon_model::{
    BenchmarkFailure, BenchmarkIdentity, Event, Finding, Host, Phase, Profile, RiskPlan, RunHeader,
    Schedule, Skip, Warning,
};
use etalon_stats::{Precision, median};
use etalon_workspace::Result;

use crate::document::Engine;
use crate::input::Input;

pub(crate) type Key = (Phase, Event);

#[derive(Debug, Default)]
pub(crate) struct Series {
    /// Each trial's round, in order.
    pub(crate) rounds: Vec<usize>,
    /// The median of each trial's iterations, which share a process and so are not independent.
    pub(crate) values: Vec<f64>,
    /// The logarithm of that over the trial's last iteration, where it has several.
    pub(crate) excess: Vec<f64>,
    pub(crate) iterations: Vec<f64>,
    /// Where each trial's iterations begin.
    starts: Vec<usize>,
}

impl Series {
    pub(crate) fn add(&mut self, round: usize, counts: &[u64]) {
        let from = self.iterations.len();
        self.iterations
            .extend(counts.iter().map(|&count| count as f64));
        let own = &self.iterations[from..];
        let Some(value) = median(own.iter().copied()) else {
            return;
        };
        self.rounds.push(round);
        self.starts.push(from);
        self.values.push(value);
        if let [_, .., last] = own {
            self.excess
                .extend(Some((value / last).ln()).filter(|excess| excess.is_finite()));
        }
    }

    /// The iterations of its trial in this round.
    pub(crate) fn trial(&self, round: usize) -> Option<&[f64]> {
        let index = self.rounds.binary_search(&round).ok()?;
        let end = self.starts.get(index + 1).copied();
        Some(&self.iterations[self.starts[index]..end.unwrap_or(self.iterations.len())])
    }
}

/// What one engine did on one benchmark, all in one run.
#[derive(Debug)]
pub(crate) struct Cell {
    pub(crate) run: usize,
    pub(crate) series: BTreeMap<Key, Series>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) arch: String,
    pub(crate) plan: RiskPlan,
    /// Sightglass's files have none, and their engines were not measured in shared rounds.
    pub(crate) header: Option<RunHeader>,
    /// By benchmark.
    pub(crate) identities: HashMap<usize, BenchmarkIdentity>,
    /// By benchmark, for a run on a cluster.
    pub(crate) nodes: BTreeMap<usize, Host>,
    /// By benchmark: seconds, and the rounds that took them.
    pub(crate) spent: HashMap<usize, (f64, u32)>,
    /// By benchmark: the phases that the workers took at once in its latest round.
    pub(crate) together: HashMap<usize, Vec<Phase>>,
    pub(crate) engines: Vec<usize>,
    /// The events that Sightglass counted with Callgrind, under names that do not say so.
    pub(crate) exact_events: Vec<Event>,
}

impl Run {
    pub(crate) fn of(arch: String, plan: RiskPlan, header: Option<RunHeader>) -> Self {
        Self {
            arch,
            plan,
            header,
            identities: HashMap::new(),
            nodes: BTreeMap::new(),
            spent: HashMap::new(),
            together: HashMap::new(),
            engines: Vec::new(),
            exact_events: Vec::new(),
        }
    }

    pub(crate) fn host(&self, row: usize) -> Option<&Host> {
        (self.nodes.get(&row)).or(self.header.as_ref().map(|own| &own.host))
    }

    pub(crate) fn precision(&self, event: &Event) -> Precision {
        if self.exact_events.contains(event) {
            Event::CALLGRIND_INSTRUCTIONS.precision()
        } else {
            event.precision()
        }
    }

    /// How a phase of a benchmark was measured, unless the file does not say.
    pub(crate) fn schedule(&self, row: usize, phase: Phase) -> Option<Schedule> {
        let is_together = self
            .together
            .get(&row)
            .is_some_and(|own| own.contains(&phase));
        Some(match self.header.as_ref()?.settings.schedule {
            Schedule::Interleaved if !is_together => Schedule::LockStep,
            schedule => schedule,
        })
    }

    fn mismatch(&self, other: &Self) -> Option<String> {
        let Some((a, b)) = self.header.as_ref().zip(other.header.as_ref()) else {
            return (self.arch != other.arch).then(|| "architectures".into());
        };
        let hosts = a.host.difference(&b.host).map(String::from);
        hosts.or_else(|| a.conditions().difference(&b.conditions()))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Observations {
    pub(crate) runs: Vec<Run>,
    pub(crate) engines: Vec<Engine>,
    pub(crate) benchmarks: Vec<String>,
    /// By benchmark and engine.
    pub(crate) cells: BTreeMap<(usize, usize), Cell>,
    pub(crate) failures: Vec<BenchmarkFailure>,
    pub(crate) skipped: Vec<Skip>,
    pub(crate) warnings: Vec<Warning>,
    /// What made any of the hosts noisy. Each is among the warnings too.
    pub(crate) noise: Vec<Finding>,
    /// The latest of each benchmark, engine and phase.
    pub(crate) profiles: BTreeMap<(usize, usize, Phase), Profile>,
    places: HashMap<String, usize>,
}

impl Observations {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            all.add(path, Input::open(path)?)?;
        }
        Ok(all)
    }

    pub(crate) fn add(&mut self, path: &Path, input: Input) -> Result<()> {
        match input {
            Input::Run(text) => self.add_run(path, text),
            Input::Sightglass(format, text) => self.add_sightglass(path, format, text),
        }
    }

    /// Of the run that is being added.
    pub(crate) fn cell(&mut self, row: usize, column: usize) -> &mut Cell {
        let run = self.runs.len();
        self.cells.entry((row, column)).or_insert(Cell {
            run,
            series: BTreeMap::new(),
        })
    }

    /// An engine of an earlier run is the same one if only the benchmarks differ. Otherwise its
    /// runs are compared, and never pooled.
    pub(crate) fn place_engine(
        &mut self,
        engine: Engine,
        run: &mut Run,
        benchmarks: &[&str],
        path: &Path,
    ) -> usize {
        let is_free = |column: usize| {
            let mut rows = benchmarks.iter().filter_map(|name| self.places.get(*name));
            rows.all(|&row| !self.cells.contains_key(&(row, column)))
        };
        let alike = self
            .runs
            .iter()
            .filter(|other| other.mismatch(run).is_none());
        let mut columns = alike.flat_map(|other| other.engines.iter().copied());
        let column = columns
            .find(|&column| self.engines[column] == engine && is_free(column))
            .unwrap_or_else(|| {
                let (own, file) = (
                    &engine.label,
                    path.file_stem().unwrap_or_default().display(),
                );
                let numbered = (2..).map(|number| format!("{own} ({file}, {number})"));
                let mut labels = [own.clone(), format!("{own} ({file})")]
                    .into_iter()
                    .chain(numbered);
                let label =
                    labels.find(|label| self.engines.iter().all(|other| other.label != *label));
                self.engines.push(Engine {
                    label: label.unwrap_or_default(),
                    ..engine
                });
                self.engines.len() - 1
            });
        run.engines.push(column);
        column
    }

    pub(crate) fn place_benchmark(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.benchmarks.push(name.to_owned());
            self.benchmarks.len() - 1
        })
    }

    /// What differs between two cells' runs, so that their numbers cannot be compared.
    pub(crate) fn obstacle(&self, row: usize, cells: [&Cell; 2]) -> Option<String> {
        let [a, b] = cells.map(|cell| &self.runs[cell.run]);
        let identities = a.identities.get(&row).zip(b.identities.get(&row));
        let hosts = a
            .host(row)
            .zip(b.host(row))
            .and_then(|(a, b)| a.difference(b));
        let digests = identities
            .is_some_and(|(a, b)| a != b)
            .then_some("benchmark digests");
        a.mismatch(b).or(hosts.or(digests).map(String::from))
    }

    /// The baseline, unless the candidate cannot be compared with it but has the same engine
    /// beside it, as on a second architecture.
    pub(crate) fn baseline_for(&self, candidate: usize, baseline: usize) -> usize {
        let run = |column| self.runs.iter().find(|run| run.engines.contains(&column));
        let apart = run(candidate)
            .zip(run(baseline))
            .filter(|(own, other)| own.mismatch(other).is_some());
        let is_twin = |column: &usize| {
            *column != candidate
                && self.engines[*column].describe() == self.engines[baseline].describe()
        };
        apart
            .and_then(|(own, _)| own.engines.iter().copied().find(is_twin))
            .unwrap_or(baseline)
    }

    /// Whether every run chose each row's schedule by itself.
    pub(crate) fn is_interleaved(&self) -> bool {
        let schedule = |run: &Run| run.header.as_ref().map(|own| own.settings.schedule);
        self.runs
            .iter()
            .all(|run| schedule(run) == Some(Schedule::Interleaved))
    }

    /// Whether both were measured in the same rounds.
    pub(crate) fn are_paired(&self, [a, b]: [&Cell; 2]) -> bool {
        a.run == b.run && self.runs[a.run].header.is_some()
    }
}
