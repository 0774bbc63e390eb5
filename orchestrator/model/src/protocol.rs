//! What the supervisor and a worker say to each other.
//!
//! Each message is a line of JSON on the socket that is the worker's standard input, and each
//! request gets one reply. Both ends are the same binary, so there is no version.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, FailureKind, Invocation, Phase, Warning};

/// The variable that asks a guest for its small workload. A worker has it from its supervisor.
pub const SMALL_WORKLOAD: &str = "WASM_BENCH_USE_SMALL_WORKLOAD";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Pin, open the meters and load the engine. Always first.
    Load(Box<Assignment>),
    /// Replace the engine's state with a new one; some engines compile only once in each.
    Create,
    /// Pin every thread, if that was put off.
    Pin(Vec<usize>),
    /// One iteration.
    Measure(Phase),
    /// Free the state, unload the engine and exit.
    Unload,
    /// In place of all the others: run the module once on the library, with no meter and no reply.
    /// A worker asks this of its own child, to measure a library as a whole process.
    RunOnce(Box<Assignment>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub runner: Runner,
    pub flags: Option<String>,
    /// A module's path and digest; `None` when the engine is only being tried.
    pub module: Option<(OsString, Digest)>,
    // The engine ABI takes these four paths as UTF-8.
    pub working_dir: String,
    pub stdout: String,
    pub stderr: String,
    pub stdin: Option<String>,
    pub cpus: Option<Vec<usize>>,
    /// Earlier phases are run with no meter.
    pub start_at: Phase,
    pub counts_cycles: bool,
    /// Where Callgrind writes its dumps, if it runs this worker.
    pub callgrind: Option<OsString>,
    /// How many bytes to allocate before the engine does. Otherwise an accident, such as the length
    /// of its path, would give an engine the same heap layout in every round.
    pub heap_padding: usize,
    /// Whether the supervisor is sampling it, or will read its dumps.
    pub is_profiled: bool,
    /// Whether guest code is profiled, and the engine has not been asked to name it.
    pub needs_perf_map: bool,
}

/// What runs the module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Runner {
    Library(OsString),
    /// A program, and arguments that hold the module's path already.
    Command(OsString, Vec<OsString>),
    /// The module is itself a program.
    Native(NativeProgram),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NativeProgram {
    /// What it sees as its own name.
    pub name: String,
    pub invocation: Invocation<Digest>,
    /// Without markers, all of its process is measured.
    pub has_markers: bool,
}

/// A reply, with the nanoseconds that the worker spent in the engine to give it.
pub type Answer = (Reply, u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The events that this worker can count, and why it cannot count others.
    Loaded {
        events: Vec<Event>,
        warnings: Vec<Warning>,
    },
    Created {
        /// The state's tier, if the engine names it.
        tier: Option<String>,
        has_children: bool,
    },
    Measured(Iteration),
    Done,
    Failed {
        kind: FailureKind,
        message: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Iteration {
    pub counts: Vec<(Event, u64)>,
    /// When the phase began and ended, in nanoseconds of the monotonic clock.
    pub span: [u64; 2],
    /// Callgrind leaves it unknown.
    pub coverage: Option<Coverage>,
    /// Whether the engine had other processes meanwhile.
    pub has_children: bool,
    pub warnings: Vec<Warning>,
}

/// How much of a call's work its timer saw.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub timed: Duration,
    pub whole: Duration,
}

impl Iteration {
    pub fn count(&self, wanted: &Event) -> Option<u64> {
        let found = self.counts.iter().find(|(event, _)| event == wanted);
        found.map(|&(_, count)| count)
    }

    /// Does nothing if the event was not counted.
    pub fn replace(&mut self, wanted: &Event, new: u64) {
        for (event, count) in &mut self.counts {
            if event == wanted {
                *count = new;
            }
        }
    }

    /// Replaces the wall time, of which other workers had a part, with its own CPU time and waiting.
    pub fn leave_out_others(&mut self, waited_nanoseconds: u64) {
        if let Some(busy) = self.count(&Event::CPU_NANOSECONDS) {
            self.replace(&Event::NANOSECONDS, busy + waited_nanoseconds);
        }
    }
}
