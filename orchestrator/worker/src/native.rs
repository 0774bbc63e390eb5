//! A benchmark that was built for the host. Each execution is a new process, so that it starts from
//! fresh globals and a fresh heap, as a new instance does.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use etalon_model::protocol::{Assignment, Iteration, NativeProgram, SMALL_WORKLOAD};
use etalon_model::{Event, Phase};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use crate::meters::Timestamp;
use crate::recorder::{MarkerError, Recorder};

/// The first word of a message from `markers.c`. The other two are the region's wall and CPU time.
const START: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub(crate) enum NativeError {
    #[error(
        "its native build is no program for this machine; compile it with $CC or cargo, or put \
         `native: false` in its recipe"
    )]
    NoProgram,
    #[error("cannot run the native program: {0}")]
    Io(#[from] io::Error),
    #[error("the native program ended with {0}")]
    Exit(ExitStatus),
}

/// A copy in memory, which is the bytes that were checked, and needs no folder that may execute.
pub(crate) struct Executable {
    file: File,
    program: NativeProgram,
}

impl Executable {
    pub(crate) fn of(
        program: NativeProgram,
        assignment: &Assignment,
        bytes: &[u8],
    ) -> Result<Self, NativeError> {
        if assignment.module.is_some() && !bytes.starts_with(b"\x7fELF") {
            return Err(NativeError::NoProgram);
        }
        let mut file =
            File::from(memfd_create("benchmark", MemfdFlags::CLOEXEC).map_err(io::Error::from)?);
        file.write_all(bytes)?;
        Ok(Self { file, program })
    }

    /// It gives the program the arguments and variables that a guest would have.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(format!("/proc/self/fd/{}", self.file.as_raw_fd()));
        let small = std::env::var_os(SMALL_WORKLOAD).map(|value| (SMALL_WORKLOAD, value));
        let invocation = &self.program.invocation;
        command.arg0(&self.program.name).args(&invocation.args);
        command.env_clear().envs(small).envs(&invocation.guest_env);
        command
    }
}

/// Gives a process the guest's folder and streams.
pub(crate) fn as_guest(mut command: Command, assignment: &Assignment) -> io::Result<Command> {
    let stdin = assignment.stdin.as_ref().map(File::open).transpose()?;
    command
        .current_dir(&assignment.working_dir)
        .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
        .stdout(File::create(&assignment.stdout)?)
        .stderr(File::create(&assignment.stderr)?);
    Ok(command)
}

pub(crate) struct Program {
    executable: Executable,
    assignment: Assignment,
    recorder: Recorder,
    /// Nanoseconds of wall and CPU time, as the program's markers read them.
    times: Option<[u64; 2]>,
}

impl Program {
    pub(crate) fn new(executable: Executable, assignment: Assignment, recorder: Recorder) -> Self {
        Self {
            executable,
            assignment,
            recorder,
            times: None,
        }
    }

    /// Whether a count that the worker takes is true of the program. Perf events follow a child.
    pub(crate) fn can_count(event: &Event) -> bool {
        ![
            Event::PEAK_MEMORY_BYTES,
            Event::CONTEXT_SWITCHES,
            Event::CYCLES,
        ]
        .contains(event)
    }

    pub(crate) fn execute(&mut self) -> Result<(), NativeError> {
        self.recorder.expect(Phase::Execution);
        let status = if self.executable.program.has_markers {
            self.follow_markers()?
        } else {
            self.time_whole()?
        };
        if !status.success() {
            return Err(NativeError::Exit(status));
        }
        Ok(())
    }

    fn time_whole(&mut self) -> io::Result<ExitStatus> {
        let mut command = as_guest(self.executable.command(), &self.assignment)?;
        self.recorder.start(Phase::Execution);
        let status = command.status();
        self.recorder.end(Phase::Execution, Timestamp::now());
        status
    }

    fn follow_markers(&mut self) -> io::Result<ExitStatus> {
        let (mut channel, child_end) = UnixStream::pair()?;
        let mut child = self.spawn(child_end)?;
        let mut message = [[0; 8]; 3];
        while channel.read_exact(message.as_flattened_mut()).is_ok() {
            let now = Timestamp::now();
            let [marker, times @ ..] = message.map(u64::from_ne_bytes);
            match marker {
                START => self.recorder.start(Phase::Execution),
                _ => self.recorder.end(Phase::Execution, now),
            }
            self.times = Some(times);
            // If it has died, its status says why.
            let _ = channel.write_all(&[0]);
        }
        child.wait()
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    pub(crate) fn iteration(&self) -> Result<Iteration, MarkerError> {
        let mut iteration = self.recorder.iteration()?;
        iteration.counts.retain(|(event, _)| Self::can_count(event));
        if let Some([wall, cpu]) = self.times {
            iteration.replace(&Event::NANOSECONDS, wall);
            iteration.replace(&Event::CPU_NANOSECONDS, cpu);
        }
        Ok(iteration)
    }

    fn spawn(&self, channel: UnixStream) -> io::Result<Child> {
        fcntl_setfd(&channel, FdFlags::empty())?;
        as_guest(self.executable.command(), &self.assignment)?
            .env("ETALON_MARKERS", channel.as_raw_fd().to_string())
            .spawn()
    }
}
