//! The kernel's perf-event counters.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use etalon_model::protocol::Iteration;
use etalon_model::{Event, Warning};
use perf_event::events::{Hardware, Software};
use perf_event::{Builder, ReadFormat};

use crate::ffi::perf::into_file;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Hardware(Hardware),
    Software(Software),
}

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

const PMUS: &str = "/sys/bus/event_source/devices";
/// `PERF_PMU_TYPE_SHIFT`: where a hardware event's `config` names the PMU that is to count it.
const PMU_TYPE_SHIFT: u32 = 32;
/// A counter that ran for less of the time than this has missed something.
const WHOLE_SHARE: f64 = 0.99;

/// What this process may count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterAccess {
    Hardware,
    SoftwareOnly,
    Refused,
}

pub fn counter_access() -> CounterAccess {
    if open(Kind::Hardware(Hardware::INSTRUCTIONS), None).is_ok() {
        CounterAccess::Hardware
    } else if open(Kind::Software(Software::PAGE_FAULTS), None).is_ok() {
        CounterAccess::SoftwareOnly
    } else {
        CounterAccess::Refused
    }
}

/// The type of each kind of core's PMU, on a hybrid CPU. Only such a PMU has a `cpus` file.
///
/// See `tools/perf/Documentation/intel-hybrid.txt` in Linux.
fn hybrid_pmus(devices: &Path) -> Vec<u64> {
    let entries = fs::read_dir(devices).into_iter().flatten().flatten();
    let read = |pmu: &Path, name| fs::read_to_string(pmu.join(name)).ok();
    let mut types: Vec<u64> = entries
        .map(|entry| entry.path())
        .filter(|pmu| read(pmu, "cpus").is_some_and(|cpus| !cpus.trim().is_empty()))
        .filter_map(|pmu| read(&pmu, "type")?.trim().parse().ok())
        .collect();
    types.sort_unstable();
    if types.len() > 1 { types } else { Vec::new() }
}

fn open(kind: Kind, pmu: Option<u64>) -> io::Result<File> {
    // A switch happens in the kernel, so counting user space alone would always give zero.
    let in_kernel = kind == Kind::Software(Software::CONTEXT_SWITCHES);
    let mut builder = match kind {
        Kind::Hardware(event) => Builder::new(event),
        Kind::Software(event) => Builder::new(event),
    };
    builder
        .read_format(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING)
        .inherit(true)
        .enabled(true)
        .exclude_kernel(!in_kernel);
    builder.attrs_mut().config |= pmu.unwrap_or(0) << PMU_TYPE_SHIFT;
    builder.build().map(into_file)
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
    /// Each kind of core has a part, since a PMU counts only while the thread is on that kind.
    parts: Vec<Part>,
    /// False on a hybrid CPU whose kernel lets us count on one kind of core alone.
    covers_every_core: bool,
}

struct Part {
    counter: File,
    start: Option<Reading>,
    end: Option<Reading>,
}

impl Counter {
    /// Counts this thread and all that it starts from now on, so call it before loading an engine.
    pub(crate) fn open_all(warnings: &mut Vec<Warning>) -> Vec<Self> {
        let mut counters = Vec::new();
        let mut left_out = BTreeMap::<String, Vec<String>>::new();
        let pmus = hybrid_pmus(Path::new(PMUS));
        for (event, kind) in COUNTERS {
            match Self::open(event.clone(), kind, &pmus) {
                Ok(counter) => counters.push(counter),
                Err(error) => left_out
                    .entry(reason(&error))
                    .or_default()
                    .push(event.to_string()),
            }
        }
        for (reason, events) in left_out {
            let message = format!("left out {}: {reason}", events.join(", "));
            warnings.push(Warning::new(Warning::EVENT_UNAVAILABLE, message));
        }
        counters
    }

    fn open(event: Event, kind: Kind, pmus: &[u64]) -> io::Result<Self> {
        let is_split = !pmus.is_empty() && matches!(kind, Kind::Hardware(_));
        let on_each = || pmus.iter().map(|&pmu| open(kind, Some(pmu))).collect();
        let (counters, covers_every_core): (Vec<_>, _) = match is_split.then(on_each) {
            Some(io::Result::Ok(counters)) => (counters, true),
            _ => (vec![open(kind, None)?], !is_split),
        };
        let part = |counter| Part {
            counter,
            start: None,
            end: None,
        };
        Ok(Self {
            event,
            parts: counters.into_iter().map(part).collect(),
            covers_every_core,
        })
    }

    pub(crate) fn start(&mut self) {
        for part in &mut self.parts {
            part.start = part.read();
        }
    }

    pub(crate) fn stop(&mut self) {
        for part in self.parts.iter_mut().rev() {
            part.end = part.read();
        }
    }

    pub(crate) fn report(&self, iteration: &mut Iteration) {
        let changes: Option<Vec<_>> = self.parts.iter().map(Part::change).collect();
        let changes = changes.unwrap_or_default();
        report(&self.event, &changes, self.covers_every_core, iteration);
    }
}

