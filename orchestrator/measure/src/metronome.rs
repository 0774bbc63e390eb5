//! Makes workers that share a core take short turns on it, and notes when each of them waits.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::thread::{CpuSet, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

const BEAT: Duration = Duration::from_millis(1);

/// A thread that wakes on the core at every beat, and so has the kernel choose again who runs.
/// Left alone, it switches every 3 or 4 ms, and a shared host's speed changes faster than that.
pub(crate) struct Metronome {
    /// Dropping it ends the thread.
    alive: Sender<()>,
    thread: JoinHandle<Vec<Waits>>,
}

/// The beats at which a process had no thread that could run, as when it sleeps or reads a disk.
pub(crate) struct Waits {
    pub(crate) process: u32,
    /// The times of those beats, in nanoseconds of the monotonic clock.
    beats: Vec<u64>,
    /// The `stat` file of the thread that was last found running, which is the likeliest to be.
    running: Option<File>,
}

impl Metronome {
    pub(crate) fn start(cpu: usize, processes: Vec<u32>) -> io::Result<Self> {
        let (alive, ended) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let mut core = CpuSet::new();
            core.set(cpu.min(CpuSet::MAX_CPU - 1));
            // The workers are pinned there, so this thread can be too.
            let _ = sched_setaffinity(None, &core);
            let mut all: Vec<_> = processes.into_iter().map(Waits::of).collect();
            while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                all.iter_mut().for_each(Waits::look);
            }
            all
        })?;
        Ok(Self { alive, thread })
    }

    pub(crate) fn stop(self) -> Vec<Waits> {
        drop(self.alive);
        self.thread.join().unwrap_or_default()
    }
}

impl Waits {
    fn of(process: u32) -> Self {
        Self {
            process,
            beats: Vec::new(),
            running: None,
        }
    }

    /// No worker moves meanwhile, since this thread has their core.
    fn look(&mut self) {
        if self.running.as_ref().is_some_and(can_run) {
            return;
        }
        let threads = fs::read_dir(format!("/proc/{}/task", self.process));
        self.running = (threads.into_iter().flatten().flatten())
            .filter_map(|thread| File::open(thread.path().join("stat")).ok())
            .find(can_run);
        if self.running.is_none() {
            let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
            self.beats.push(now.as_nanos() as u64);
        }
    }

    /// About how many nanoseconds it waited between these readings of the monotonic clock.
    pub(crate) fn within(&self, [start, end]: [u64; 2]) -> u64 {
        let beats = self.beats.iter().filter(|beat| (start..end).contains(beat));
        beats.count() as u64 * BEAT.as_nanos() as u64
    }
}

/// The state follows the name, which has at most 15 bytes; see `proc_pid_stat(5)`.
fn can_run(stat: &File) -> bool {
    let mut start = [0; 32];
    let length = stat.read_at(&mut start, 0).unwrap_or(0);
    let name_end = start[..length].iter().rposition(|&byte| byte == b')');
    name_end.and_then(|end| start.get(end + 2)) == Some(&b'R')
}
