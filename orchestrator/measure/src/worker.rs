//! The supervisor's hold on one worker process.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use etalon_model::protocol::{
    Answer, Assignment, NativeProgram, Reply, Request, Runner, SMALL_WORKLOAD,
};
use etalon_model::{Event, FailureKind, Phase, Warning, Workload};
use etalon_support::process::{self, log_tail};
use etalon_support::{Failure, IoContext, disk, process_tree};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitIdStatus, kill_process_group};

use crate::agreement::Printed;
use crate::config::WorkerConfig;
use crate::probe::Probe;
use crate::{Engine, EngineKind, launch};

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// The C library would map a much larger block by itself, and leave the heap where it was.
const MOST_HEAP_PADDING: usize = 64 << 10;
/// Seldom enough not to disturb a worker. A signal ends the wait sooner.
const POLL: Duration = Duration::from_millis(100);
/// `--timeout` is meant for phases, so loading and unloading get at least this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// About how many times slower a program runs under Callgrind.
const CALLGRIND_SLOWDOWN: f64 = 50.0;

/// The slot of a worker that answers a question while a round's own may still be using their files.
pub(crate) const SPARE_SLOT: usize = usize::MAX;

/// Why a worker can go no further.
#[derive(derive_more::From)]
pub(crate) enum WorkerError {
    /// This trial has failed.
    Trial(FailureKind, String),
    /// The whole run must end.
    Run(Failure),
}

impl WorkerError {
    pub(crate) fn out_of_turn() -> Self {
        Self::Trial(FailureKind::Crash, "the worker answered out of turn".into())
    }
}

/// What a worker says of its engine.
pub(crate) struct Loaded {
    pub(crate) events: Vec<Event>,
    /// Why it cannot count other events.
    pub(crate) warnings: Vec<Warning>,
    pub(crate) tier: Option<String>,
    pub(crate) has_children: bool,
}

/// Killed when dropped, with whatever it started.
pub(crate) struct Worker<'a> {
    config: WorkerConfig<'a>,
    slot: usize,
    child: Child,
    channel: BufReader<UnixStream>,
    pub(crate) stdout: PathBuf,
    pub(crate) stderr: PathBuf,
    /// What the engine itself prints, on either stream.
    log: PathBuf,
    /// When the open request was sent.
    asked_at: Instant,
    /// How long that request may take with the core to itself.
    limit: Duration,
    /// How many workers are busy at once meanwhile.
    sharers: u32,
    /// The time in the engine that nobody has asked about yet.
    in_engine: Duration,
    probe: Option<Probe<'a>>,
}

impl<'a> Worker<'a> {
    /// `slot` tells its files from those of the round's other workers.
    pub(crate) fn spawn(config: WorkerConfig<'a>, slot: usize) -> Result<Self, Failure> {
        let [stdout, stderr, log] =
            ["stdout", "stderr", "log"].map(|name| Self::file(config.scratch, slot, name));
        for path in [&stdout, &stderr] {
            File::create(path).writing(path)?;
        }
        let printed = File::create(&log).writing(&log)?;
        let start = || -> io::Result<_> {
            let (supervisor_end, worker_end) = UnixStream::pair()?;
            supervisor_end.set_read_timeout(Some(POLL))?;
            let mut command = launch::command(config, &log);
            command
                .stdin(OwnedFd::from(worker_end))
                .stdout(printed.try_clone()?)
                .stderr(printed);
            // Ctrl-C is for the supervisor; reaching a worker, it would look like a crash.
            command.process_group(0);
            match config.settings.workload {
                Workload::Small => command.env(SMALL_WORKLOAD, "1"),
                Workload::Default => command.env_remove(SMALL_WORKLOAD),
            };
            Ok((command.spawn()?, supervisor_end))
        };
        let (child, socket) = start().map_err(|error| launch::failure(config, &error))?;
        Ok(Self {
            config,
            slot,
            child,
            channel: BufReader::new(socket),
            stdout,
            stderr,
            log,
            asked_at: Instant::now(),
            limit: Duration::ZERO,
            sharers: 1,
            in_engine: Duration::ZERO,
            probe: None,
        })
    }

    pub(crate) fn file(scratch: &Path, slot: usize, stream: &str) -> PathBuf {
        scratch.join(format!("{slot}.{stream}"))
    }

