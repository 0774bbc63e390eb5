//! The phase `process`: a new process runs the benchmark once, and is measured until its last child ends.

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

use etalon_model::protocol::{Assignment, Iteration, Request, Runner};
use etalon_model::{Event, Phase};

use crate::children;
use crate::ffi::LoadedEngine;
use crate::meters::{Meters, Timestamp};
use crate::native::{Executable, NativeError, as_guest};
use crate::recorder::Recorder;
use crate::trial::TrialError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProcessError {
    #[error("cannot start the process: {0}")]
    Io(#[from] io::Error),
    #[error("it ended with {0}")]
    Exit(ExitStatus),
}

pub(crate) struct WholeProcess {
    assignment: Assignment,
    /// Only native code has one.
    executable: Option<Executable>,
    meters: Meters,
}

impl WholeProcess {
    pub(crate) fn load(
        assignment: Assignment,
        module: &[u8],
        meters: Meters,
    ) -> Result<Self, NativeError> {
        let executable = match &assignment.runner {
            Runner::Native(program) => Some(Executable::of(program.clone(), &assignment, module)?),
            _ => None,
        };
        Ok(Self {
            executable,
            assignment,
            meters,
        })
    }

    /// The peaks of several processes cannot be added up once they have ended.
    pub(crate) fn can_count(event: &Event) -> bool {
        ![Event::PEAK_MEMORY_BYTES, Event::CODE_BYTES].contains(event)
    }

    pub(crate) fn measure(&mut self) -> Result<Iteration, ProcessError> {
        let mut command = self.command()?;
        self.meters.start();
        let status = command.status()?;
        children::wait_for_all();
        self.meters.stop(Timestamp::now());
        if !status.success() {
            return Err(ProcessError::Exit(status));
        }
        let mut iteration = self.meters.iteration();
        iteration.counts.retain(|(event, _)| Self::can_count(event));
        Ok(iteration)
    }

    fn command(&self) -> io::Result<Command> {
        if let Some(executable) = &self.executable {
            return as_guest(executable.command(), &self.assignment);
        }
        if let Runner::Command(program, arguments) = &self.assignment.runner {
            let mut command = Command::new(program);
            command.args(arguments);
            return as_guest(command, &self.assignment);
        }
        let (mut channel, child_end) = UnixStream::pair()?;
        let request = Request::RunOnce(Box::new(self.assignment.clone()));
        channel.write_all(&serde_json::to_vec(&request)?)?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0("etalon").arg("worker");
        command.stdin(OwnedFd::from(child_end));
        Ok(command)
    }
}

/// What a runtime's own command would do. The parent has checked the module's digest.
pub(crate) fn run_once(assignment: Assignment) -> Result<(), TrialError> {
    let (Runner::Library(library), Some((path, _))) =
        (assignment.runner.clone(), &assignment.module)
    else {
        return Err(ProcessError::Io(io::ErrorKind::InvalidInput.into()).into());
    };
    let module = fs::read(path).map_err(|error| TrialError::Read(path.into(), error))?;
    let recorder = Recorder::new(Meters::unopened(), Phase::Process);
    let mut engine = LoadedEngine::load(&library, assignment, module, recorder)?;
    engine.create()?;
    Ok(engine.call(Phase::Process)?)
}
