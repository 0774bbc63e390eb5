//! The steps of one trial.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use etalon_model::protocol::{Assignment, Coverage, Iteration, Reply, Runner};
use etalon_model::{Digest, Event, FailureKind, Phase, Warning};
use rustix::process::getpid;
use rustix::thread::{CpuSet, Pid, sched_setaffinity};

use crate::children::{Children, adopt_orphans};
use crate::ffi::{EngineError, LoadedEngine};
use crate::meters::Meters;
use crate::native::{Executable, NativeError, Program};
use crate::recorder::{MarkerError, Recorder};
use crate::wasmtime_code::WasmtimeCode;
use crate::whole_process::{ProcessError, WholeProcess};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialError {
    #[error("cannot pin to CPUs {0:?}: {1}; choose others with --cpus, or pass --no-pin")]
    Pin(Vec<usize>, io::Error),
    #[error(
        "cannot adopt orphaned processes, whose work would go uncounted: {0}; have the sandbox allow prctl(PR_SET_CHILD_SUBREAPER)"
    )]
    Orphans(io::Error),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{} changed after the run began; run again once it is stable", .0.display())]
    Changed(PathBuf),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Native(#[from] NativeError),
    #[error(transparent)]
    Process(#[from] ProcessError),
    #[error("{0}")]
    Markers(MarkerError),
    #[error(
        "`wasm_bench_elapsed` gave {claimed} ns, but the timer ran for {timed}; mend the adapter's clock"
    )]
    Elapsed { claimed: u64, timed: u64 },
    #[error(
        "the engine works in a child process, which Callgrind does not follow; measure its time instead"
    )]
    Uncounted,
}

impl From<TrialError> for Reply {
    fn from(error: TrialError) -> Self {
        let kind = match error {
            TrialError::Pin(..)
            | TrialError::Orphans(_)
            | TrialError::Engine(_)
            | TrialError::Native(_)
            | TrialError::Process(_)
            | TrialError::Uncounted => FailureKind::Error,
            TrialError::Read(..) | TrialError::Changed(_) => FailureKind::Changed,
            TrialError::Markers(_) | TrialError::Elapsed { .. } => FailureKind::Markers,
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
    Process(Box<WholeProcess>),
}

/// Threads inherit the pinning and the counters, so both come before the engine can start any.
pub(crate) fn load(assignment: Assignment) -> Result<(Runtime, Reply), TrialError> {
    adopt_orphans().map_err(TrialError::Orphans)?;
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
    let start_at = assignment.start_at;
    // Only a worker that tries the engine is asked for its events, so no trial reads the library.
    let is_trying = assignment.module.is_none();
    let runtime = match assignment.runner.clone() {
        Runner::Library(library) if start_at != Phase::Process || is_trying => {
            let recorder = Recorder::new(meters, start_at);
            let engine = LoadedEngine::load(&library, assignment, module, recorder)?;
            if engine.exports_code_size()
                || (is_trying && WasmtimeCode::is_made_by(library.as_ref()))
            {
                events.push(Event::CODE_BYTES);
            }
            Runtime::Engine(Box::new(engine))
        }
        Runner::Native(program) if start_at != Phase::Process => {
            events.retain(Program::can_count);
            let recorder = Recorder::new(meters, start_at);
            let executable = Executable::of(program, &assignment, &module)?;
            Runtime::Native(Box::new(Program::new(executable, assignment, recorder)))
        }
        _ => Runtime::Process(Box::new(WholeProcess::load(assignment, &module, meters)?)),
    };
    if start_at == Phase::Process {
        events.retain(WholeProcess::can_count);
    }
    Ok((runtime, Reply::Loaded { events, warnings }))
}

impl Runtime {
    pub(crate) fn create(&mut self) -> Result<Reply, TrialError> {
        let mut tier = None;
        if let Self::Engine(engine) = self {
            engine.create()?;
            tier = engine.tier();
        }
        let has_children = !Children::find().present().is_empty();
        if let Self::Engine(engine) = self
            && has_children
            && engine.recorder().meters().uses_callgrind()
        {
            return Err(TrialError::Uncounted);
        }
        Ok(Reply::Created { tier, has_children })
    }

    /// Native code is only ever asked to execute.
    pub(crate) fn measure(&mut self, phase: Phase) -> Result<Iteration, TrialError> {
        match self {
            Self::Engine(engine) => measure_call(engine, phase),
            Self::Native(program) => {
                let before = program.recorder().meters().work_so_far();
                let mut iteration = outcome(program.execute(), program.iteration())?;
                let after = program.recorder().meters().work_so_far();
                iteration.coverage = coverage(&iteration, before, after);
                Ok(iteration)
            }
            Self::Process(process) => Ok(process.measure()?),
        }
    }
}

fn measure_call(engine: &mut LoadedEngine, phase: Phase) -> Result<Iteration, TrialError> {
    engine.recorder().expect(phase);
    let before = engine.recorder().meters().work_so_far();
    let called = engine.call(phase);
    let after = engine.recorder().meters().work_so_far();
    let mut iteration = outcome(called, engine.recorder().iteration())?;
    if iteration.has_children && engine.recorder().meters().uses_callgrind() {
        return Err(TrialError::Uncounted);
    }
    if let Some(timed) = iteration.count(&Event::NANOSECONDS)
        && let Some(claimed) = engine.elapsed()?
    {
        if claimed > timed {
            return Err(TrialError::Elapsed { claimed, timed });
        }
        iteration.replace(&Event::NANOSECONDS, claimed);
    }
    iteration.coverage = coverage(&iteration, before, after);
    if phase == Phase::Compilation {
        describe_code(engine, &mut iteration);
    }
    Ok(iteration)
}

/// It goes by CPU time, which another worker's turn on the core does not lengthen. But in a short
/// region that is mostly the meters' own, and the wall time is then the truer.
fn coverage(
    iteration: &Iteration,
    before: Option<Duration>,
    after: Option<Duration>,
) -> Option<Coverage> {
    let busy = iteration.count(&Event::CPU_NANOSECONDS)?;
    let wall = iteration.count(&Event::NANOSECONDS)?;
    Some(Coverage {
        timed: Duration::from_nanos(busy.min(wall)),
        whole: after?.saturating_sub(before?),
    })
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

/// Pins every thread and child, since an engine may have started some.
pub(crate) fn pin(cpus: &[usize]) -> Result<(), TrialError> {
    let mut set = CpuSet::new();
    for &cpu in cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU) {
        set.set(cpu);
    }
    sched_setaffinity(None, &set).map_err(|error| TrialError::Pin(cpus.to_vec(), error.into()))?;
    let mut processes = Children::find().present().to_vec();
    processes.push(getpid());
    let tasks = processes
        .iter()
        .map(|id| fs::read_dir(format!("/proc/{id}/task")));
    let threads = tasks.flatten().flatten().flatten();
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
