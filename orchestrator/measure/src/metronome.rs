//! Makes the workers of a duet take shorter turns on their core.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rustix::thread::{CpuSet, sched_setaffinity};

const BEAT: Duration = Duration::from_millis(1);

/// A thread that wakes on the core at every beat, and so has the kernel choose again who runs.
/// Left alone, it switches every 3 or 4 ms, and a shared host's speed changes faster than that.
pub(crate) struct Metronome {
    /// Dropping it ends the thread.
    _alive: Sender<()>,
}

impl Metronome {
    /// If it cannot start, the duet is only noisier.
    pub(crate) fn start(cpu: usize) -> Self {
        let (alive, ended) = mpsc::channel();
        let _ = thread::Builder::new().spawn(move || {
            let mut core = CpuSet::new();
            core.set(cpu.min(CpuSet::MAX_CPU - 1));
            if sched_setaffinity(None, &core).is_ok() {
                while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {}
            }
        });
        Self { _alive: alive }
    }
}
