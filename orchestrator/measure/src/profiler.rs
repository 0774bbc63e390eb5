//! Rounds that are taken for profiles. Their timings are disturbed, and go nowhere.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::time::Duration;

use etalon_model::{
    BenchmarkFailure, Event, Origin, Phase, Profile, Record, RunSettings, Schedule, Warning,
};
use etalon_profile::{
    Access, CodeSource, Objects, StackCounts, add_code, assemble, sampling_access,
};
use etalon_support::{Failure, Interrupt, Result};
use itertools::chain;

use crate::config::{Probing, ProfileMethod, WorkerConfig};
use crate::round_runner::Outcome;
use crate::worker::{Worker, WorkerError};
use crate::{Benchmark, Engine, Pace, RoundRunner, fit_schedule};

/// The fewest rounds that can give a function's change a verdict.
const ROUNDS: u32 = 8;
/// Two, to show that the counts repeat.
const CALLGRIND_ROUNDS: u32 = 2;
/// How much of the phase each worker should run.
const TRIAL_TIME: Duration = Duration::from_millis(300);
const MOST_ITERATIONS: u32 = 2000;
/// With fewer samples, a share is uncertain by more than five points.
const LEAST_SAMPLES: u64 = 400;

pub struct Profiler<'a> {
    /// They have one phase.
    settings: RunSettings,
    method: ProfileMethod,
    scratch: &'a Path,
    interrupt: &'a Interrupt,
    objects: Objects,
    /// Part of the name of a function whose code is kept even if it is never sampled.
    pub function: Option<&'a str>,
}

#[derive(Default)]
pub struct Profiled {
    pub profiles: Vec<Profile>,
    pub failures: Vec<BenchmarkFailure>,
    pub warnings: Vec<Warning>,
    /// What another tool printed.
    pub tool_output: String,
}

impl ProfileMethod {
    /// Sampling where the host allows it, or else Callgrind; with what the user should know.
    pub fn choose(settings: &RunSettings, period: Duration) -> (Self, Option<Warning>) {
        if settings.uses_callgrind() {
            return (Self::Callgrind, None);
        }
        let warn = |what: &str| {
            let message = format!("{what}; try `sudo sysctl kernel.perf_event_paranoid=1`");
            Some(Warning::new("profile", message))
        };
        match sampling_access() {
            Ok(access @ Access::Whole) => (Self::Sampling { period, access }, None),
            Ok(access @ Access::UserSpace) => (
                Self::Sampling { period, access },
                warn("the profile leaves out time in the kernel, which this user may not sample"),
            ),
            Err(error) => (
                Self::Callgrind,
                warn(&format!(
                    "this host refuses sampling ({error}), so Callgrind counts instructions instead"
                )),
            ),
        }
    }
}

impl<'a> Profiler<'a> {
    /// Profiles the last phase of the settings. Their counts of rounds and iterations hold, if given.
    pub fn new(
        settings: &RunSettings,
        method: ProfileMethod,
        scratch: &'a Path,
        interrupt: &'a Interrupt,
    ) -> Self {
        let is_callgrind = matches!(method, ProfileMethod::Callgrind);
        let schedule = match (&method, settings.schedule) {
            (ProfileMethod::Sampling { .. }, Schedule::Interleaved) => Schedule::Interleaved,
            _ => Schedule::LockStep,
        };
        Self {
            settings: RunSettings {
                schedule,
                recompile: false,
                measures: is_callgrind
                    .then_some(Event::CALLGRIND_INSTRUCTIONS)
                    .into_iter()
                    .collect(),
                ..settings.only(settings.stop_after)
            },
            method,
            scratch,
            interrupt,
            objects: Objects::default(),
            function: None,
        }
    }

    pub fn profile(&self, benchmark: &Benchmark, mut engines: Vec<&Engine>) -> Result<Profiled> {
        if self.settings.stop_after == Phase::Process {
            return Err(Failure::input(
                "a whole process has no profile; give engines' libraries, and one of their phases",
            ));
        }
        let mut profiled = Profiled::default();
        let is_beyond = matches!(self.method, ProfileMethod::Callgrind)
            || self.settings.stop_after != Phase::Execution;
        if is_beyond && engines.iter().any(|engine| engine.is_native()) {
            engines.retain(|engine| !engine.is_native());
            let message = "native code has a profile only of execution, and only by sampling";
            profiled.warnings.push(Warning::new("profile", message));
        }
        let mut pace = Pace::default();
        let iterations = match (self.settings.iterations_per_process, &self.method) {
            (Some(count), _) => count,
            (None, ProfileMethod::Callgrind) => 1,
            (None, _) => {
                let outcome = self
                    .round_runner(1, &engines)
                    .next_round(benchmark, &engines, &mut pace)?;
                let count = self.fitting_iterations(&outcome, &engines);
                profiled.drop_failed(outcome, &mut engines);
                count
            }
        };
        let probing = Probing {
            method: &self.method,
            objects: &self.objects,
            mappers: &self.mappers(&engines)?,
            stack_counts: RefCell::default(),
        };
        let rounds = self.settings.processes.unwrap_or(match self.method {
            ProfileMethod::Sampling { .. } => ROUNDS,
            ProfileMethod::Callgrind => CALLGRIND_ROUNDS,
            ProfileMethod::Tool(_) => 1,
        });
        for _ in 0..rounds {
            let runner = self.round_runner(iterations, &engines);
            let outcome = runner.probed(benchmark, &engines, &mut pace, Some(&probing))?;
            if self.method.tool().is_some() && outcome.failures.is_empty() {
                let log = fs::read(Worker::file(self.scratch, 0, "log")).unwrap_or_default();
                profiled.tool_output += &String::from_utf8_lossy(&log);
            }
            profiled.drop_failed(outcome, &mut engines);
        }
        let mut stack_counts = probing.stack_counts.take();
        let mut sources = Vec::new();
        for engine in engines {
            if let Some(rounds) = stack_counts.remove(&engine.identity.label) {
                let profile = self.assemble(benchmark, engine, &rounds);
                profiled.warnings.extend(doubts(&profile, &rounds));
                profiled.profiles.push(profile);
                let file = code_file(benchmark, engine);
                sources.push(CodeSource { rounds, file });
            }
        }
        add_code(
            &mut profiled.profiles,
            sources,
            &self.objects,
            self.function,
        );
        Ok(profiled)
    }

