//! The supervisor's hold on one worker process.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use etalon_model::protocol::{Assignment, Reply, Request};
use etalon_model::{Digest, FailureKind, RunSettings, Workload};
use etalon_workspace::{Failure, Interrupt, IoContext};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::Engine;

const SMALL_WORKLOAD: &str = "WASM_BENCH_USE_SMALL_WORKLOAD";
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Seldom enough not to disturb a worker. A signal ends the wait sooner.
const POLL: Duration = Duration::from_millis(100);
/// `--timeout` is meant for phases, so loading and unloading get at least this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// Why a worker can go no further.
pub(crate) enum Halt {
    /// This trial has failed.
    Trial(FailureKind, String),
    /// The whole run must end.
    Run(Failure),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Run(failure)
    }
}

/// What all workers of a round share.
#[derive(Clone, Copy)]
pub(crate) struct Bench<'a> {
    pub(crate) settings: &'a RunSettings,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) scratch: &'a Path,
    pub(crate) working_dir: &'a Path,
    pub(crate) module: Option<(&'a Path, Digest)>,
}

/// Killed when dropped, with whatever it started.
pub(crate) struct Worker<'a> {
    bench: Bench<'a>,
    child: Child,
    channel: BufReader<UnixStream>,
    pub(crate) stdout: PathBuf,
    pub(crate) stderr: PathBuf,
    /// What the engine itself prints, on either stream.
    log: PathBuf,
}

