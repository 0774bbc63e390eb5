//! The worker's end of the conversation with its supervisor.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::{Duration, Instant};

use etalon_model::protocol::{Answer, Reply, Request};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

use crate::{trial, whole_process};

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("a worker only takes orders from `etalon run`; use that command instead")]
    NoSupervisor,
    #[error("the worker lost its supervisor: {0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Run(String),
}

/// Answers requests on standard input until the engine is unloaded or a step fails.
pub fn serve() -> Result<(), ServeError> {
    let mut channel = Channel::take_stdin()?;
    // If the supervisor died before this call, the first read or write fails instead.
    set_parent_process_death_signal(Some(Signal::KILL)).map_err(io::Error::from)?;
    // A crashing engine would otherwise leave a core file for every benchmark.
    let no_core = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    setrlimit(Resource::Core, no_core).map_err(io::Error::from)?;

    let assignment = match channel.receive()? {
        Request::Load(assignment) => assignment,
        Request::RunOnce(assignment) => {
            let outcome = whole_process::run_once(*assignment);
            return outcome.map_err(|error| ServeError::Run(error.to_string()));
        }
        _ => return Err(ServeError::NoSupervisor),
    };
    let (mut runtime, loaded) = match trial::load(*assignment) {
        Ok(loaded) => loaded,
        Err(error) => return channel.send(error.into(), Duration::ZERO),
    };
    channel.send(loaded, Duration::ZERO)?;
    loop {
        let request = channel.receive()?;
        let began = Instant::now();
        let outcome = match request {
            Request::Pin(cpus) => trial::pin(&cpus).map(|()| Reply::Done),
            Request::Create => runtime.create(),
            Request::Measure(phase) => runtime.measure(phase).map(Reply::Measured),
            Request::Unload => break,
            Request::Load(_) | Request::RunOnce(_) => return Err(ServeError::NoSupervisor),
        };
        match outcome {
            Ok(reply) => channel.send(reply, began.elapsed())?,
            Err(error) => return channel.send(error.into(), Duration::ZERO),
        }
    }
    let began = Instant::now();
    drop(runtime);
    channel.send(Reply::Done, began.elapsed())
}

struct Channel(BufReader<File>);

impl Channel {
    /// Moves the socket off standard input, where an engine or a guest might read from it.
    fn take_stdin() -> Result<Self, ServeError> {
        let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        if !socket.metadata()?.file_type().is_socket() {
            return Err(ServeError::NoSupervisor);
        }
        rustix::stdio::dup2_stdin(File::open("/dev/null")?).map_err(io::Error::from)?;
        Ok(Self(BufReader::new(socket)))
    }

    fn receive(&mut self) -> Result<Request, ServeError> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        serde_json::from_str(&line).map_err(|_| ServeError::NoSupervisor)
    }

    fn send(&mut self, reply: Reply, in_engine: Duration) -> Result<(), ServeError> {
        let answer: Answer = (reply, in_engine.as_nanos() as u64);
        let mut line = serde_json::to_vec(&answer).map_err(io::Error::from)?;
        line.push(b'\n');
        Ok(self.0.get_mut().write_all(&line)?)
    }
}