    fn round_runner(&self, iterations: u32, engines: &[&Engine]) -> RoundRunner<'_> {
        let mut settings = RunSettings {
            iterations_per_process: Some(iterations),
            ..self.settings.clone()
        };
        fit_schedule(&mut settings, engines.iter().copied());
        RoundRunner {
            settings,
            scratch: self.scratch,
            interrupt: self.interrupt,
        }
    }

    /// Every engine takes the same number, so that they take them in turn.
    fn fitting_iterations(&self, outcome: &Outcome, engines: &[&Engine]) -> u32 {
        let time = |engine| outcome.count(engine, self.settings.stop_after, &Event::NANOSECONDS);
        let longest = engines.iter().copied().filter_map(time).fold(1.0, f64::max);
        ((TRIAL_TIME.as_nanos() as f64 / longest).ceil() as u32).clamp(1, MOST_ITERATIONS)
    }

    /// A library does not say which flags it takes, so each engine is tried with the one for maps.
    /// Writing a map would be counted as part of a compilation, which runs no guest code.
    fn mappers(&self, engines: &[&Engine]) -> Result<Vec<String>> {
        let settings = RunSettings {
            measures: Vec::new(),
            ..self.settings.clone()
        };
        let mut labels = Vec::new();
        for engine in engines {
            if engine.is_native() || settings.stop_after == Phase::Compilation {
                continue;
            }
            let probing = Probing {
                method: &ProfileMethod::Callgrind,
                objects: &self.objects,
                mappers: std::slice::from_ref(&engine.identity.label),
                stack_counts: RefCell::default(),
            };
            let config = WorkerConfig {
                probing: Some(&probing),
                ..WorkerConfig::empty(&settings, self.interrupt, self.scratch)
            };
            match Worker::spawn(config, 0)?.load(engine) {
                Ok(_) => labels.push(engine.identity.label.clone()),
                Err(WorkerError::Trial(..)) => {}
                Err(WorkerError::Run(failure)) => return Err(failure),
            }
        }
        Ok(labels)
    }

    fn assemble(&self, benchmark: &Benchmark, engine: &Engine, rounds: &[StackCounts]) -> Profile {
        let (functions, stacks) = assemble(rounds);
        let (event, period) = match self.method {
            ProfileMethod::Sampling { period, .. } => {
                (Event::CPU_NANOSECONDS, period.as_nanos() as u64)
            }
            _ => (Event::CALLGRIND_INSTRUCTIONS, 1),
        };
        Profile {
            benchmark: benchmark.name.clone(),
            engine: engine.identity.label.clone(),
            phase: self.settings.stop_after,
            event,
            period,
            iterations: rounds.iter().map(|round| round.iterations.max(1)).collect(),
            functions,
            stacks,
            code: Vec::new(),
        }
    }
}

/// The engine's library, or else the native program.
fn code_file<'a>(benchmark: &'a Benchmark, engine: &'a Engine) -> Option<(&'a Path, Origin)> {
    if let Some(library) = engine.library() {
        return Some((library, Origin::Engine));
    }
    let (program, _) = benchmark.builds[benchmark.position_for(engine)?]
        .program
        .as_ref()?;
    Some((program, Origin::Guest))
}

fn doubts(profile: &Profile, rounds: &[StackCounts]) -> impl Iterator<Item = Warning> + use<> {
    let place = format!("the profile of {} on {}", profile.benchmark, profile.engine);
    let samples = profile.samples();
    let lost = rounds.iter().map(|round| round.lost).sum::<u64>();
    let few = (samples < LEAST_SAMPLES).then(|| {
        format!("{place} has only {samples} samples; raise --processes or --frequency of `etalon profile`")
    });
    let dropped = (lost > samples / 50).then(|| {
        format!("{place} lost {lost} samples, so its times are too low; lower --frequency, or raise `ulimit -l`")
    });
    chain!(few, dropped).map(|message| Warning::new("profile", message))
}

impl Profiled {
    fn drop_failed(&mut self, outcome: Outcome, engines: &mut Vec<&Engine>) {
        let has_trial = |label: &str| outcome.trials.iter().any(|trial| trial.engine == label);
        engines.retain(|engine| has_trial(&engine.identity.label));
        self.warnings
            .extend(outcome.skips.iter().map(|skip| skip.warning()));
        self.warnings.extend(outcome.warnings);
        for failure in outcome.failures {
            if !self.failures.contains(&failure) {
                self.failures.push(failure);
            }
        }
    }

    /// Gives it as records of a run file.
    pub fn records(self) -> impl Iterator<Item = Record> {
        let profiles = self.profiles.into_iter().map(Box::new).map(Record::Profile);
        let failures = self.failures.into_iter().map(Record::Failure);
        let warnings = self.warnings.into_iter().map(Record::Warning);
        chain!(profiles, failures, warnings)
    }
}
