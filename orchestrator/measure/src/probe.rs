//! Watches one worker through the phase that is profiled.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etalon_model::Phase;
use etalon_model::protocol::Iteration;
use etalon_profile::{Access, Objects, Sampler, Subject, Tally, perf_map_path, read_dumps};
use etalon_workspace::{Failure, Result};

use crate::worker::Bench;
use crate::{Engine, launch};

/// Has our Wasmtime adapter name the code that it generates. Any engine may take it up.
pub(crate) const PERF_MAP_FLAG: &str = "--profile=perfmap";

/// What takes a profile.
#[derive(Clone, Debug)]
pub enum Means {
    Sampling {
        period: Duration,
        access: Access,
    },
    Callgrind,
    /// The words of a command that runs the worker, and keeps its own results.
    Tool(Vec<String>),
}

impl Means {
    pub(crate) fn tool(&self) -> Option<&[String]> {
        match self {
            Self::Tool(words) => Some(words),
            _ => None,
        }
    }
}

/// What the probes of one benchmark's rounds share.
pub(crate) struct Probing<'a> {
    pub(crate) means: &'a Means,
    pub(crate) objects: &'a Objects,
    /// The labels of the engines that take [`PERF_MAP_FLAG`].
    pub(crate) mappers: &'a [String],
    /// By engine, one for each round.
    pub(crate) tallies: RefCell<BTreeMap<String, Vec<Tally>>>,
}

impl Probing<'_> {
    pub(crate) fn flags(&self, engine: &Engine) -> Option<String> {
        let own = engine.identity.flags.clone();
        match self.mappers.contains(&engine.identity.label) {
            true => Some(own.map_or(PERF_MAP_FLAG.into(), |own| format!("{own} {PERF_MAP_FLAG}"))),
            false => own,
        }
    }
}

pub(crate) struct Probe<'a> {
    probing: &'a Probing<'a>,
    label: String,
    subject: Subject,
    phase: Phase,
    sampler: Option<Sampler>,
    dumps: PathBuf,
    is_in_phase: bool,
    spans: Vec<[u64; 2]>,
}

impl<'a> Probe<'a> {
    /// To a worker that has loaded nothing yet.
    pub(crate) fn attach(
        probing: &'a Probing<'a>,
        bench: Bench,
        engine: &Engine,
        (process, log): (u32, &Path),
    ) -> Result<Self> {
        // Engines add to this file, and an earlier process with the same id may have left one.
        let _ = fs::remove_file(perf_map_path(process));
        let sampler = match *probing.means {
            Means::Sampling { period, access } if bench.module.is_some() => {
                let cpus = bench.settings.cpus.as_deref();
                Some(Sampler::attach(process, cpus, period, access).map_err(refused)?)
            }
            _ => None,
        };
        let program = bench.program.filter(|_| engine.is_native());
        Ok(Self {
            probing,
            label: engine.identity.label.clone(),
            subject: Subject {
                process,
                library: engine.library.clone(),
                program: program.map(|(path, _)| path.to_owned()),
                objects: probing.objects.clone(),
            },
            phase: bench.settings.start_at,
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
                sampler.begin(self.subject.clone()).map_err(refused)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn after(&mut self, iteration: &Iteration) {
        self.spans
            .extend(self.is_in_phase.then_some(iteration.span));
    }

    /// While the engine is still loaded.
    pub(crate) fn finish(mut self) -> Result<()> {
        let tally = match (self.sampler.take(), self.probing.means) {
            (Some(sampler), _) => sampler.finish(&self.spans),
            (None, Means::Callgrind) => {
                // The first dump is of the meters' own rehearsal.
                let dump = |number: usize| self.dumps.with_added_extension(number.to_string());
                let dumps = Vec::from_iter((2..).map(dump).take(self.spans.len()));
                read_dumps(&self.subject, &dumps).map_err(|error| {
                    Failure::environment(format!(
                        "cannot read Callgrind's dump: {error}; check the cache's free space"
                    ))
                })?
            }
            _ => return Ok(()),
        };
        let mut tallies = self.probing.tallies.borrow_mut();
        tallies.entry(self.label.clone()).or_default().push(tally);
        Ok(())
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        // Another tool reads the map later, when it reports.
        if self.probing.means.tool().is_none() {
            let _ = fs::remove_file(perf_map_path(self.subject.process));
        }
    }
}

fn refused(error: std::io::Error) -> Failure {
    Failure::environment(format!(
        "cannot sample the worker: {error}; raise `ulimit -l`, or profile with --measure callgrind"
    ))
}
