//! One engine's part in a round, with its build.

use std::collections::BTreeMap;
use std::time::Instant;

use etalon_model::protocol::{Iteration, Reply, Request};
use etalon_model::{Event, FailureKind, Phase, RunSettings, Trial, Warning};
use etalon_support::Failure;

use crate::expected::Expected;
use crate::staged::Case;
use crate::worker::{Worker, WorkerError};

pub(crate) struct RunningTrial<'a> {
    pub(crate) case: Case<'a>,
    pub(crate) worker: Worker<'a>,
    pub(crate) samples: Trial,
    pub(crate) step: Step,
    pub(crate) turn: Turn,
    /// Whether the engine started other processes as it loaded.
    pub(crate) has_children: bool,
    /// The iteration that it has taken beside the others, until they have all finished theirs.
    pub(crate) measured: Option<Iteration>,
    /// When that iteration's reply came.
    pub(crate) measured_at: Option<Instant>,
}

/// What a trial was last asked to do, which is where any failure happened.
#[derive(Clone, Copy, PartialEq, derive_more::Display)]
pub(crate) enum Step {
    #[display("loading")]
    Loading,
    Phase(Phase),
    #[display("unloading")]
    Unloading,
}

/// What a worker is doing while it shares the core.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turn {
    Resting,
    Measuring,
    /// It creates a state or an instance, for an iteration that will not count.
    Preparing,
    /// It takes that iteration, so that a slower worker goes on sharing the core and its caches.
    Filling,
}

impl<'a> RunningTrial<'a> {
    pub(crate) fn start(case: Case<'a>) -> Result<Self, Failure> {
        let worker = Worker::spawn(case.config, case.slot)?;
        Ok(Self {
            case,
            samples: Trial {
                engine: case.engine.identity.label.clone(),
                process: Some(worker.id()),
                samples: BTreeMap::new(),
            },
            worker,
            step: Step::Loading,
            turn: Turn::Resting,
            has_children: false,
            measured: None,
            measured_at: None,
        })
    }

    pub(crate) fn load(&mut self) -> Result<(), WorkerError> {
        self.has_children = self.worker.load(self.case.engine)?.has_children;
        Ok(())
    }

    /// Takes the guest once through every phase, and keeps no sample.
    pub(crate) fn run_once(&mut self) -> Result<(), WorkerError> {
        self.load()?;
        let phases = match self.case.config.settings.stop_after {
            Phase::Process => &[Phase::Process][..],
            _ => &Phase::IN_ENGINE,
        };
        for &phase in phases {
            self.begin(phase, 1)?;
            self.finish(phase)?;
        }
        Ok(())
    }

    /// Asks for an iteration, if the engine has the phase. `sharers` is how many will be busy at once.
    pub(crate) fn begin(&mut self, phase: Phase, sharers: usize) -> Result<(), WorkerError> {
        self.step = Step::Phase(phase);
        if phase.runs_guest() || !self.case.engine.is_native() {
            let request = Request::Measure(phase);
            self.worker.send(&request, sharers)?;
            self.turn = Turn::Measuring;
        }
        Ok(())
    }

    /// Waits for the iteration that it began.
    pub(crate) fn finish(&mut self, phase: Phase) -> Result<(), WorkerError> {
        if self.turn == Turn::Measuring {
            let reply = self.worker.receive()?;
            self.accept(phase, reply, 1)?;
        }
        Ok(())
    }

    /// Takes its next step if a reply has come, and never waits.
    pub(crate) fn advance(&mut self, phase: Phase, sharers: usize) -> Result<(), WorkerError> {
        if self.turn != Turn::Resting
            && let Some(reply) = self.worker.try_receive()?
        {
            self.accept(phase, reply, sharers)?;
        }
        Ok(())
    }

    fn accept(&mut self, phase: Phase, reply: Reply, sharers: usize) -> Result<(), WorkerError> {
        self.turn = match (self.turn, reply) {
            (Turn::Measuring, Reply::Measured(iteration)) => {
                self.measured = Some(iteration);
                self.measured_at = Some(Instant::now());
                Turn::Resting
            }
            (Turn::Preparing, _) => {
                self.begin(phase, sharers)?;
                Turn::Filling
            }
            (Turn::Filling, _) => {
                self.worker.discount();
                Turn::Resting
            }
            _ => return Err(WorkerError::out_of_turn()),
        };
        Ok(())
    }

    /// Begins an iteration that will not count, if it is resting.
    pub(crate) fn fill(
        &mut self,
        phase: Phase,
        sharers: usize,
        expected: &Expected,
    ) -> Result<(), WorkerError> {
        if self.turn != Turn::Resting || self.case.engine.is_native() || phase == Phase::Process {
            return Ok(());
        }
        let request = if phase == Phase::Execution {
            self.check_output(expected)?;
            self.worker.reset_folder()?;
            Request::Measure(Phase::Instantiation)
        } else {
            Request::Create
        };
        self.worker.send(&request, sharers)?;
        self.turn = Turn::Preparing;
        Ok(())
    }

    pub(crate) fn check_output(&self, expected: &Expected) -> Result<(), WorkerError> {
        expected
            .check(&self.worker.stdout, &self.worker.stderr)
            .map_err(|message| WorkerError::Trial(FailureKind::WrongOutput, message))
    }

    /// Adds the iteration that it has measured to its samples.
    pub(crate) fn keep(
        &mut self,
        phase: Phase,
        settings: &RunSettings,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), WorkerError> {
        self.measured_at = None;
        let Some(iteration) = self.measured.take().filter(|_| phase >= settings.start_at) else {
            return Ok(());
        };
        if iteration
            .counts
            .iter()
            .all(|(event, _)| *event == Event::CODE_BYTES)
        {
            let message =
                "Callgrind gave no count; check that Valgrind supports this machine".into();
            return Err(WorkerError::Trial(FailureKind::Error, message));
        }
        let samples = self.samples.samples.entry(phase).or_default();
        for (event, count) in iteration.counts {
            if settings.allows(&event) {
                samples.entry(event).or_default().push(count);
            }
        }
        warnings.extend(iteration.warnings);
        Ok(())
    }
}
