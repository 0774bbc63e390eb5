//! Runs rounds until the schedule has no more.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Instant;

use etalon_model::{Event, Phase, Record, RunHeader, RunSettings, Warning, Workload};
use etalon_support::{Failure, Interrupt, IoContext, Progress, Result, clip, one_line};

use crate::config::WorkerConfig;
use crate::host::Watch;
use crate::round::RunningRound;
use crate::scheduler::Scheduler;
use crate::staged::Staged;
use crate::worker::{Worker, WorkerError};
use crate::{Benchmark, Build, Engine, Machine, Pace};

const LONGEST_TIER: usize = 80;

pub struct Supervisor<'a> {
    pub benchmarks: &'a [Benchmark],
    pub engines: &'a [Engine],
    pub settings: &'a RunSettings,
    /// An empty folder for the guests' files.
    pub scratch: &'a Path,
    pub interrupt: &'a Interrupt,
    pub machine: &'a Machine,
    /// Where to keep what each guest last printed.
    pub logs: Option<&'a Path>,
}

/// What can be counted and checked here, and why the rest cannot.
pub struct Capabilities {
    pub events: Vec<Event>,
    pub warnings: Vec<Warning>,
    /// One for each engine.
    pub tiers: Vec<Option<String>>,
}

impl Supervisor<'_> {
    /// Starts each engine once, so that a bad library or flag is an error before any measuring.
    pub fn check_engines(&self) -> Result<Capabilities> {
        let mut events = BTreeSet::new();
        let mut warnings = Vec::new();
        let mut tiers = Vec::new();
        for engine in self.engines {
            if engine.is_native() {
                self.check_native()?;
            }
            let mut worker = Worker::spawn(self.config(), 0)?;
            match worker.load(engine) {
                Ok(loaded) => {
                    events.extend(loaded.events);
                    warnings = loaded.warnings;
                    tiers.push(loaded.tier.map(|tier| clip(&one_line(&tier), LONGEST_TIER)));
                }
                Err(WorkerError::Run(failure)) => return Err(failure),
                Err(WorkerError::Trial(_, message)) => {
                    let label = &engine.identity.label;
                    return Err(Failure::input(format!(
                        "engine {label} cannot start: {message}{}",
                        worker.log_tails()
                    )));
                }
            }
        }
        events.retain(|event| self.settings.allows(event));
        if self.settings.stop_after.runs_guest() {
            for benchmark in self.benchmarks {
                warnings.extend(self.unmarked(benchmark));
                warnings.extend(self.unchecked(benchmark));
            }
        }
        Ok(Capabilities {
            events: events.into_iter().collect(),
            warnings,
            tiers,
        })
    }

    fn unmarked(&self, benchmark: &Benchmark) -> Option<Warning> {
        let is_whole = benchmark.builds.iter().any(Build::times_all_of_start);
        let message = format!(
            "{} has no markers, so all of `_start` is measured",
            benchmark.name
        );
        (self.settings.stop_after == Phase::Execution && is_whole)
            .then(|| Warning::new("unmarked", message))
    }

    fn unchecked(&self, benchmark: &Benchmark) -> Option<Warning> {
        let name = &benchmark.name;
        let file = match self.settings.workload {
            Workload::Default => "default.stdout.expected",
            Workload::Small => "default.small.stdout.expected",
        };
        let next = if benchmark.expected.folders.is_empty() {
            "its recipe's is for other arguments".to_owned()
        } else if benchmark.has_recipe() {
            let recipe = name.split('/').next().unwrap_or(name);
            format!("add {file} with `etalon build {recipe} --update-expected`")
        } else {
            format!("add {file}")
        };
        let result = if self.engines.len() > 1 {
            "what is compared need only agree"
        } else {
            "a wrong result would pass"
        };
        let message = format!("{name} has no expected output, so {result}; {next}");
        let is_known = benchmark.expected.is_known(self.settings.workload);
        (!is_known).then(|| Warning::new("unchecked-output", message))
    }

    fn check_native(&self) -> Result<()> {
        let why = if !self.settings.stop_after.runs_guest() {
            "native code has no phase but execution; measure that, or drop `-e native`"
        } else if self.settings.uses_callgrind() {
            "Callgrind does not follow a worker into a native program; drop one of the two"
        } else {
            return Ok(());
        };
        Err(Failure::input(why))
    }

    /// Measures, going on from the `earlier` records of the run, and hands each new one to `keep`.
    pub fn measure(
        &self,
        header: &RunHeader,
        earlier: impl Iterator<Item = Result<Record>>,
        keep: &mut dyn FnMut(&Record) -> Result<()>,
        on_progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let mut scheduler = Scheduler::new(header);
        let mut reported = Reported::default();
        let mut paces = vec![Pace::default(); scheduler.len()];
        let mut seed = header.seed;
        for record in earlier {
            let record = record?;
            scheduler.record(&record);
            reported.is_new(&record);
            // A resumed run must not repeat the orders that it began with.
            seed = seed.wrapping_add(1);
            if let Record::Round(round) = &record
                && let Some(index) = scheduler.group_of(round)
            {
                paces[index].note(round, self.settings);
            }
        }
        let mut staged = Vec::new();
        for (index, benchmark) in self.benchmarks.iter().enumerate() {
            let stem = self.scratch.join(format!("benchmark-{index}"));
            staged.push(Staged::new(
                benchmark,
                self.settings,
                self.engines.len(),
                &stem,
                &staged,
            )?);
        }

        let mut shuffle = fastrand::Rng::with_seed(seed);
        let budget = self.settings.time_limit_seconds;
        let mut watch = Watch::new(self.machine, self.settings.cpus.as_deref(), Instant::now());
        while let Some(index) = scheduler.next(budget) {
            let benchmark = &staged[scheduler.benchmark(index)];
            let name = benchmark.name;
            on_progress(Progress::Measuring {
                fraction: Some(scheduler.fraction(budget)),
                message: name,
            });
            let engines: Vec<_> = scheduler
                .engines(index)
                .map(|engine| &self.engines[engine])
                .collect();
            let began = Instant::now();
            let round =
                RunningRound::new(benchmark, self.config(), &mut shuffle, &mut paces[index]);
            let mut records = round.run(&engines)?;
            records.extend(watch.look(Instant::now()).into_iter().map(Record::Warning));
            self.keep_logs(name, &engines, &records)?;
            for record in records {
                scheduler.record(&record);
                if reported.is_new(&record) {
                    keep(&record)?;
                }
            }
            scheduler.charge(index, began.elapsed());
        }
        Ok(())
    }

    fn keep_logs(&self, benchmark: &str, engines: &[&Engine], records: &[Record]) -> Result<()> {
        let Some(folder) = self.logs else {
            return Ok(());
        };
        for (slot, engine) in engines.iter().enumerate() {
            let label = &engine.identity.label;
            let has_run = |record: &Record| match record {
                Record::Round(round) => round.trials.iter().any(|trial| trial.engine == *label),
                Record::Failure(failure) => failure.engine.as_ref() == Some(label),
                _ => false,
            };
            // The files of an engine that was skipped are missing, or another benchmark's.
            if !records.iter().any(has_run) {
                continue;
            }
            let name = format!("{benchmark}-{label}").replace(|c: char| !c.is_alphanumeric(), "-");
            let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
            for stream in ["stdout", "stderr"] {
                let copy = folder.join(format!("{stream}-{name}.log"));
                let log = Worker::file(self.scratch, slot, stream);
                fs::copy(log, &copy).writing(&copy)?;
            }
        }
        Ok(())
    }

    fn config(&self) -> WorkerConfig<'_> {
        WorkerConfig::empty(self.settings, self.interrupt, self.scratch)
    }
}

/// A warning, or a crash on unloading, can come with every round, and is kept once.
#[derive(Default)]
struct Reported(BTreeSet<(String, Option<String>)>);

impl Reported {
    fn is_new(&mut self, record: &Record) -> bool {
        match record {
            Record::Warning(warning) => self.0.insert((warning.message.clone(), None)),
            Record::Failure(failure) if !failure.kind.is_final() => self
                .0
                .insert((failure.benchmark.clone(), failure.engine.clone())),
            _ => true,
        }
    }
}
