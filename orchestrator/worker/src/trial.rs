//! The steps of one trial.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;

use etalon_model::protocol::{Assignment, Iteration, Reply};
use etalon_model::{Digest, Event, FailureKind, Phase, Warning};
use rustix::thread::{CpuSet, Pid, sched_setaffinity};

use crate::ffi::{EngineError, LoadedEngine};
use crate::meters::Meters;
use crate::native::{NativeError, Program};
use crate::recorder::{MarkerError, Recorder};
use crate::wasmtime_code::WasmtimeCode;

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
    #[error(transparent)]
    Native(#[from] NativeError),
    #[error("{0}")]
    Markers(MarkerError),
}

impl From<TrialError> for Reply {
    fn from(error: TrialError) -> Self {
        let kind = match error {
            TrialError::Pin(..) | TrialError::Engine(_) | TrialError::Native(_) => {
                FailureKind::Error
            }
            TrialError::Read(..) | TrialError::Changed(_) => FailureKind::Changed,
            TrialError::Markers(_) => FailureKind::Markers,
        };
        Self::Failed {
            kind,
            message: error.to_string(),
        }
    }
}

/// What runs the benchmark.
pub(crate) enum Runtime {
    Engine(Box<LoadedEngine>),
    Native(Box<Program>),
}

/// Threads inherit the pinning and the counters, so both come before the engine can start any.
pub(crate) fn load(assignment: Assignment) -> Result<(Runtime, Reply), TrialError> {
    if let Some(cpus) = &assignment.cpus {
        pin(cpus)?;
    }
    let module = match &assignment.module {
        Some((path, digest)) => read_module(path.as_ref(), *digest)?,
        None => Vec::new(),
    };
    std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(
        assignment.heap_padding,
    )));
    let mut warnings = Vec::new();
    let meters = Meters::open(&assignment, &mut warnings);
    let mut events = meters.events();
    let recorder = Recorder::new(meters, assignment.start_at);
    let runtime = match assignment.library.clone() {
        Some(library) => {
            // Only a worker that tries the engine is asked for its events, so no trial reads the library.
            let is_trying = assignment.module.is_none();
            let engine = LoadedEngine::load(&library, assignment, module, recorder)?;
            if engine.exports_code_size()
                || (is_trying && WasmtimeCode::is_made_by(library.as_ref()))
            {
                events.push(Event::CODE_BYTES);
            }
            Runtime::Engine(Box::new(engine))
        }
        None => {
            events.retain(Program::can_count);
            Runtime::Native(Box::new(Program::load(assignment, &module, recorder)?))
        }
    };
    Ok((runtime, Reply::Loaded { events, warnings }))
}

impl Runtime {
    pub(crate) fn create(&mut self) -> Result<(), TrialError> {
        match self {
            Self::Engine(engine) => Ok(engine.create()?),
            Self::Native(_) => Ok(()),
        }
    }

    /// Native code is only ever asked to execute.
    pub(crate) fn measure(&mut self, phase: Phase) -> Result<Iteration, TrialError> {
        match self {
            Self::Native(program) => outcome(program.execute(), program.iteration()),
            Self::Engine(engine) => {
                engine.recorder().expect(phase);
                let called = engine.call(phase);
                let mut iteration = outcome(called, engine.recorder().iteration())?;
                if phase == Phase::Compilation {
                    describe_code(engine, &mut iteration);
                }
                Ok(iteration)
            }
        }
    }
}

/// Adds the size of the code just compiled. For a Wasmtime that cannot tell it, this also writes the perf map.
fn describe_code(engine: &mut LoadedEngine, iteration: &mut Iteration) {
    let mut size = engine.code_size();
    if !engine.exports_code_size()
        && let Some(code) = WasmtimeCode::find()
    {
        size = Some(code.size());
        let path = etalon_profile::perf_map_path(process::id());
        // The folder is shared, so a file or link that is there already is not ours to write to.
        if let Some(module) = engine.module_to_map()
            && let Err(error) = File::create_new(&path)
                .and_then(|mut file| file.write_all(code.perf_map(module).as_bytes()))
        {
            let message = format!(
                "guest functions have no names, since {} cannot be written: {error}",
                path.display()
            );
            iteration.warnings.push(Warning::new("profile", message));
        }
    }
    iteration
        .counts
        .extend(size.map(|bytes| (Event::CODE_BYTES, bytes)));
}

/// Where both the call and the markers failed, it gives the one that explains the other.
fn outcome(
    called: Result<(), impl Into<TrialError>>,
    recorded: Result<Iteration, MarkerError>,
) -> Result<Iteration, TrialError> {
    match (called, recorded) {
        (Ok(()), Ok(iteration)) => Ok(iteration),
        (Err(error), Ok(_)) => Err(error.into()),
        (Err(error), Err(markers)) if markers.is_omission() => Err(error.into()),
        (_, Err(markers)) => Err(TrialError::Markers(markers)),
    }
}

/// Pins every thread, since an engine may have started some.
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
    if Digest::of(&bytes) != digest {
        return Err(TrialError::Changed(path.to_owned()));
    }
    Ok(bytes)
}