impl<'a> Worker<'a> {
    /// `slot` tells its files from those of the round's other workers.
    pub(crate) fn spawn(bench: Bench<'a>, slot: usize) -> Result<Self, Failure> {
        let [stdout, stderr, log] =
            ["stdout", "stderr", "log"].map(|name| bench.scratch.join(format!("{slot}.{name}")));
        for path in [&stdout, &stderr] {
            File::create(path).writing(path)?;
        }
        let printed = File::create(&log).writing(&log)?;
        let start = || -> io::Result<_> {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(POLL))?;
            // This path leads to the running binary even after an upgrade has replaced it.
            let mut command = Command::new("/proc/self/exe");
            command.arg0("etalon").arg("worker");
            command
                .stdin(OwnedFd::from(theirs))
                .stdout(printed.try_clone()?)
                .stderr(printed);
            // Ctrl-C is for the supervisor; reaching a worker, it would look like a crash.
            command.process_group(0);
            match bench.settings.workload {
                Workload::Small => command.env(SMALL_WORKLOAD, "1"),
                Workload::Default => command.env_remove(SMALL_WORKLOAD),
            };
            Ok((command.spawn()?, ours))
        };
        let (child, socket) = start().map_err(|error| {
            Failure::environment(format!(
                "cannot start a worker: {error}; check that /proc is mounted, and the process limit"
            ))
        })?;
        Ok(Self {
            bench,
            child,
            channel: BufReader::new(socket),
            stdout,
            stderr,
            log,
        })
    }

    /// Loads the library, if it still has its digest, and creates the engine's state.
    pub(crate) fn load(&mut self, engine: &Engine) -> Result<Reply, Halt> {
        if Digest::of_file(&engine.library).ok() != Some(engine.identity.sha256) {
            let message = format!(
                "{} changed after it was checked; run again once it is stable",
                engine.library.display()
            );
            return Err(Halt::Trial(FailureKind::Changed, message));
        }
        let assignment = Assignment {
            library: engine.library.clone().into(),
            flags: engine.identity.flags.clone(),
            module: self
                .bench
                .module
                .map(|(path, sha256)| (path.into(), sha256)),
            working_dir: utf8(self.bench.working_dir)?,
            stdout: utf8(&self.stdout)?,
            stderr: utf8(&self.stderr)?,
            cpus: self.bench.settings.cpus.clone(),
        };
        let loaded = self.ask(&Request::Load(Box::new(assignment)))?;
        self.ask(&Request::Create)?;
        Ok(loaded)
    }

    pub(crate) fn ask(&mut self, request: &Request) -> Result<Reply, Halt> {
        let mut line = serde_json::to_vec(request).map_err(Failure::input)?;
        line.push(b'\n');
        if self.channel.get_mut().write_all(&line).is_err() {
            return Err(self.death());
        }
        let limit = Duration::try_from_secs_f64(self.bench.settings.timeout_seconds)
            .unwrap_or(Duration::MAX);
        let limit = match request {
            Request::Measure(_) => limit,
            _ => limit.max(LEAST_PATIENCE),
        };
        let asked = Instant::now();
        line.clear();
        loop {
            self.bench.interrupt.check()?;
            let read = self.channel.read_until(b'\n', &mut line);
            self.check_output_size()?;
            match read {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => break,
            }
            if asked.elapsed() > limit {
                let message = format!(
                    "it did not end within {} s; raise --timeout if it is only slow",
                    limit.as_secs_f64()
                );
                return Err(Halt::Trial(FailureKind::Timeout, message));
            }
        }
        match serde_json::from_slice(&line) {
            Ok(Reply::Failed { kind, message }) => Err(Halt::Trial(kind, message)),
            Ok(reply) => Ok(reply),
            Err(_) => Err(self.death()),
        }
    }

    /// Asks it to unload, and sees it out.
    pub(crate) fn finish(&mut self) -> Result<(), Halt> {
        self.ask(&Request::Unload)?;
        match self.exit() {
            Some(status) if status.success() => Ok(()),
            _ => Err(self.death()),
        }
    }

    /// The ends of what the engine and the guest printed, as lines to put after a message.
    pub(crate) fn last_words(&self) -> String {
        let streams = [
            ("the engine said", &self.log),
            ("the guest's standard error", &self.stderr),
        ];
        let quoted = streams.into_iter().filter_map(|(title, path)| {
            let lines = tail(path).ok().filter(|lines| !lines.is_empty())?;
            Some(format!("\n  {title}:{lines}"))
        });
        quoted.collect()
    }

    fn check_output_size(&self) -> Result<(), Halt> {
        let is_over =
            |path: &&PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES);
        if [&self.stdout, &self.stderr, &self.log].iter().any(is_over) {
            let message = "it printed over the limit of 256 MiB; print a checksum instead";
            return Err(Halt::Trial(FailureKind::OutputLimit, message.into()));
        }
        Ok(())
    }

    fn exit(&mut self) -> Option<ExitStatus> {
        let (asked, mut pause) = (Instant::now(), Duration::from_micros(100));
        while asked.elapsed() < LEAST_PATIENCE && self.bench.interrupt.check().is_ok() {
            if let Some(status) = self.child.try_wait().ok()? {
                return Some(status);
            }
            std::thread::sleep(pause);
            pause = (pause * 3 / 2).min(POLL);
        }
        None
    }

    fn death(&mut self) -> Halt {
        let status = self.exit();
        if let Err(interrupted) = self.bench.interrupt.check() {
            return interrupted.into();
        }
        let how = match (
            status.and_then(|status| status.signal()),
            status.and_then(|status| status.code()),
        ) {
            (Some(number), _) => match signal_hook::low_level::signal_name(number) {
                Some(name) => format!("crashed with {name}"),
                None => format!("crashed with signal {number}"),
            },
            (_, Some(code)) => format!("exited with code {code}"),
            _ => "stopped answering".into(),
        };
        Halt::Trial(FailureKind::Crash, format!("the engine's process {how}"))
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        // Once the child is reaped, its id may be someone else's.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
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

fn tail(path: &Path) -> io::Result<String> {
    const BYTES: u64 = 2000;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(BYTES),
    ))?;
    let mut bytes = Vec::new();
    file.take(BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    Ok(lines
        .map(|line| format!("\n    {}", line.replace(char::is_control, " ")))
        .collect())
}
