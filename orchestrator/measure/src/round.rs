//! One round: a fresh worker for each engine, taking single iterations in turn or together.

use std::time::{Duration, Instant};

use etalon_model::protocol::Request;
use etalon_model::{
    BenchmarkFailure, FailureKind, Phase, Record, Round, Schedule, Skip, Timing, Trial, Warning,
    WasmFeature,
};
use etalon_workspace::{Failure, Result};

use crate::expected::Expected;
use crate::metronome::Metronome;
use crate::runner::{Runner, Turn, during};
use crate::worker::{Bench, Halt, Worker};
use crate::{Engine, Pace, features};

/// Iterations of one trial are not independent, so past this many a new round is worth more.
const MOST_ITERATIONS: u32 = 9;
/// A trial's iterations may take half as long as its start did, or this long.
const LEAST_ITERATION_TIME: Duration = Duration::from_millis(100);

/// A slower worker that finished alone would have the caches to itself, and so seem less slow. It
/// may do so for this share of the time, which spares equal engines a wasted iteration.
const LONGEST_SOLO: f64 = 0.025;
const SHORTEST_SOLO: Duration = Duration::from_millis(2);

pub(crate) struct Heat<'a> {
    benchmark: &'a str,
    bench: Bench<'a>,
    expected: &'a Expected,
    shuffle: &'a mut fastrand::Rng,
    runners: Vec<Runner<'a>>,
    warnings: Vec<Warning>,
    records: Vec<Record>,
    in_engine: Duration,
    pace: &'a mut Pace,
    /// The number of the iteration that the workers are taking, if they are in one.
    iteration: Option<u32>,
}

