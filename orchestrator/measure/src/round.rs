//! One round: a fresh worker for each engine, taking single iterations in turn or together.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use etalon_model::protocol::{Reply, Request};
use etalon_model::{
    BenchmarkFailure, Event, FailureKind, Phase, Record, Round, RunSettings, Schedule, Skip,
    Timing, Trial, Warning, WasmFeature,
};
use etalon_workspace::Result;

use crate::expected::Expected;
use crate::metronome::Metronome;
use crate::worker::{Bench, Halt, Worker};
use crate::{Engine, features};

/// Iterations of one trial are not independent, so past this many a new round is worth more.
const MOST_ITERATIONS: u32 = 9;
/// A trial's iterations may take as long as its start did, or this long.
const LEAST_ITERATION_TIME: Duration = Duration::from_millis(400);

struct Runner<'a> {
    engine: &'a Engine,
    worker: Worker<'a>,
    samples: Trial,
}

pub(crate) struct Heat<'a> {
    benchmark: &'a str,
    bench: Bench<'a>,
    expected: &'a Expected,
    shuffle: &'a mut fastrand::Rng,
    runners: Vec<Runner<'a>>,
    warnings: Vec<Warning>,
    records: Vec<Record>,
    in_engine: Duration,
    /// Its number among the benchmark's rounds, if it is part of a run.
    round: Option<u32>,
    /// The number of the iteration that the workers are taking, if they are in one.
    iteration: Option<u32>,
}

impl<'a> Heat<'a> {
    pub(crate) fn new(
        benchmark: &'a str,
        bench: Bench<'a>,
        expected: &'a Expected,
        shuffle: &'a mut fastrand::Rng,
        round: Option<u32>,
    ) -> Self {
        Self {
            benchmark,
            bench,
            expected,
            shuffle,
            runners: Vec::new(),
            warnings: Vec::new(),
            records: Vec::new(),
            in_engine: Duration::ZERO,
            round,
            iteration: None,
        }
    }

