//! One round: a fresh worker for each engine, taking single iterations in turn or together.

use std::time::{Duration, Instant};

use etalon_model::protocol::Request;
use etalon_model::{
    BenchmarkFailure, FailureKind, Phase, Record, Round, Schedule, Skip, Timing, Trial, Warning,
    WasmFeature,
};
use etalon_support::{Failure, Result};
use itertools::{Itertools, chain};

use crate::agreement::{Finding, Printed};
use crate::config::WorkerConfig;
use crate::coverage::Coverages;
use crate::metronome::Metronome;
use crate::pace::are_far_apart;
use crate::staged::{Case, Staged};
use crate::trial::{RunningTrial, Step, Turn};
use crate::worker::{SPARE_SLOT, Worker, WorkerError};
use crate::{Engine, Pace, features};

/// Iterations of one trial are not independent, so past this many a new round is worth more.
const MOST_ITERATIONS: u32 = 9;
/// A trial's iterations may take half as long as its start did, or this long.
const LEAST_ITERATION_TIME: Duration = Duration::from_millis(100);

/// A slower worker that finished alone would have the caches to itself, and so seem less slow. It
/// may do so for this share of the time, which spares equal engines a wasted iteration.
const LONGEST_SOLO: f64 = 0.025;
const SHORTEST_SOLO: Duration = Duration::from_millis(2);

pub(crate) struct RunningRound<'a> {
    benchmark: &'a Staged<'a>,
    config: WorkerConfig<'a>,
    shuffle: &'a mut fastrand::Rng,
    running: Vec<RunningTrial<'a>>,
    warnings: Vec<Warning>,
    records: Vec<Record>,
    in_engine: Duration,
    coverages: Coverages,
    /// The phases in which an engine had children, whose turns on a shared core nobody watches.
    with_children: Vec<Phase>,
    pace: &'a mut Pace,
    /// The number of the iteration that the workers are taking, if they are in one.
    iteration: Option<u32>,
}

impl<'a> RunningRound<'a> {
    pub(crate) fn new(
        benchmark: &'a Staged<'a>,
        config: WorkerConfig<'a>,
        shuffle: &'a mut fastrand::Rng,
        pace: &'a mut Pace,
    ) -> Self {
        Self {
            benchmark,
            config,
            shuffle,
            running: Vec::new(),
            warnings: Vec::new(),
            records: Vec::new(),
            in_engine: Duration::ZERO,
            coverages: Coverages::default(),
            with_children: Vec::new(),
            pace,
            iteration: None,
        }
    }

