//! Every meter, started and stopped together. Neither step allocates.

use std::time::{Duration, Instant};

use etalon_model::protocol::Iteration;
use etalon_model::{Event, Warning};
use rustix::time::{ClockId, clock_gettime};

use crate::counters::Counter;
use crate::memory::PeakMemory;

pub(crate) struct Meters {
    counters: Vec<Counter>,
    memory: Option<PeakMemory>,
    memory_was_reset: bool,
    peak_bytes: Option<u64>,
    cpu: [Duration; 2],
    wall: [Instant; 2],
}

impl Meters {
    /// Opens what the host allows, and says why the rest is left out.
    pub(crate) fn open(warnings: &mut Vec<Warning>) -> Self {
        let memory = PeakMemory::open().inspect_err(|error| {
            let event = Event::PEAK_MEMORY_BYTES;
            let message = format!("left out {event}: cannot reset it through /proc: {error}");
            warnings.push(Warning::new("event-unavailable", message));
        });
        let mut meters = Self {
            counters: Counter::open_all(warnings),
            memory: memory.ok(),
            memory_was_reset: false,
            peak_bytes: None,
            cpu: [Duration::ZERO; 2],
            wall: [Instant::now(); 2],
        };
        // The first pass pages in the meters' own code, which no iteration should pay for.
        meters.start();
        meters.stop(Instant::now());
        meters
    }

    pub(crate) fn events(&self) -> Vec<Event> {
        [Event::NANOSECONDS, Event::CPU_NANOSECONDS]
            .into_iter()
            .chain(self.memory.is_some().then_some(Event::PEAK_MEMORY_BYTES))
            .chain(self.counters.iter().map(|counter| counter.event.clone()))
            .collect()
    }

    /// The wall clock is read last, so that it times none of the other meters.
    pub(crate) fn start(&mut self) {
        self.memory_was_reset = self
            .memory
            .as_ref()
            .is_some_and(|memory| memory.reset().is_ok());
        self.counters.iter_mut().for_each(Counter::start);
        self.cpu[0] = cpu_time();
        self.wall[0] = Instant::now();
    }

    /// Takes the wall clock as the caller read it, before anything else.
    pub(crate) fn stop(&mut self, now: Instant) {
        self.wall[1] = now;
        self.cpu[1] = cpu_time();
        self.counters.iter_mut().rev().for_each(Counter::stop);
        let memory = self.memory.as_mut().filter(|_| self.memory_was_reset);
        self.peak_bytes = memory.and_then(PeakMemory::bytes);
    }

    pub(crate) fn iteration(&self) -> Iteration {
        let wall = self.wall[1].saturating_duration_since(self.wall[0]);
        let cpu = self.cpu[1].saturating_sub(self.cpu[0]);
        let mut iteration = Iteration::default();
        iteration
            .counts
            .push((Event::NANOSECONDS, wall.as_nanos() as u64));
        iteration
            .counts
            .push((Event::CPU_NANOSECONDS, cpu.as_nanos() as u64));
        iteration.counts.extend(
            self.peak_bytes
                .map(|bytes| (Event::PEAK_MEMORY_BYTES, bytes)),
        );
        for counter in &self.counters {
            counter.report(&mut iteration);
        }
        iteration
    }
}

/// User and system time of all threads, those that have exited included.
fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}