    /// Gives the round and its failures and warnings. With no count of `iterations` yet, it
    /// chooses one from the time that the first takes.
    pub(crate) fn run(
        mut self,
        engines: &[&'a Engine],
        iterations: &mut Option<u32>,
    ) -> Result<Vec<Record>> {
        let (began, mut order) = (
            Instant::now(),
            Vec::from_iter(engines.iter().copied().enumerate()),
        );
        let has_program = self.bench.program.is_some();
        for (_, engine) in order.extract_if(.., |(_, engine)| engine.is_native() && !has_program) {
            self.skip(engine, "it has no recipe that builds natively".into());
        }
        // Whoever starts first may get other memory, so that is shuffled too.
        self.shuffle.shuffle(&mut order);
        let together = if self.bench.settings.schedule == Schedule::Sequential {
            1
        } else {
            order.len()
        };
        let mut trials = Vec::new();
        for group in order.chunks(together.max(1)) {
            trials.extend(self.trials(group, iterations)?);
        }
        trials.sort_by_key(|trial| {
            engines
                .iter()
                .position(|engine| engine.identity.label == trial.engine)
        });
        let [nanoseconds, in_engine] =
            [began.elapsed(), self.in_engine].map(|time| time.as_nanos() as u64);
        let round = (!trials.is_empty()).then(|| {
            Record::Round(Round {
                benchmark: self.benchmark.into(),
                trials,
                timing: Some(Timing {
                    nanoseconds,
                    in_engine,
                }),
            })
        });
        Ok(round
            .into_iter()
            .chain(self.records)
            .chain(self.warnings.into_iter().map(Record::Warning))
            .collect())
    }

    /// Of these engines, each with its slot, from start to end.
    fn trials(
        &mut self,
        engines: &[(usize, &'a Engine)],
        iterations: &mut Option<u32>,
    ) -> Result<Vec<Trial>> {
        let (began, settings) = (Instant::now(), self.bench.settings);
        for &(slot, engine) in engines {
            let worker = Worker::spawn(self.bench, slot)?;
            let samples = Trial {
                engine: engine.identity.label.clone(),
                process: Some(worker.id()),
                samples: BTreeMap::new(),
            };
            self.runners.push(Runner {
                engine,
                worker,
                samples,
            });
        }
        self.in_turn(|runner, _| {
            runner
                .worker
                .load(runner.engine)
                .map(drop)
                .map_err(during("loading"))
        })?;
        let compiles_each_time = settings.stop_after == Phase::Compilation
            || (settings.recompile && !self.bench.pins_late());
        self.iteration = Some(1);
        if !compiles_each_time {
            self.take(Phase::Compilation)?;
        }
        if let Some(cpus) = settings.cpus.as_ref().filter(|_| self.bench.pins_late()) {
            self.request(&Request::Pin(cpus.clone()))?;
        }
        let start = began.elapsed();
        self.iterate(compiles_each_time)?;
        let count = *iterations.get_or_insert_with(|| {
            // A start that is not measured is only a cost, so it is spread over more of them.
            let fitting = (start * (1 + u32::from(self.bench.pins_late())))
                .max(LEAST_ITERATION_TIME)
                .div_duration_f64(began.elapsed() - start);
            if settings.uses_callgrind() {
                1
            } else {
                (fitting as u32).clamp(1, MOST_ITERATIONS)
            }
        });
        for iteration in 2..=count {
            self.iteration = Some(iteration);
            for runner in &self.runners {
                runner.worker.reset_folder()?;
            }
            if compiles_each_time {
                self.request(&Request::Create)?;
            }
            self.iterate(compiles_each_time)?;
        }
        self.iteration = None;

        let trials = self
            .runners
            .iter()
            .map(|runner| runner.samples.clone())
            .collect();
        self.in_turn(|runner, _| {
            runner
                .worker
                .finish()
                .map_err(|halt| match during("unloading")(halt) {
                    Halt::Trial(_, message) => Halt::Trial(FailureKind::Unload, message),
                    other => other,
                })
        })?;
        self.runners.clear();
        Ok(trials)
    }

    fn request(&mut self, request: &Request) -> Result<()> {
        self.in_turn(|runner, _| {
            runner
                .worker
                .ask(request)
                .map(drop)
                .map_err(during("loading"))
        })
    }

    fn iterate(&mut self, compiles: bool) -> Result<()> {
        let (last, expected) = (self.bench.settings.stop_after, self.expected);
        let first = if compiles {
            Phase::Compilation
        } else {
            Phase::Instantiation
        };
        for phase in Phase::ALL
            .into_iter()
            .filter(|phase| (first..=last).contains(phase))
        {
            self.take(phase)?;
        }
        if last < Phase::Execution {
            return Ok(());
        }
        self.in_turn(|runner, _| {
            let checked = expected.check(&runner.worker.stdout, &runner.worker.stderr);
            checked.map_err(|message| {
                during("execution")(Halt::Trial(FailureKind::WrongOutput, message))
            })
        })
    }

    /// One iteration of one phase in each worker.
    fn take(&mut self, phase: Phase) -> Result<()> {
        let (settings, request) = (self.bench.settings, Request::Measure(phase));
        let send = |runner: &mut Runner, sharers| {
            if !runner.has(phase) {
                return Ok(());
            }
            runner
                .worker
                .send(&request, sharers)
                .map_err(during(phase.name()))
        };
        // Instantiation is over before the kernel would switch between workers.
        let is_together = match phase {
            Phase::Instantiation => false,
            _ => settings.schedule == Schedule::Duet || phase < settings.start_at,
        };
        if !is_together {
            return self.in_turn(|runner, warnings| {
                send(runner, 1).and_then(|()| runner.collect(phase, settings, warnings))
            });
        }
        let core = settings.cpus.iter().flatten().next();
        let _metronome = core
            .filter(|_| phase >= settings.start_at)
            .map(|&cpu| Metronome::start(cpu));
        let (began, before, sharers) = (Instant::now(), self.in_engine, self.runners.len());
        self.in_turn(|runner, _| send(runner, sharers))?;
        self.in_turn(|runner, warnings| runner.collect(phase, settings, warnings))?;
        self.in_engine = self.in_engine.min(before + began.elapsed());
        Ok(())
    }

    /// Has each worker take one step, in a fresh order. One that fails leaves with its samples.
    fn in_turn(
        &mut self,
        step: impl Fn(&mut Runner<'a>, &mut Vec<Warning>) -> Result<(), Halt>,
    ) -> Result<()> {
        self.shuffle.shuffle(&mut self.runners);
        for mut runner in std::mem::take(&mut self.runners) {
            let outcome = step(&mut runner, &mut self.warnings);
            self.in_engine += runner.worker.take_engine_time();
            match outcome {
                Ok(()) => self.runners.push(runner),
                Err(Halt::Run(failure)) => return Err(failure),
                Err(Halt::Trial(kind, message)) => {
                    runner.worker.check_room()?;
                    self.fail(runner.engine, kind, message + &runner.worker.last_words())?
                }
            }
        }
        Ok(())
    }

    fn fail(&mut self, engine: &Engine, kind: FailureKind, message: String) -> Result<()> {
        let lacking = match kind {
            // An engine that compiled the module has its features, whatever went wrong later.
            FailureKind::Error if message.starts_with(Phase::Compilation.name()) => {
                features::lacking(self.bench, engine)?
            }
            _ => Vec::new(),
        };
        if lacking.is_empty() {
            self.records.push(Record::Failure(BenchmarkFailure {
                benchmark: self.benchmark.into(),
                engine: Some(engine.identity.label.clone()),
                kind,
                message: self.with_position(&message),
            }));
        } else {
            self.skip(
                engine,
                format!(
                    "it needs {}, which the engine lacks",
                    WasmFeature::list(&lacking)
                ),
            );
        }
        Ok(())
    }

    /// Adds the round and the iteration to the first line of a message.
    fn with_position(&self, message: &str) -> String {
        let numbers = [("round", self.round), ("iteration", self.iteration)];
        let known: Vec<_> = numbers
            .into_iter()
            .filter_map(|(name, number)| Some(format!("{name} {}", number?)))
            .collect();
        if known.is_empty() {
            return message.to_owned();
        }
        let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
        format!("{first} ({}){rest}", known.join(", "))
    }

    fn skip(&mut self, engine: &Engine, reason: String) {
        self.records.push(Record::Skip(Skip {
            benchmark: self.benchmark.into(),
            engine: engine.identity.label.clone(),
            reason,
        }));
    }
}

impl Runner<'_> {
    fn has(&self, phase: Phase) -> bool {
        phase == Phase::Execution || !self.engine.is_native()
    }

    fn collect(
        &mut self,
        phase: Phase,
        settings: &RunSettings,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Halt> {
        if !self.has(phase) {
            return Ok(());
        }
        let reply = self.worker.receive().map_err(during(phase.name()))?;
        let Reply::Measured(iteration) = reply else {
            return Err(Halt::Trial(
                FailureKind::Crash,
                format!("{phase}: the worker answered out of turn"),
            ));
        };
        if phase < settings.start_at {
            return Ok(());
        }
        if iteration
            .counts
            .iter()
            .all(|(event, _)| *event == Event::CODE_BYTES)
        {
            let message = format!(
                "{phase}: Callgrind gave no count; check that Valgrind supports this machine"
            );
            return Err(Halt::Trial(FailureKind::Error, message));
        }
        let samples = self.samples.samples.entry(phase).or_default();
        for (event, count) in iteration
            .counts
            .into_iter()
            .filter(|(event, _)| settings.allows(event))
        {
            samples.entry(event).or_default().push(count);
        }
        for warning in iteration.warnings {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        Ok(())
    }
}

fn during(step: &'static str) -> impl Fn(Halt) -> Halt {
    move |halt| match halt {
        Halt::Trial(kind, message) => Halt::Trial(kind, format!("{step}: {message}")),
        other => other,
    }
}