    /// Gives the round and its failures and warnings.
    pub(crate) fn run(mut self, engines: &[&'a Engine]) -> Result<Vec<Record>> {
        let began = Instant::now();
        let mut cases = Vec::new();
        for (slot, &engine) in engines.iter().enumerate() {
            let Some(case) = self.benchmark.case(engine, self.config, slot) else {
                continue;
            };
            match case.obstacle() {
                Some(reason) => self.skip(engine, reason.into()),
                None => cases.push(case),
            }
        }
        let mut order = cases.clone();
        // Whoever starts first may get other memory, so that is shuffled too.
        self.shuffle.shuffle(&mut order);
        let settings = self.config.settings;
        let mut trials = Vec::new();
        if settings.schedule == Schedule::Sequential {
            for case in &order {
                trials.extend(self.take_trials(std::slice::from_ref(case))?);
            }
        } else {
            trials = self.take_trials(&order)?;
        }
        // If an engine blocked while interleaved, the first round is taken again in lock-step.
        let mut together = self.phases_together();
        self.pace.take_in_turn(&self.with_children);
        self.pace.note_waiting(&trials, &together);
        if self.pace.rounds == 0 && self.phases_together() != together {
            together = self.phases_together();
            let has_trial = |label: &str| trials.iter().any(|trial| trial.engine == label);
            order.retain(|case| has_trial(&case.engine.identity.label));
            trials = self.take_trials(&order)?;
        }
        let trials = self.keep_sound(&cases, trials)?;
        let [nanoseconds, in_engine] =
            [began.elapsed(), self.in_engine].map(|time| time.as_nanos() as u64);
        let round = (!trials.is_empty()).then(|| Round {
            benchmark: self.benchmark.name.into(),
            trials,
            together,
            timing: Some(Timing {
                nanoseconds,
                in_engine,
            }),
        });
        if let Some(round) = &round {
            self.pace.note(round, settings);
        }
        let warnings = self.warnings.into_iter().unique().map(Record::Warning);
        Ok(chain!(round.map(Record::Round), self.records, warnings).collect())
    }

    /// The trials that stand up against the others, in the order of their cases. The rest are failures.
    fn keep_sound(&mut self, cases: &[Case], mut trials: Vec<Trial>) -> Result<Vec<Trial>> {
        let mut sound = Vec::new();
        for case in cases {
            let engine = case.engine;
            let Some(index) = trials
                .iter()
                .position(|trial| trial.engine == engine.identity.label)
            else {
                continue;
            };
            if let Some(message) = self.coverages.fault(&engine.identity) {
                self.record_failure(engine, FailureKind::Markers, message);
            } else if let Some(message) = self.disagreement(case)? {
                self.record_failure(engine, FailureKind::WrongOutput, message);
            } else {
                sound.push(trials.swap_remove(index));
            }
        }
        Ok(sound)
    }

    /// How the output of the case's last execution differs from the other engines', if it does.
    fn disagreement(&mut self, case: &Case) -> Result<Option<String>> {
        let Some(agreement) = &self.benchmark.agreement else {
            return Ok(None);
        };
        let printed = Worker::printed(self.config.scratch, case.slot);
        let findings = agreement.borrow_mut().check(
            self.benchmark.name,
            case.engine,
            &printed,
            &mut self.pace.output_varies,
            |engine| print_again(self.benchmark, engine, self.config),
        )?;
        for finding in findings {
            match finding {
                Finding::Differs(message) => return Ok(Some(message)),
                Finding::Varies(warning) => self.warnings.push(warning),
            }
        }
        Ok(None)
    }

    fn phases_together(&self) -> Vec<Phase> {
        let settings = self.config.settings;
        let phases = settings.phases();
        phases
            .filter(|&phase| self.pace.is_together(phase, settings))
            .collect()
    }

    fn take_trials(&mut self, cases: &[Case<'a>]) -> Result<Vec<Trial>> {
        let began = Instant::now();
        let settings = self.config.settings;
        for &case in cases {
            self.running.push(RunningTrial::start(case)?);
        }
        self.in_turn(|trial, _| trial.load())?;
        if self.running.iter().any(|trial| trial.has_children) {
            self.pace.take_in_turn(&Phase::IN_ENGINE);
        }
        let compiles_each_time = settings.stop_after == Phase::Compilation
            || (settings.recompile && !self.config.pins_late());
        self.iteration = Some(1);
        if !compiles_each_time && settings.start_at != Phase::Process {
            self.take(Phase::Compilation)?;
        }
        if let Some(cpus) = settings.cpus.as_ref().filter(|_| self.config.pins_late()) {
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
            for trial in &self.running {
                trial.worker.reset_folder()?;
            }
            if compiles_each_time {
                self.request(&Request::Create)?;
            }
            self.iterate(compiles_each_time)?;
        }
        self.iteration = None;

        let trials = self
            .running
            .iter()
            .map(|trial| trial.samples.clone())
            .collect();
        self.in_turn(|trial, _| {
            trial.step = Step::Unloading;
            trial.worker.finish()
        })?;
        self.running.clear();
        Ok(trials)
    }

    fn request(&mut self, request: &Request) -> Result<()> {
        self.in_turn(|trial, _| {
            trial.step = Step::Loading;
            trial.worker.ask(request).map(drop)
        })
    }

    fn iterate(&mut self, compiles: bool) -> Result<()> {
        let last = self.config.settings.stop_after;
        let expected = &self.benchmark.expected;
        let first = if last == Phase::Process {
            last
        } else if compiles {
            Phase::Compilation
        } else {
            Phase::Instantiation
        };
        for phase in Phase::ALL {
            if (first..=last).contains(&phase) {
                self.take(phase)?;
            }
        }
        if !last.runs_guest() {
            return Ok(());
        }
        self.in_turn(|trial, _| trial.check_output(expected))
    }

    /// Takes one iteration of one phase in each worker.
    fn take(&mut self, phase: Phase) -> Result<()> {
        let settings = self.config.settings;
        let is_measured = phase >= settings.start_at;
        let began = Instant::now();
        let before = self.in_engine;
        if is_measured && self.pace.is_together(phase, settings) {
            self.take_together(phase)?;
        } else if is_measured || phase == Phase::Instantiation {
            self.in_turn(|trial, _| trial.begin(phase, 1).and_then(|()| trial.finish(phase)))?;
        } else {
            let sharers = self.running.len();
            self.in_turn(|trial, _| trial.begin(phase, sharers))?;
            self.each(|trial, _| trial.finish(phase))?;
        }
        self.in_engine = self.in_engine.min(before + began.elapsed());
        for trial in &self.running {
            if let Some(coverage) = trial
                .measured
                .as_ref()
                .and_then(|measured| measured.coverage)
            {
                self.coverages
                    .add(phase, &trial.case.engine.identity, coverage);
            }
        }
        self.each(|trial, warnings| trial.keep(phase, settings, warnings))
    }

    /// All share the core from start to end, so that whatever the host does meets them alike.
    fn take_together(&mut self, phase: Phase) -> Result<()> {
        let core = self.config.settings.cpus.iter().flatten().next();
        let processes = self.running.iter().map(|trial| trial.worker.id());
        let metronome =
            Metronome::start(core.copied().unwrap_or(0), processes.collect()).map_err(|error| {
                Failure::environment(format!(
                    "cannot start a thread: {error}; raise the process limit"
                ))
            })?;
        let expected = &self.benchmark.expected;
        let sharers = self.running.len();
        let began = Instant::now();
        self.in_turn(|trial, _| trial.begin(phase, sharers))?;
        let mut fill_at = None::<Instant>;
        // If the first round shows that the engines are far apart, they go on in lock-step. So it
        // need not keep the quicker ones running.
        let may_part =
            self.config.settings.schedule == Schedule::Interleaved && self.pace.rounds == 0;
        while self.running.iter().any(|trial| trial.turn != Turn::Resting) {
            let left = fill_at.and_then(|time| time.checked_duration_since(Instant::now()));
            let busy = self
                .running
                .iter()
                .filter(|trial| trial.turn != Turn::Resting);
            Worker::wait_for_any(
                busy.map(|trial| &trial.worker),
                left.unwrap_or(Duration::MAX),
            );
            self.each(|trial, _| trial.advance(phase, sharers))?;
            let has = |turn| self.running.iter().any(|trial| trial.turn == turn);
            let lasted = |trial: &RunningTrial| {
                let end = trial.measured_at.unwrap_or_else(Instant::now);
                (end - began).as_secs_f64()
            };
            let have_parted = may_part && are_far_apart(self.running.iter().map(lasted));
            if has(Turn::Resting) && has(Turn::Measuring) && !have_parted {
                let solo = began.elapsed().mul_f64(LONGEST_SOLO).max(SHORTEST_SOLO);
                if Instant::now() >= *fill_at.get_or_insert(Instant::now() + solo) {
                    self.each(|trial, _| trial.fill(phase, sharers, expected))?;
                }
            }
        }
        for waits in metronome.stop() {
            let trial = self
                .running
                .iter_mut()
                .find(|trial| trial.worker.id() == waits.process);
            if let Some(iteration) = trial.and_then(|trial| trial.measured.as_mut()) {
                // A worker that waits for its child has that child's work in its CPU time already.
                if iteration.has_children {
                    iteration.leave_out_others(0);
                    self.with_children.push(phase);
                } else {
                    iteration.leave_out_others(waits.within(iteration.span));
                }
            }
        }
        Ok(())
    }

    /// Has each worker take one step, in a fresh order.
    fn in_turn(
        &mut self,
        step: impl Fn(&mut RunningTrial<'a>, &mut Vec<Warning>) -> Result<(), WorkerError>,
    ) -> Result<()> {
        self.shuffle.shuffle(&mut self.running);
        self.each(step)
    }

    /// Has each worker take one step. A trial that fails leaves the round, and its samples are dropped.
    fn each(
        &mut self,
        step: impl Fn(&mut RunningTrial<'a>, &mut Vec<Warning>) -> Result<(), WorkerError>,
    ) -> Result<()> {
        for mut trial in std::mem::take(&mut self.running) {
            let outcome = step(&mut trial, &mut self.warnings);
            self.in_engine += trial.worker.take_engine_time();
            match outcome {
                Ok(()) => self.running.push(trial),
                Err(WorkerError::Run(failure)) => return Err(failure),
                Err(WorkerError::Trial(kind, message)) => {
                    trial.worker.check_room()?;
                    self.fail(&trial, kind, &message)?
                }
            }
        }
        Ok(())
    }

    fn fail(&mut self, trial: &RunningTrial, kind: FailureKind, cause: &str) -> Result<()> {
        let RunningTrial { case, step, .. } = *trial;
        let engine = case.engine;
        let message = format!("{step}: {cause}{}", trial.worker.log_tails());
        let (kind, lacking) = match (step, kind) {
            // An engine that compiled the module has its features, whatever went wrong later.
            (Step::Phase(Phase::Compilation | Phase::Process), FailureKind::Error) => {
                (kind, features::lacking(case.config, engine)?)
            }
            (Step::Unloading, _) => (FailureKind::Unload, Vec::new()),
            _ => (kind, Vec::new()),
        };
        if lacking.is_empty() {
            self.record_failure(engine, kind, self.with_position(&message));
        } else {
            let features = WasmFeature::list(&lacking);
            self.skip(
                engine,
                format!("it needs {features}, which the engine lacks"),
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

    fn record_failure(&mut self, engine: &Engine, kind: FailureKind, message: String) {
        self.records.push(Record::Failure(BenchmarkFailure {
            benchmark: self.benchmark.name.into(),
            engine: Some(engine.identity.label.clone()),
            kind,
            message,
        }));
    }

    fn skip(&mut self, engine: &Engine, reason: String) {
        self.records.push(Record::Skip(Skip {
            benchmark: self.benchmark.name.into(),
            engine: engine.identity.label.clone(),
            reason,
        }));
    }
}

/// Runs a benchmark once more, outside the round. It gives `None` if that fails.
fn print_again(
    benchmark: &Staged,
    engine: &Engine,
    config: WorkerConfig,
) -> Result<Option<Printed>> {
    let config = WorkerConfig {
        probing: None,
        ..config
    };
    let Some(case) = benchmark.case(engine, config, SPARE_SLOT) else {
        return Ok(None);
    };
    match RunningTrial::start(case)?.run_once() {
        Ok(()) => Ok(Some(Worker::printed(case.config.scratch, SPARE_SLOT))),
        Err(WorkerError::Trial(..)) => Ok(None),
        Err(WorkerError::Run(failure)) => Err(failure),
    }
}
