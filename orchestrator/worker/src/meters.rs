//! Every meter, started and stopped together. Neither step allocates, unless the engine has children.

use std::time::{Duration, Instant};

use etalon_model::protocol::{Assignment, Iteration};
use etalon_model::{Event, Warning};
use rustix::time::{ClockId, clock_gettime};

use crate::callgrind::Callgrind;
use crate::children::Children;
use crate::counters::Counter;
use crate::ffi::processor::cycles;
use crate::memory::PeakMemory;

/// A reading of the clocks that go on while the process waits.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp {
    cycles: Option<u64>,
    time: Instant,
}

impl Timestamp {
    pub(crate) fn now() -> Self {
        Self {
            cycles: cycles(),
            time: Instant::now(),
        }
    }
}

pub(crate) struct Meters {
    /// Under Callgrind no other meter runs, since it would measure Callgrind.
    callgrind: Option<Callgrind>,
    counts_cycles: bool,
    counters: Vec<Counter>,
    memory: Option<PeakMemory>,
    memory_was_reset: bool,
    peak_bytes: Option<u64>,
    children: [Children; 2],
    cpu: [Duration; 2],
    wall: [Timestamp; 2],
}

impl Meters {
    /// Only the clocks, which cost nothing to open.
    pub(crate) fn unopened() -> Self {
        Self {
            callgrind: None,
            counts_cycles: false,
            counters: Vec::new(),
            memory: None,
            memory_was_reset: false,
            peak_bytes: None,
            children: Default::default(),
            cpu: [Duration::ZERO; 2],
            wall: [Timestamp::now(); 2],
        }
    }

    /// Opens what the host allows, and says why the rest is left out.
    pub(crate) fn open(assignment: &Assignment, warnings: &mut Vec<Warning>) -> Self {
        let callgrind = assignment
            .callgrind
            .clone()
            .map(|path| Callgrind::new(path.into(), assignment.is_profiled));
        let memory = PeakMemory::open("self").inspect_err(|error| {
            let event = Event::PEAK_MEMORY_BYTES;
            let message = format!("left out {event}: cannot reset it through /proc: {error}");
            warnings.push(Warning::new(Warning::EVENT_UNAVAILABLE, message));
        });
        let mut meters = Self {
            counters: if callgrind.is_some() {
                Vec::new()
            } else {
                Counter::open_all(warnings)
            },
            callgrind,
            counts_cycles: assignment.counts_cycles && cycles().is_some(),
            memory: memory.ok(),
            ..Self::unopened()
        };
        // The first pass pages in the meters' code, which no iteration should pay for.
        meters.start();
        meters.stop(Timestamp::now());
        meters
    }

    pub(crate) fn events(&self) -> Vec<Event> {
        if self.callgrind.is_some() {
            return vec![Event::CALLGRIND_INSTRUCTIONS];
        }
        [Event::NANOSECONDS, Event::CPU_NANOSECONDS]
            .into_iter()
            .chain(self.counts_cycles.then_some(Event::CYCLES))
            .chain(self.memory.is_some().then_some(Event::PEAK_MEMORY_BYTES))
            .chain(self.counters.iter().map(|counter| counter.event.clone()))
            .collect()
    }

    /// The wall clock is read last, so that it times none of the other meters.
    pub(crate) fn start(&mut self) {
        self.children[0] = Children::find();
        if let Some(callgrind) = &self.callgrind {
            return callgrind.start();
        }
        self.memory_was_reset = self
            .memory
            .as_ref()
            .is_some_and(|memory| memory.reset().is_ok() && self.children[0].reset_peaks());
        let elsewhere = self.children[0].cpu_time();
        self.counters.iter_mut().for_each(Counter::start);
        self.cpu[0] = elsewhere + cpu_time();
        self.wall[0] = Timestamp::now();
    }

    /// Takes the wall clock as the caller read it, before anything else.
    pub(crate) fn stop(&mut self, now: Timestamp) {
        if let Some(callgrind) = &mut self.callgrind {
            callgrind.stop();
            self.children[1] = Children::find();
            return;
        }
        self.wall[1] = now;
        let in_worker = cpu_time();
        self.counters.iter_mut().rev().for_each(Counter::stop);
        self.children[1] = Children::find();
        let [before, after] = &self.children;
        self.cpu[1] = in_worker + after.cpu_time();
        // The peak of a child that came or went meanwhile is unknown, and so the total is too.
        let is_known = self.memory_was_reset && before == after;
        let memory = self.memory.as_mut().filter(|_| is_known);
        self.peak_bytes = memory.and_then(|meter| Some(meter.bytes()? + after.peak_bytes()?));
    }

    pub(crate) fn uses_callgrind(&self) -> bool {
        self.callgrind.is_some()
    }

    /// The CPU time of the worker and its descendants so far. Under Callgrind it would mean nothing.
    pub(crate) fn work_so_far(&self) -> Option<Duration> {
        let work = || cpu_time() + Children::find().cpu_time();
        self.callgrind.is_none().then(work)
    }

    pub(crate) fn iteration(&self) -> Iteration {
        let mut iteration = Iteration {
            has_children: self.children[0].any_until(&self.children[1]),
            ..Iteration::default()
        };
        if let Some(callgrind) = &self.callgrind {
            if let Some(count) = callgrind.take_count() {
                iteration
                    .counts
                    .push((Event::CALLGRIND_INSTRUCTIONS, count));
            }
            return iteration;
        }
        let [start, end] = self.wall;
        iteration.span = monotonic(self.wall.map(|timestamp| timestamp.time));
        let ticks = end
            .cycles
            .zip(start.cycles)
            .and_then(|(end, start)| end.checked_sub(start));
        let wall = end.time.saturating_duration_since(start.time);
        let cpu = self.cpu[1].saturating_sub(self.cpu[0]);
        for (event, count) in [
            (Event::NANOSECONDS, Some(wall.as_nanos() as u64)),
            (Event::CPU_NANOSECONDS, Some(cpu.as_nanos() as u64)),
            (Event::CYCLES, ticks.filter(|_| self.counts_cycles)),
            (Event::PEAK_MEMORY_BYTES, self.peak_bytes),
        ] {
            iteration.counts.extend(count.map(|count| (event, count)));
        }
        for counter in &self.counters {
            counter.report(&mut iteration);
        }
        iteration
    }
}

/// An `Instant` hides its reading. Reading the clock through rustix in the first place would crash
/// under Valgrind, which unmaps the vDSO.
fn monotonic(times: [Instant; 2]) -> [u64; 2] {
    // The first call is the slow one, so it comes before the reading that it is matched with.
    let clock = clock_gettime(ClockId::Monotonic);
    let now = Instant::now();
    let clock = Duration::try_from(clock).unwrap_or_default();
    times.map(|time| clock.saturating_sub(now - time).as_nanos() as u64)
}

/// User and system time of all threads, those that have exited included.
fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}
