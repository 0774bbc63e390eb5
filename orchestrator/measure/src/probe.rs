//! Watches one worker through the phase that is profiled.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Phase;
use etalon_model::protocol::Iteration;
use etalon_profile::{ProfiledProcess, Sampler, generated_code, perf_map_path, read_dumps};
use etalon_support::{Failure, Result};

use crate::config::{Probing, ProfileMethod, WorkerConfig};
use crate::{Engine, launch};

pub(crate) struct Probe<'a> {
    probing: &'a Probing<'a>,
    label: String,
    process: ProfiledProcess,
    phase: Phase,
    sampler: Option<Sampler>,
    dumps: PathBuf,
    is_in_phase: bool,
    spans: Vec<[u64; 2]>,
}

impl<'a> Probe<'a> {
    /// Attaches to a worker that has loaded nothing yet.
    pub(crate) fn attach(
        probing: &'a Probing<'a>,
        config: WorkerConfig,
        engine: &Engine,
        process: u32,
        log: &Path,
    ) -> Result<Self> {
        // Engines add to this file, and an earlier process with the same id may have left one.
        let _ = fs::remove_file(perf_map_path(process));
        let sampler = match *probing.method {
            ProfileMethod::Sampling { period, access } if config.module.is_some() => {
                let cpus = config.settings.cpus.as_deref();
                Some(Sampler::attach(process, cpus, period, access).map_err(refused)?)
            }
            _ => None,
        };
        let program = config.program().filter(|_| engine.is_native());
        Ok(Self {
            probing,
            label: engine.identity.label.clone(),
            process: ProfiledProcess {
                process,
                library: engine.library().map(Into::into),
                program: program.map(|(path, _)| path.to_owned()),
                objects: probing.objects.clone(),
            },
            phase: config.settings.start_at,
            sampler,
            dumps: launch::dumps(log),
            is_in_phase: false,
            spans: Vec::new(),
        })
    }

    pub(crate) fn before(&mut self, phase: Phase) -> Result<()> {
        self.is_in_phase = phase == self.phase;
        match &mut self.sampler {
            Some(sampler) if self.is_in_phase => {
                sampler.begin(self.process.clone()).map_err(refused)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn after(&mut self, iteration: &Iteration) {
        self.spans
            .extend(self.is_in_phase.then_some(iteration.span));
    }

    /// Leaves out the latest iteration, so that every side's samples are of as many.
    pub(crate) fn discount(&mut self) {
        self.spans.pop();
    }

    /// Collects the samples, which needs the engine to be still loaded.
    pub(crate) fn finish(mut self) -> Result<()> {
        let mut counts = match (self.sampler.take(), self.probing.method) {
            (Some(sampler), _) => sampler.finish(&self.spans),
            (None, ProfileMethod::Callgrind) => {
                // The first dump is of the meters' own rehearsal.
                let dump = |number: usize| self.dumps.with_added_extension(number.to_string());
                let dumps: Vec<_> = (2..).map(dump).take(self.spans.len()).collect();
                read_dumps(&self.process, &dumps).map_err(|error| {
                    Failure::environment(format!(
                        "cannot read Callgrind's dump: {error}; check the cache's free space"
                    ))
                })?
            }
            _ => return Ok(()),
        };
        let mut all = self.probing.stack_counts.borrow_mut();
        let rounds = all.entry(self.label.clone()).or_default();
        if rounds.is_empty() {
            counts.code = generated_code(self.process.process);
        }
        rounds.push(counts);
        Ok(())
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        // Another tool reads the map later, when it reports.
        if self.probing.method.tool().is_none() {
            let _ = fs::remove_file(perf_map_path(self.process.process));
        }
    }
}

fn refused(error: std::io::Error) -> Failure {
    Failure::environment(format!(
        "cannot sample the worker: {error}; raise `ulimit -l`, or profile with --measure callgrind"
    ))
}