    pub(crate) fn printed(scratch: &Path, slot: usize) -> Printed {
        ["stdout", "stderr"].map(|stream| Self::file(scratch, slot, stream))
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn take_engine_time(&mut self) -> Duration {
        std::mem::take(&mut self.in_engine)
    }

    /// Undoes whatever its guest wrote, and gives the folder that the guest runs in.
    pub(crate) fn reset_folder(&self) -> Result<PathBuf, Failure> {
        match self.config.folders {
            Some(folders) => folders.reset(self.slot),
            None => Ok(self.config.scratch.to_owned()),
        }
    }

    fn runner(&self, engine: &Engine) -> Result<Runner, Failure> {
        let config = self.config;
        Ok(match &engine.kind {
            EngineKind::Library(library) => Runner::Library(library.into()),
            EngineKind::Command(_) if config.settings.start_at != Phase::Process => {
                return Err(Failure::input(format!(
                    "{} is a command, which can only be timed as a whole process; give a library here",
                    engine.identity.label
                )));
            }
            EngineKind::Command(command) => {
                command.runner(config.module.map_or(Path::new(""), |(path, _)| path))
            }
            EngineKind::Native => {
                Runner::Native(config.build.map_or_else(NativeProgram::default, |build| {
                    NativeProgram {
                        name: config.benchmark.to_owned(),
                        invocation: build.identity.invocation.clone(),
                        has_markers: build.has_markers,
                    }
                }))
            }
        })
    }

    /// Loads the library, if it still has its digest, and creates the engine's state.
    pub(crate) fn load(&mut self, engine: &Engine) -> Result<Loaded, WorkerError> {
        if let Some(file) = engine.file().filter(|path| !engine.is_intact(path)) {
            let message = format!(
                "{} changed after it was checked; run again once it is stable",
                file.display()
            );
            return Err(WorkerError::Trial(FailureKind::Changed, message));
        }
        let module = if engine.is_native() {
            self.config.program()
        } else {
            self.config.module
        };
        let stdin = self.config.build.and_then(|build| build.stdin.as_deref());
        let assignment = Assignment {
            runner: self.runner(engine)?,
            flags: self
                .config
                .probing
                .map_or(engine.identity.flags.clone(), |probing| {
                    probing.flags(engine)
                }),
            module: module.map(|(path, sha256)| (path.into(), sha256)),
            working_dir: utf8(&self.reset_folder()?)?,
            stdout: utf8(&self.stdout)?,
            stderr: utf8(&self.stderr)?,
            stdin: stdin.map(utf8).transpose()?,
            cpus: self
                .config
                .settings
                .cpus
                .clone()
                .filter(|_| !self.config.pins_late()),
            start_at: self.config.settings.start_at,
            counts_cycles: self.config.settings.measures.contains(&Event::CYCLES),
            callgrind: self
                .config
                .settings
                .uses_callgrind()
                .then(|| launch::dumps(&self.log).into()),
            // Callgrind's counts are to repeat.
            heap_padding: if self.config.settings.uses_callgrind() {
                0
            } else {
                fastrand::usize(..MOST_HEAP_PADDING)
            },
            is_profiled: self.config.probing.is_some(),
            needs_perf_map: self.config.settings.stop_after > Phase::Compilation
                && self
                    .config
                    .probing
                    .is_some_and(|probing| !probing.is_mapper(engine)),
        };
        self.probe = self
            .config
            .probing
            .map(|probing| Probe::attach(probing, self.config, engine, self.id(), &self.log))
            .transpose()?;
        let loaded = self.ask(&Request::Load(Box::new(assignment)))?;
        match (loaded, self.ask(&Request::Create)?) {
            (Reply::Loaded { events, warnings }, Reply::Created { tier, has_children }) => {
                Ok(Loaded {
                    events,
                    warnings,
                    tier,
                    has_children,
                })
            }
            _ => Err(WorkerError::out_of_turn()),
        }
    }

    pub(crate) fn ask(&mut self, request: &Request) -> Result<Reply, WorkerError> {
        self.send(request, 1)?;
        self.receive()
    }

    /// `sharers` is how many workers will be busy at once.
    pub(crate) fn send(&mut self, request: &Request, sharers: usize) -> Result<(), WorkerError> {
        if let (Some(probe), Request::Measure(phase)) = (&mut self.probe, request) {
            probe.before(*phase)?;
        }
        let mut line = serde_json::to_vec(request).map_err(Failure::input)?;
        line.push(b'\n');
        if self.channel.get_mut().write_all(&line).is_err() {
            return Err(self.crash());
        }
        let settings = self.config.settings;
        let slowdown = if settings.uses_callgrind() {
            CALLGRIND_SLOWDOWN
        } else {
            1.0
        };
        let limit = Duration::try_from_secs_f64(settings.timeout_seconds * slowdown)
            .unwrap_or(Duration::MAX);
        let limit = match request {
            Request::Measure(_) => limit,
            _ => limit.max(LEAST_PATIENCE),
        };
        self.asked_at = Instant::now();
        self.limit = limit;
        self.sharers = sharers as u32;
        Ok(())
    }

    /// Waits until one of these has a reply, or for about as long as it is given.
    pub(crate) fn wait_for_any<'w>(workers: impl Iterator<Item = &'w Self>, patience: Duration)
    where
        'a: 'w,
    {
        let watch = |worker: &'w Self| PollFd::new(worker.channel.get_ref(), PollFlags::IN);
        let mut sockets: Vec<_> = workers.map(watch).collect();
        // A signal ends it early, and the caller then looks again.
        let _ = poll(&mut sockets, patience.min(POLL).try_into().ok().as_ref());
    }

