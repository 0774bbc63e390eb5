//! What the supervisor and a worker say to each other.
//!
//! Each message is a line of JSON on the socket that is the worker's standard input, and each
//! request gets one reply. Both ends are the same binary, so there is no version.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, FailureKind, Phase, Warning};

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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// `None` where the module is a native program.
    pub library: Option<OsString>,
    pub flags: Option<String>,
    /// A module's path and digest; `None` when the engine is only being tried.
    pub module: Option<(OsString, Digest)>,
    // The engine ABI takes these three paths as UTF-8.
    pub working_dir: String,
    pub stdout: String,
    pub stderr: String,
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

/// A reply, with the nanoseconds that the worker spent in the engine to give it.
pub type Answer = (Reply, u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The events that this worker can count, and why it cannot count others.
    Loaded {
        events: Vec<Event>,
        warnings: Vec<Warning>,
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
    pub warnings: Vec<Warning>,
}

impl Iteration {
    /// Replaces the wall time, of which other workers had a part, with its own CPU time and waiting.
    pub fn leave_out_others(&mut self, waited_nanoseconds: u64) {
        let busy = self
            .counts
            .iter()
            .find(|(event, _)| *event == Event::CPU_NANOSECONDS);
        let charged = busy.map(|(_, count)| count + waited_nanoseconds);
        for (event, count) in &mut self.counts {
            if *event == Event::NANOSECONDS {
                *count = charged.unwrap_or(*count);
            }
        }
    }
}