impl Part {
    fn change(&self) -> Option<Reading> {
        let (start, end) = self.start.zip(self.end)?;
        Some(Reading {
            count: end.count.checked_sub(start.count)?,
            enabled: end.enabled.checked_sub(start.enabled)?,
            running: end.running.checked_sub(start.running)?,
        })
    }

    fn read(&mut self) -> Option<Reading> {
        // perf_event_open(2) gives this layout for the read format that `open` sets.
        let mut words = [[0; 8]; 3];
        self.counter.read_exact(words.as_flattened_mut()).ok()?;
        let [count, enabled, running] = words.map(u64::from_ne_bytes);
        Some(Reading {
            count,
            enabled,
            running,
        })
    }
}

/// Adds up what the kinds of core counted. Only time that none of them counted was multiplexed.
fn report(event: &Event, changes: &[Reading], covers_every_core: bool, iteration: &mut Iteration) {
    let count: u64 = changes.iter().map(|change| change.count).sum();
    let ran = changes.iter().filter(|change| change.running > 0);
    let share: f64 = ran
        .map(|change| change.running as f64 / change.enabled as f64)
        .sum();
    let is_partial = share < WHOLE_SHARE;
    if share == 0.0 || (is_partial && !covers_every_core) {
        let message = format!(
            "left out {event} where the kernel did not keep its counter running; \
             stop other profilers, and pin to a performance core"
        );
        iteration
            .warnings
            .push(Warning::new(Warning::EVENT_UNAVAILABLE, message));
        return;
    }
    if is_partial {
        let message = format!(
            "{event} shared a hardware counter, so it is scaled up from part of the time; \
             try `sudo sysctl kernel.nmi_watchdog=0`"
        );
        iteration
            .warnings
            .push(Warning::new("multiplexed", message));
    }
    // Several parts are read one after another, so their shares add up to 1 only roughly.
    let scale = if is_partial || changes.len() == 1 {
        1.0 / share
    } else {
        1.0
    };
    iteration
        .counts
        .push((event.clone(), (count as f64 * scale).round() as u64));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part is a count, and for how many of 1000 nanoseconds it ran.
    fn reported(parts: &[(u64, u64)], covers_every_core: bool) -> (Option<u64>, Vec<String>) {
        let change = |&(count, running): &(u64, u64)| Reading {
            count,
            enabled: 1000,
            running,
        };
        let changes: Vec<_> = parts.iter().map(change).collect();
        let mut iteration = Iteration::default();
        report(
            &Event::CPU_CYCLES,
            &changes,
            covers_every_core,
            &mut iteration,
        );
        let kinds = iteration
            .warnings
            .iter()
            .map(|warning| warning.kind.to_string());
        let count = iteration.counts.first().map(|(_, count)| *count);
        (count, kinds.collect())
    }

    #[test]
    fn a_counter_that_was_never_scheduled_is_missing_rather_than_zero() {
        let missing = (None, vec![Warning::EVENT_UNAVAILABLE.into()]);
        assert_eq!(reported(&[(0, 0)], true), missing);
        assert_eq!(reported(&[], true), missing);
    }

    #[test]
    fn a_shared_counter_is_scaled_and_says_so() {
        let scaled = (Some(60), vec!["multiplexed".into()]);
        assert_eq!(reported(&[(30, 500)], true), scaled);
        assert_eq!(reported(&[(30, 500), (0, 0)], true), scaled);
        assert_eq!(reported(&[(30, 1000)], true), (Some(30), vec![]));
    }

    #[test]
    fn time_on_the_other_kind_of_core_is_counted_there_and_never_scaled() {
        assert_eq!(
            reported(&[(9000, 250), (1000, 748)], true),
            (Some(10_000), vec![])
        );
        assert_eq!(reported(&[(0, 0), (100, 1000)], true), (Some(100), vec![]));
        assert_eq!(reported(&[(9000, 250)], false).0, None);
        assert_eq!(reported(&[(9000, 1000)], false).0, Some(9000));
    }

    #[test]
    fn a_cpu_is_hybrid_if_several_pmus_list_their_cpus() {
        let devices = tempfile::tempdir().unwrap();
        let add = |name: &str, kind: &str, cpus: Option<&str>| {
            let pmu = devices.path().join(name);
            fs::create_dir(&pmu).unwrap();
            fs::write(pmu.join("type"), kind).unwrap();
            if let Some(cpus) = cpus {
                fs::write(pmu.join("cpus"), cpus).unwrap();
            }
        };
        add("software", "1\n", None);
        add("cpu_core", "4\n", Some("0-15\n"));
        assert!(hybrid_pmus(devices.path()).is_empty());
        add("cpu_atom", "10\n", Some("16-23\n"));
        assert_eq!(hybrid_pmus(devices.path()), [4, 10]);
    }
}
