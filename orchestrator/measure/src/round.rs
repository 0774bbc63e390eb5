//! One round: a fresh worker for each engine, taking single iterations in turn.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use etalon_model::protocol::{Reply, Request};
use etalon_model::{BenchmarkFailure, FailureKind, Phase, Record, Round, Trial, Warning};
use etalon_workspace::Result;

use crate::Engine;
use crate::expected::Expected;
use crate::worker::{Bench, Halt, Worker};

/// Iterations of one trial are not independent, so past this many a new round is worth more.
const MOST_ITERATIONS: u32 = 5;
/// A trial's iterations may take as long as its start did, or this long.
const LEAST_ITERATION_TIME: Duration = Duration::from_millis(100);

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
}

impl<'a> Heat<'a> {
    pub(crate) fn new(
        benchmark: &'a str,
        bench: Bench<'a>,
        expected: &'a Expected,
        shuffle: &'a mut fastrand::Rng,
    ) -> Self {
        Self {
            benchmark,
            bench,
            expected,
            shuffle,
            runners: Vec::new(),
            warnings: Vec::new(),
            records: Vec::new(),
        }
    }

    /// Gives the round and its failures and warnings. With no count of `iterations` yet, it
    /// chooses one from the time that the first takes.
    pub(crate) fn run(
        mut self,
        engines: &[&'a Engine],
        iterations: &mut Option<u32>,
    ) -> Result<Vec<Record>> {
        let (began, last) = (Instant::now(), self.bench.settings.stop_after);
        for (slot, &engine) in engines.iter().enumerate() {
            let samples = Trial {
                engine: engine.identity.label.clone(),
                samples: BTreeMap::new(),
            };
            self.runners.push(Runner {
                engine,
                worker: Worker::spawn(self.bench, slot)?,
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
        if last > Phase::Compilation {
            self.in_turn(|runner, warnings| runner.measure(Phase::Compilation, warnings))?;
        }
        let start = began.elapsed();
        self.iterate(true)?;
        let count = *iterations.get_or_insert_with(|| {
            let fitting = start
                .max(LEAST_ITERATION_TIME)
                .div_duration_f64(began.elapsed() - start);
            (fitting as u32).clamp(1, MOST_ITERATIONS)
        });
        for _ in 1..count {
            self.iterate(false)?;
        }

        let mut trials: Vec<Trial> = self
            .runners
            .iter()
            .map(|runner| runner.samples.clone())
            .collect();
        trials.sort_by_key(|trial| {
            engines
                .iter()
                .position(|engine| engine.identity.label == trial.engine)
        });
        self.in_turn(|runner, _| {
            runner
                .worker
                .finish()
                .map_err(|halt| match during("unloading")(halt) {
                    Halt::Trial(_, message) => Halt::Trial(FailureKind::Unload, message),
                    other => other,
                })
        })?;
        let round = (!trials.is_empty()).then(|| {
            Record::Round(Round {
                benchmark: self.benchmark.into(),
                trials,
            })
        });
        Ok(round
            .into_iter()
            .chain(self.records)
            .chain(self.warnings.into_iter().map(Record::Warning))
            .collect())
    }

    fn iterate(&mut self, is_first: bool) -> Result<()> {
        let (last, expected) = (self.bench.settings.stop_after, self.expected);
        self.in_turn(|runner, warnings| {
            if last == Phase::Compilation {
                if !is_first {
                    runner
                        .worker
                        .ask(&Request::Create)
                        .map_err(during("loading"))?;
                }
                return runner.measure(Phase::Compilation, warnings);
            }
            runner.measure(Phase::Instantiation, warnings)?;
            if last == Phase::Execution {
                runner.measure(Phase::Execution, warnings)?;
                (expected.check(&runner.worker.stdout, &runner.worker.stderr)).map_err(
                    |message| during("execution")(Halt::Trial(FailureKind::WrongOutput, message)),
                )?;
            }
            Ok(())
        })
    }

    /// Has each worker take one step, in a fresh order. One that fails leaves with its samples.
    fn in_turn(
        &mut self,
        step: impl Fn(&mut Runner<'a>, &mut Vec<Warning>) -> Result<(), Halt>,
    ) -> Result<()> {
        self.shuffle.shuffle(&mut self.runners);
        for mut runner in std::mem::take(&mut self.runners) {
            match step(&mut runner, &mut self.warnings) {
                Ok(()) => self.runners.push(runner),
                Err(Halt::Run(failure)) => return Err(failure),
                Err(Halt::Trial(kind, message)) => {
                    self.records.push(Record::Failure(BenchmarkFailure {
                        benchmark: self.benchmark.into(),
                        engine: Some(runner.samples.engine),
                        kind,
                        message: message + &runner.worker.last_words(),
                    }))
                }
            }
        }
        Ok(())
    }
}

impl Runner<'_> {
    fn measure(&mut self, phase: Phase, warnings: &mut Vec<Warning>) -> Result<(), Halt> {
        let reply = self
            .worker
            .ask(&Request::Measure(phase))
            .map_err(during(phase.name()))?;
        let Reply::Measured(iteration) = reply else {
            return Err(Halt::Trial(
                FailureKind::Crash,
                format!("{phase}: the worker answered out of turn"),
            ));
        };
        let samples = self.samples.samples.entry(phase).or_default();
        for (event, count) in iteration.counts {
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