impl<'a> Heat<'a> {
    pub(crate) fn new(
        benchmark: &'a str,
        bench: Bench<'a>,
        expected: &'a Expected,
        shuffle: &'a mut fastrand::Rng,
        pace: &'a mut Pace,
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
            pace,
            iteration: None,
        }
    }

    /// Gives the round and its failures and warnings.
    pub(crate) fn run(mut self, engines: &[&'a Engine]) -> Result<Vec<Record>> {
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
        let settings = self.bench.settings;
        let mut trials = Vec::new();
        if settings.schedule == Schedule::Sequential {
            for engine in &order {
                trials.extend(self.trials(std::slice::from_ref(engine))?);
            }
        } else {
            trials = self.trials(&order)?;
        }
        // An engine that always waits, as for a process of its own, was not timed truly.
        let together = self.phases_together();
        if self.pace.rounds == 0 && self.pace.note_waiting(&trials, &together) {
            order.retain(|(_, engine)| {
                trials
                    .iter()
                    .any(|trial| trial.engine == engine.identity.label)
            });
            trials = self.trials(&order)?;
        }
        trials.sort_by_key(|trial| {
            engines
                .iter()
                .position(|engine| engine.identity.label == trial.engine)
        });
        let [nanoseconds, in_engine] =
            [began.elapsed(), self.in_engine].map(|time| time.as_nanos() as u64);
        let round = (!trials.is_empty()).then(|| Round {
            benchmark: self.benchmark.into(),
            trials,
            together: self.phases_together(),
            timing: Some(Timing {
                nanoseconds,
                in_engine,
            }),
        });
        if let Some(round) = &round {
            self.pace.note(round, settings);
        }
        Ok(round
            .map(Record::Round)
            .into_iter()
            .chain(self.records)
            .chain(self.warnings.into_iter().map(Record::Warning))
            .collect())
    }

    fn phases_together(&self) -> Vec<Phase> {
        let settings = self.bench.settings;
        let phases = settings.phases();
        phases
            .filter(|&phase| self.pace.is_together(phase, settings))
            .collect()
    }

    /// Of these engines, each with its slot, from start to end.
    fn trials(&mut self, engines: &[(usize, &'a Engine)]) -> Result<Vec<Trial>> {
        let (began, settings) = (Instant::now(), self.bench.settings);
        for &(slot, engine) in engines {
            let worker = Worker::spawn(self.bench, slot)?;
            self.runners.push(Runner::new(engine, worker));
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
        let chosen = settings.iterations_per_process.or(self.pace.iterations);
        let count = chosen.unwrap_or_else(|| {
            let fitting = (start / 2)
                .max(LEAST_ITERATION_TIME)
                .div_duration_f64(began.elapsed() - start);
            if settings.uses_callgrind() {
                1
            } else {
                (fitting as u32).clamp(1, MOST_ITERATIONS)
            }
        });
        self.pace.iterations = Some(count);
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
        self.in_turn(|runner, _| runner.check_output(expected))
    }

    /// One iteration of one phase in each worker.
    fn take(&mut self, phase: Phase) -> Result<()> {
        let settings = self.bench.settings;
        let is_measured = phase >= settings.start_at;
        let began = Instant::now();
        let before = self.in_engine;
        if is_measured && self.pace.is_together(phase, settings) {
            self.take_together(phase)?;
        } else if is_measured || phase == Phase::Instantiation {
            self.in_turn(|runner, _| runner.begin(phase, 1).and_then(|()| runner.finish(phase)))?;
        } else {
            let sharers = self.runners.len();
            self.in_turn(|runner, _| runner.begin(phase, sharers))?;
            self.each(|runner, _| runner.finish(phase))?;
        }
        self.in_engine = self.in_engine.min(before + began.elapsed());
        self.each(|runner, warnings| runner.keep(phase, settings, warnings))
    }

    /// All share the core from start to end, so that whatever the host does meets them alike.
    fn take_together(&mut self, phase: Phase) -> Result<()> {
        let core = self.bench.settings.cpus.iter().flatten().next();
        let processes = self.runners.iter().map(|runner| runner.worker.id());
        let metronome =
            Metronome::start(core.copied().unwrap_or(0), processes.collect()).map_err(|error| {
                Failure::environment(format!(
                    "cannot start a thread: {error}; raise the process limit"
                ))
            })?;
        let expected = self.expected;
        let sharers = self.runners.len();
        let began = Instant::now();
        self.in_turn(|runner, _| runner.begin(phase, sharers))?;
        let mut fill_at = None::<Instant>;
        while self
            .runners
            .iter()
            .any(|runner| runner.turn != Turn::Resting)
        {
            let left = fill_at.and_then(|time| time.checked_duration_since(Instant::now()));
            let busy = self
                .runners
                .iter()
                .filter(|runner| runner.turn != Turn::Resting);
            Worker::wait_for_any(
                busy.map(|runner| &runner.worker),
                left.unwrap_or(Duration::MAX),
            );
            self.each(|runner, _| runner.advance(phase, sharers))?;
            let has = |turn| self.runners.iter().any(|runner| runner.turn == turn);
            if has(Turn::Resting) && has(Turn::Measuring) {
                let solo = began.elapsed().mul_f64(LONGEST_SOLO).max(SHORTEST_SOLO);
                if Instant::now() >= *fill_at.get_or_insert(Instant::now() + solo) {
                    self.each(|runner, _| runner.fill(phase, sharers, expected))?;
                }
            }
        }
        for waits in metronome.stop() {
            let runner = self
                .runners
                .iter_mut()
                .find(|runner| runner.worker.id() == waits.process);
            if let Some(iteration) = runner.and_then(|runner| runner.measured.as_mut()) {
                iteration.leave_out_others(waits.within(iteration.span));
            }
        }
        Ok(())
    }

    /// Has each worker take one step, in a fresh order.
    fn in_turn(
        &mut self,
        step: impl Fn(&mut Runner<'a>, &mut Vec<Warning>) -> Result<(), Halt>,
    ) -> Result<()> {
        self.shuffle.shuffle(&mut self.runners);
        self.each(step)
    }

    /// One that fails leaves with its samples.
    fn each(
        &mut self,
        step: impl Fn(&mut Runner<'a>, &mut Vec<Warning>) -> Result<(), Halt>,
    ) -> Result<()> {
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
        let mut position = format!("round {}", self.pace.rounds + 1);
        position.extend(self.iteration.map(|number| format!(", iteration {number}")));
        let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
        format!("{first} ({position}){rest}")
    }

    fn skip(&mut self, engine: &Engine, reason: String) {
        self.records.push(Record::Skip(Skip {
            benchmark: self.benchmark.into(),
            engine: engine.identity.label.clone(),
            reason,
        }));
    }
}
