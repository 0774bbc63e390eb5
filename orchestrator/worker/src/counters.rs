//! The kernel's perf-event counters.

use std::collections::BTreeMap;
use std::io;

use etalon_model::protocol::Iteration;
use etalon_model::{Event, Warning};
use perf_event::Builder;
use perf_event::events::{Event as Kind, Hardware, Software};

const COUNTERS: [(Event, Kind); 6] = [
    (Event::PAGE_FAULTS, Kind::Software(Software::PAGE_FAULTS)),
    (
        Event::CONTEXT_SWITCHES,
        Kind::Software(Software::CONTEXT_SWITCHES),
    ),
    (
        Event::CACHE_ACCESSES,
        Kind::Hardware(Hardware::CACHE_REFERENCES),
    ),
    (Event::CACHE_MISSES, Kind::Hardware(Hardware::CACHE_MISSES)),
    (Event::CPU_CYCLES, Kind::Hardware(Hardware::CPU_CYCLES)),
    (
        Event::INSTRUCTIONS_RETIRED,
        Kind::Hardware(Hardware::INSTRUCTIONS),
    ),
];

/// What this process may count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterAccess {
    Hardware,
    SoftwareOnly,
    Refused,
}

pub fn counter_access() -> CounterAccess {
    if open(Hardware::INSTRUCTIONS.into()).is_ok() {
        CounterAccess::Hardware
    } else if open(Software::PAGE_FAULTS.into()).is_ok() {
        CounterAccess::SoftwareOnly
    } else {
        CounterAccess::Refused
    }
}

fn open(kind: Kind) -> io::Result<perf_event::Counter> {
    // A switch happens in the kernel, so counting user space alone would always give zero.
    let in_kernel = kind == Kind::Software(Software::CONTEXT_SWITCHES);
    let mut builder = Builder::new().kind(kind);
    builder
        .inherit(true)
        .enabled(true)
        .exclude_kernel(!in_kernel);
    builder.build()
}

fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "the kernel refuses; try `sudo sysctl kernel.perf_event_paranoid=1`".to_owned()
        }
        io::ErrorKind::NotFound | io::ErrorKind::Unsupported => {
            "this host has no such counters".to_owned()
        }
        _ => error.to_string(),
    }
}

#[derive(Clone, Copy)]
struct Reading {
    count: u64,
    enabled: u64,
    running: u64,
}

/// A counter that runs for the life of the process. A reset would not clear what exited threads
/// counted, so an iteration is the difference of two readings.
pub(crate) struct Counter {
    pub(crate) event: Event,
    counter: perf_event::Counter,
    start: Option<Reading>,
    end: Option<Reading>,
}

impl Counter {
    /// Counts this thread and all that it starts from now on, so call it before loading an engine.
    pub(crate) fn open_all(warnings: &mut Vec<Warning>) -> Vec<Self> {
        let mut counters = Vec::new();
        let mut left_out = BTreeMap::<String, Vec<String>>::new();
        for (event, kind) in COUNTERS {
            match open(kind) {
                Ok(counter) => counters.push(Self {
                    event,
                    counter,
                    start: None,
                    end: None,
                }),
                Err(error) => left_out
                    .entry(reason(&error))
                    .or_default()
                    .push(event.to_string()),
            }
        }
        warnings.extend(left_out.into_iter().map(|(reason, events)| {
            Warning::new(
                "event-unavailable",
                format!("left out {}: {reason}", events.join(", ")),
            )
        }));
        counters
    }

    pub(crate) fn start(&mut self) {
        self.start = self.read();
    }

    pub(crate) fn stop(&mut self) {
        self.end = self.read();
    }

    pub(crate) fn report(&self, iteration: &mut Iteration) {
        report(&self.event, self.start.zip(self.end), iteration);
    }

    fn read(&mut self) -> Option<Reading> {
        let reading = self.counter.read_count_and_time().ok()?;
        Some(Reading {
            count: reading.count,
            enabled: reading.time_enabled,
            running: reading.time_running,
        })
    }
}

fn report(event: &Event, readings: Option<(Reading, Reading)>, iteration: &mut Iteration) {
    let change = readings.and_then(|(start, end)| {
        Some(Reading {
            count: end.count.checked_sub(start.count)?,
            enabled: end.enabled.checked_sub(start.enabled)?,
            running: end.running.checked_sub(start.running)?,
        })
    });
    let Some(change) = change.filter(|change| change.running > 0) else {
        let message = format!(
            "left out {event} where the kernel never scheduled its counter; \
             stop other profilers, and pin to a performance core"
        );
        iteration
            .warnings
            .push(Warning::new("event-unavailable", message));
        return;
    };
    let scale = change.enabled as f64 / change.running as f64;
    if scale > 1.01 {
        let message = format!(
            "{event} shared a hardware counter, so it is scaled up from part of the time; \
             try `sudo sysctl kernel.nmi_watchdog=0`"
        );
        iteration
            .warnings
            .push(Warning::new("multiplexed", message));
    }
    iteration
        .counts
        .push((event.clone(), (change.count as f64 * scale).round() as u64));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(count: u64, enabled: u64, running: u64) -> Iteration {
        let start = Reading {
            count: 500,
            enabled: 100,
            running: 100,
        };
        let mut iteration = Iteration::default();
        let end = Reading {
            count,
            enabled,
            running,
        };
        report(&Event::CPU_CYCLES, Some((start, end)), &mut iteration);
        iteration
    }

    #[test]
    fn a_counter_that_was_never_scheduled_is_missing_rather_than_zero() {
        let iteration = after(500, 200, 100);
        assert!(iteration.counts.is_empty());
        assert!(iteration.warnings[0].message.contains("never scheduled"));
    }

    #[test]
    fn a_shared_counter_is_scaled_and_says_so() {
        let shared = after(530, 200, 150);
        assert_eq!(shared.counts, [(Event::CPU_CYCLES, 60)]);
        assert_eq!(shared.warnings[0].kind, "multiplexed");
        let alone = after(530, 200, 200);
        assert_eq!((alone.counts[0].1, alone.warnings.len()), (30, 0));
    }
}
