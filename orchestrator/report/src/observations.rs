//! Result files, reduced to one number for each trial.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use etalon_model::{
    BenchmarkFailure, BenchmarkIdentity, EngineIdentity, Event, Finding, Host, Phase, Profile,
    RiskPlan, RunHeader, Schedule, Skip, Warning,
};
use etalon_stats::{Estimate, Precision, Risk, median, pair_trials};
use etalon_support::Failure;
use itertools::chain;

use crate::engine::Engine;

pub(crate) type Key = (Phase, Event);

#[derive(Debug, Default)]
pub(crate) struct Series {
    /// Each trial's round, in order.
    pub(crate) rounds: Vec<usize>,
    /// The median of each trial's iterations, which share a process and so are not independent.
    pub(crate) values: Vec<f64>,
    /// The logarithm of that median over the trial's last iteration, where it has several.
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
        let trial = &self.iterations[from..];
        let Some(value) = median(trial.iter().copied()) else {
            return;
        };
        self.rounds.push(round);
        self.starts.push(from);
        self.values.push(value);
        if let [_, .., last] = trial
            && (value / last).ln().is_finite()
        {
            self.excess.push((value / last).ln());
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
    /// Sightglass's files have no header, and their engines were not measured in shared rounds.
    pub(crate) header: Option<RunHeader>,
    /// Each benchmark's identity, by its index.
    pub(crate) identities: HashMap<usize, BenchmarkIdentity>,
    /// The node that measured each benchmark, for a run on a cluster.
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
        (self.nodes.get(&row)).or(self.header.as_ref().map(|header| &header.host))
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
            .is_some_and(|phases| phases.contains(&phase));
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
    /// The key is the indices of a benchmark and an engine.
    pub(crate) cells: BTreeMap<(usize, usize), Cell>,
    pub(crate) failures: Vec<BenchmarkFailure>,
    pub(crate) skipped: Vec<Skip>,
    pub(crate) warnings: Vec<Warning>,
    /// What made any of the hosts noisy. Each is among the warnings too.
    pub(crate) noise: Vec<Finding>,
    /// The latest profile of each benchmark, engine and phase.
    pub(crate) profiles: BTreeMap<(usize, usize, Phase), Profile>,
    places: HashMap<String, usize>,
}

impl Observations {
    /// Finds or makes a cell of the run that is being added.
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
                let plain = &engine.label;
                let file = path.file_stem().unwrap_or_default().display();
                let numbered = (2..).map(|number| format!("{plain} ({file}, {number})"));
                let mut labels = chain!([plain.clone(), format!("{plain} ({file})")], numbered);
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

    pub(crate) fn keep_phase(&mut self, phase: Phase) -> Result<(), Failure> {
        self.profiles.retain(|(_, _, other), _| *other == phase);
        for cell in self.cells.values_mut() {
            cell.series.retain(|(other, _), _| *other == phase);
        }
        if self.cells.values().all(|cell| cell.series.is_empty()) {
            return Err(Failure::input(format!(
                "--phase {phase}: the results have no such phase; name another, or drop it"
            )));
        }
        Ok(())
    }