    /// The reply to the open request, if it has come.
    pub(crate) fn try_receive(&mut self) -> Result<Option<Reply>, WorkerError> {
        let mut socket = [PollFd::new(self.channel.get_ref(), PollFlags::IN)];
        if poll(&mut socket, Some(&Timespec::default())) == Ok(1) {
            return self.receive().map(Some);
        }
        self.config.interrupt.check()?;
        self.check_output_size()?;
        self.check_time().map(|()| None)
    }

    fn check_time(&self) -> Result<(), WorkerError> {
        if self.asked_at.elapsed() <= self.limit.saturating_mul(self.sharers) {
            return Ok(());
        }
        let message = format!(
            "it did not end within {} s; raise --timeout if it is only slow",
            self.limit.as_secs_f64()
        );
        Err(WorkerError::Trial(FailureKind::Timeout, message))
    }

    pub(crate) fn receive(&mut self) -> Result<Reply, WorkerError> {
        let mut line = Vec::new();
        loop {
            self.config.interrupt.check()?;
            let read = self.channel.read_until(b'\n', &mut line);
            self.check_output_size()?;
            match read {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.check_time()?,
                _ => break,
            }
        }
        match serde_json::from_slice::<Answer>(&line) {
            Ok((Reply::Failed { kind, message }, _)) => Err(WorkerError::Trial(kind, message)),
            Ok((reply, nanoseconds)) => {
                self.in_engine += Duration::from_nanos(nanoseconds);
                if let (Some(probe), Reply::Measured(iteration)) = (&mut self.probe, &reply) {
                    probe.after(iteration);
                }
                Ok(reply)
            }
            Err(_) => Err(self.crash()),
        }
    }

    /// Keeps the latest iteration out of its profile.
    pub(crate) fn discount(&mut self) {
        self.probe.iter_mut().for_each(Probe::discount);
    }

    /// Asks it to unload, and waits for it to exit.
    pub(crate) fn finish(&mut self) -> Result<(), WorkerError> {
        self.probe.take().map_or(Ok(()), Probe::finish)?;
        self.ask(&Request::Unload)?;
        match self.exit() {
            Some(status) if status.exit_status() == Some(0) => Ok(self.check_room()?),
            _ => Err(self.crash()),
        }
    }

    /// Fails if the disk is full. The guest's output is then cut short, and neither a failure nor a
    /// timing says anything about the engine.
    pub(crate) fn check_room(&self) -> Result<(), Failure> {
        disk::check_room(self.config.scratch).map_err(|failure| failure.about("the guest's output"))
    }

    /// The ends of what the engine and the guest printed, as lines to put after a message.
    pub(crate) fn log_tails(&self) -> String {
        let streams = [
            ("the engine said", &self.log),
            ("the guest's standard error", &self.stderr),
        ];
        let quoted = streams.into_iter().filter_map(|(title, path)| {
            let lines = path
                .exists()
                .then(|| log_tail(path))
                .filter(|lines| !lines.is_empty())?;
            Some(format!("\n  {title}:{lines}"))
        });
        quoted.collect()
    }

    fn check_output_size(&self) -> Result<(), WorkerError> {
        let is_over =
            |path: &&PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES);
        if [&self.stdout, &self.stderr, &self.log].iter().any(is_over) {
            let message = "it printed over the limit of 256 MiB; print a checksum instead";
            return Err(WorkerError::Trial(FailureKind::OutputLimit, message.into()));
        }
        Ok(())
    }

    /// Waits a while for it to end. It is not reaped, so its id stays ours until it is dropped.
    fn exit(&self) -> Option<WaitIdStatus> {
        let asked = Instant::now();
        let patience = launch::patience(self.config).max(LEAST_PATIENCE);
        let gives_up = || asked.elapsed() >= patience || self.config.interrupt.check().is_err();
        process::wait(&self.child, gives_up).ok()?
    }

    fn crash(&self) -> WorkerError {
        let status = self.exit();
        if let Err(interrupted) = self.config.interrupt.check() {
            return interrupted.into();
        }
        let how = match (
            status.and_then(|status| status.terminating_signal()),
            status.and_then(|status| status.exit_status()),
        ) {
            (Some(number), _) => match signal_hook::low_level::signal_name(number) {
                Some(name) => format!("crashed with {name}"),
                None => format!("crashed with signal {number}"),
            },
            (_, Some(code)) => format!("exited with code {code}"),
            _ => "stopped answering".into(),
        };
        WorkerError::Trial(FailureKind::Crash, format!("the engine's process {how}"))
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let id = Pid::from_child(&self.child);
        if !matches!(process::wait(&self.child, || true), Ok(Some(_))) {
            process_tree::kill(id);
        }
        // What a guest has started may outlive the worker, and is still in its group.
        let _ = kill_process_group(id, Signal::KILL);
        let _ = self.child.wait();
    }
}

fn utf8(path: &Path) -> Result<String, Failure> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Failure::input(format!(
            "{} is not UTF-8, which engines require; rename it",
            path.display()
        ))
    })
}
