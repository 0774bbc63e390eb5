//! Single rounds that belong to no run, for learning what a benchmark does.

use std::fs;
use std::path::Path;

use etalon_model::{BenchmarkFailure, Event, Phase, Record, RunSettings, Skip, Trial, Warning};
use etalon_support::{Interrupt, IoContext, Result};

use crate::config::{Probing, WorkerConfig};
use crate::round::RunningRound;
use crate::staged::Staged;
use crate::worker::Worker;
use crate::{Benchmark, Engine, Pace};

pub struct RoundRunner<'a> {
    pub settings: RunSettings,
    /// A folder for the guests' files.
    pub scratch: &'a Path,
    pub interrupt: &'a Interrupt,
}

#[derive(Default)]
pub struct Outcome {
    pub trials: Vec<Trial>,
    pub failures: Vec<BenchmarkFailure>,
    pub skips: Vec<Skip>,
    pub(crate) warnings: Vec<Warning>,
    /// The standard output and error of the first engine's last execution.
    pub printed: [Vec<u8>; 2],
}

impl RoundRunner<'_> {
    pub fn round(&self, benchmark: &Benchmark, engines: &[&Engine]) -> Result<Outcome> {
        self.next_round(benchmark, engines, &mut Pace::default())
    }

    /// Takes one of several rounds, going by what the earlier ones have shown.
    pub fn next_round(
        &self,
        benchmark: &Benchmark,
        engines: &[&Engine],
        pace: &mut Pace,
    ) -> Result<Outcome> {
        self.probed(benchmark, engines, pace, None)
    }

    pub(crate) fn probed<'a>(
        &'a self,
        benchmark: &Benchmark,
        engines: &[&Engine],
        pace: &mut Pace,
        probing: Option<&'a Probing<'a>>,
    ) -> Result<Outcome> {
        let stem = self.scratch.join("benchmark");
        let staged = Staged::new(benchmark, &self.settings, engines.len(), &stem, &[])?;
        let config = WorkerConfig {
            probing,
            ..WorkerConfig::empty(&self.settings, self.interrupt, self.scratch)
        };
        let mut shuffle = fastrand::Rng::new();
        let round = RunningRound::new(&staged, config, &mut shuffle, pace);
        let mut outcome = Outcome::default();
        for record in round.run(engines)? {
            match record {
                Record::Round(round) => outcome.trials = round.trials,
                Record::Failure(failure) => outcome.failures.push(failure),
                Record::Skip(skip) => outcome.skips.push(skip),
                Record::Warning(warning) => outcome.warnings.push(warning),
                _ => {}
            }
        }
        for (bytes, path) in outcome
            .printed
            .iter_mut()
            .zip(Worker::printed(self.scratch, 0))
        {
            if outcome.failures.is_empty() && outcome.skips.is_empty() && !engines.is_empty() {
                *bytes = fs::read(&path).reading(&path)?;
            }
        }
        Ok(outcome)
    }
}

impl Outcome {
    /// The median of the iterations.
    pub fn count(&self, engine: &Engine, phase: Phase, event: &Event) -> Option<f64> {
        etalon_stats::median(self.counts(engine, phase, event)?)
    }

    pub fn counts(&self, engine: &Engine, phase: Phase, event: &Event) -> Option<Vec<f64>> {
        let trial = self
            .trials
            .iter()
            .find(|trial| trial.engine == engine.identity.label);
        trial?.counts(phase, event)
    }
}