    pub(crate) fn place_benchmark(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.benchmarks.push(name.to_owned());
            self.benchmarks.len() - 1
        })
    }

    /// The baseline's and the candidate's cells, or why they cannot be compared.
    pub(crate) fn comparable_cells(
        &self,
        row: usize,
        columns: [usize; 2],
    ) -> Result<[&Cell; 2], String> {
        let cell = |engine: usize| {
            let absent = || format!("it was not measured on {}", self.engines[engine].label);
            self.cells.get(&(row, engine)).ok_or_else(absent)
        };
        let cells = [cell(columns[0])?, cell(columns[1])?];
        match self.obstacle(row, cells) {
            Some(what) => Err(format!("the runs have different {what}")),
            None if shared_keys(cells).next().is_none() => {
                Err("the runs share no phase and event".into())
            }
            None => Ok(cells),
        }
    }

    /// What differs between two cells' runs, so that their numbers cannot be compared.
    fn obstacle(&self, row: usize, cells: [&Cell; 2]) -> Option<String> {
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

    /// The index of the run that gave this benchmark to this engine.
    pub(crate) fn run_of(&self, row: usize, column: usize) -> Option<usize> {
        let mut runs = self.runs.iter();
        runs.position(|run| run.engines.contains(&column) && run.identities.contains_key(&row))
    }

    pub(crate) fn arch_of(&self, profile: &Profile) -> &str {
        let column = self
            .engines
            .iter()
            .position(|engine| engine.label == profile.engine);
        let run = column.and_then(|column| self.first_run_with(column));
        run.map_or("", |run| &run.arch)
    }

    fn first_run_with(&self, column: usize) -> Option<&Run> {
        self.runs.iter().find(|run| run.engines.contains(&column))
    }

    /// Whether this engine is from a run that compares variants.
    pub(crate) fn compares_variants(&self, column: usize) -> bool {
        let header = self
            .first_run_with(column)
            .and_then(|run| run.header.as_ref());
        header.is_some_and(|header| EngineIdentity::compares_variants(&header.engines))
    }

    /// Each baseline with a candidate, given the engine that the user takes for the baseline.
    pub(crate) fn pairings(&self, baseline: usize) -> Vec<[usize; 2]> {
        let candidates = (0..self.engines.len()).filter(|&column| column != baseline);
        let pairings =
            candidates.map(|candidate| [self.baseline_for(candidate, baseline), candidate]);
        pairings
            .filter(|[baseline, candidate]| baseline != candidate)
            .collect()
    }

    /// A variant is compared within its engine. An engine is compared with the baseline, unless it
    /// cannot be but has the same engine beside it, as on a second architecture.
    fn baseline_for(&self, candidate: usize, baseline: usize) -> usize {
        let run = |column| self.first_run_with(column);
        if self.compares_variants(candidate) {
            let columns = run(candidate)
                .into_iter()
                .flat_map(|run| run.engines.iter().copied());
            let mut variants = columns.filter(|&column| {
                self.engines[column].engine_label == self.engines[candidate].engine_label
            });
            let chosen = variants
                .clone()
                .find(|&column| self.engines[column].variant == self.engines[baseline].variant);
            return chosen.or(variants.next()).unwrap_or(baseline);
        }
        let apart = run(candidate)
            .zip(run(baseline))
            .filter(|(run, other)| run.mismatch(other).is_some());
        let is_twin = |column: &usize| {
            *column != candidate
                && self.engines[*column].describe() == self.engines[baseline].describe()
        };
        apart
            .and_then(|(run, _)| run.engines.iter().copied().find(is_twin))
            .unwrap_or(baseline)
    }

    /// Whether every run chose each row's schedule by itself.
    pub(crate) fn is_interleaved(&self) -> bool {
        let schedule = |run: &Run| run.header.as_ref().map(|header| header.settings.schedule);
        self.runs
            .iter()
            .all(|run| schedule(run) == Some(Schedule::Interleaved))
    }

    /// The second cell's ratio to the first, by their shared rounds if they have any.
    pub(crate) fn estimate(&self, cells: [&Cell; 2], key: &Key, risks: [Risk; 2]) -> Estimate {
        let [a, b] = cells.map(|cell| &cell.series[key]);
        let precision = self.precision(cells[0], key);
        if self.are_paired(cells) {
            Estimate::paired(&shared_rounds([a, b]), precision, risks[0])
        } else {
            Estimate::unpaired(&a.values, &b.values, precision, risks)
        }
    }

    /// Whether both were measured in the same rounds.
    pub(crate) fn are_paired(&self, [a, b]: [&Cell; 2]) -> bool {
        a.run == b.run && self.runs[a.run].header.is_some()
    }
}

pub(crate) fn shared_keys([baseline, candidate]: [&Cell; 2]) -> impl Iterator<Item = &Key> {
    baseline
        .series
        .keys()
        .filter(|key| candidate.series.contains_key(key))
}

pub(crate) fn shared_rounds([baseline, candidate]: [&Series; 2]) -> Vec<(f64, f64)> {
    let pair = |&round| pair_trials(baseline.trial(round)?, candidate.trial(round)?);
    baseline.rounds.iter().filter_map(pair).collect()
}
