//! The steps of one trial.

use std::path::{Path, PathBuf};
use std::{fs, io};

use etalon_model::protocol::{Assignment, Iteration, Reply};
use etalon_model::{Digest, Event, FailureKind, Phase};
use rustix::thread::{CpuSet, Pid, sched_setaffinity};

use crate::ffi::{Engine, EngineError};
use crate::meters::Meters;
use crate::recorder::{MarkerError, Recorder};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialError {
    #[error("cannot pin to CPUs {0:?}: {1}; choose others with --cpus, or pass --no-pin")]
    Pin(Vec<usize>, io::Error),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{} changed after the run began; run again once it is stable", .0.display())]
    Changed(PathBuf),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("{0}")]
    Markers(MarkerError),
}

impl From<TrialError> for Reply {
    fn from(error: TrialError) -> Self {
        let kind = match error {
            TrialError::Pin(..) | TrialError::Engine(_) => FailureKind::Error,
            TrialError::Read(..) | TrialError::Changed(_) => FailureKind::Changed,
            TrialError::Markers(_) => FailureKind::Markers,
        };
        Self::Failed {
            kind,
            message: error.to_string(),
        }
    }
}

/// Threads inherit the pinning and the counters, so both come before the engine can start any.
pub(crate) fn load(assignment: Assignment) -> Result<(Engine, Reply), TrialError> {
    if let Some(cpus) = &assignment.cpus {
        pin(cpus)?;
    }
    let module = match &assignment.module {
        Some((path, digest)) => read_module(path.as_ref(), *digest)?,
        None => Vec::new(),
    };
    let mut warnings = Vec::new();
    let meters = Meters::open(&assignment, &mut warnings);
    let mut events = meters.events();
    let recorder = Recorder::new(meters, assignment.start_at);
    let engine = Engine::load(assignment, module, recorder)?;
    events.extend(engine.exports_code_size().then_some(Event::CODE_BYTES));
    Ok((engine, Reply::Loaded { events, warnings }))
}

pub(crate) fn measure(engine: &mut Engine, phase: Phase) -> Result<Iteration, TrialError> {
    engine.recorder().expect(phase);
    let called = engine.call(phase);
    let recorded = engine.recorder().iteration();
    let mut iteration = match (called, recorded) {
        (Ok(()), Ok(iteration)) => iteration,
        (Err(error), Ok(_)) => return Err(error.into()),
        (Err(error), Err(markers)) if markers.is_omission() => return Err(error.into()),
        (_, Err(markers)) => return Err(TrialError::Markers(markers)),
    };
    if phase == Phase::Compilation {
        iteration
            .counts
            .extend(engine.code_size().map(|bytes| (Event::CODE_BYTES, bytes)));
    }
    Ok(iteration)
}

/// Every thread, since an engine may have started some.
pub(crate) fn pin(cpus: &[usize]) -> Result<(), TrialError> {
    let mut set = CpuSet::new();
    for &cpu in cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU) {
        set.set(cpu);
    }
    sched_setaffinity(None, &set).map_err(|error| TrialError::Pin(cpus.to_vec(), error.into()))?;
    let threads = fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .flatten();
    for thread in
        threads.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
    {
        // It fails only for a thread that has just ended.
        let _ = sched_setaffinity(Some(thread), &set);
    }
    Ok(())
}

fn read_module(path: &Path, digest: Digest) -> Result<Vec<u8>, TrialError> {
    let bytes = fs::read(path).map_err(|error| TrialError::Read(path.to_owned(), error))?;
    if Digest::of(&bytes) == digest {
        Ok(bytes)
    } else {
        Err(TrialError::Changed(path.to_owned()))
    }
}
