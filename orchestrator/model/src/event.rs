use std::borrow::Cow;

use etalon_stats::Precision;
use etalon_support::{Failure, Result};
use itertools::chain;
use serde::{Deserialize, Serialize};

/// What is counted. The set is open, so that a file with other events still reads.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, derive_more::Display,
)]
#[serde(transparent)]
pub struct Event(Cow<'static, str>);

impl Event {
    pub const NANOSECONDS: Self = Self::known("nanoseconds");
    pub const CPU_NANOSECONDS: Self = Self::known("cpu-nanoseconds");
    pub const CYCLES: Self = Self::known("cycles");
    pub const CALLGRIND_INSTRUCTIONS: Self = Self::known("callgrind-instructions");
    pub const INSTRUCTIONS_RETIRED: Self = Self::known("instructions-retired");
    pub const CPU_CYCLES: Self = Self::known("cpu-cycles");
    pub const CACHE_ACCESSES: Self = Self::known("cache-accesses");
    pub const CACHE_MISSES: Self = Self::known("cache-misses");
    pub const PAGE_FAULTS: Self = Self::known("page-faults");
    pub const CONTEXT_SWITCHES: Self = Self::known("context-switches");
    pub const PEAK_MEMORY_BYTES: Self = Self::known("peak-memory-bytes");
    pub const CODE_BYTES: Self = Self::known("code-bytes");

    /// All that a worker may count.
    pub const KNOWN: [Self; 12] = [
        Self::NANOSECONDS,
        Self::CPU_NANOSECONDS,
        Self::CYCLES,
        Self::CALLGRIND_INSTRUCTIONS,
        Self::INSTRUCTIONS_RETIRED,
        Self::CPU_CYCLES,
        Self::CACHE_ACCESSES,
        Self::CACHE_MISSES,
        Self::PAGE_FAULTS,
        Self::CONTEXT_SWITCHES,
        Self::PEAK_MEMORY_BYTES,
        Self::CODE_BYTES,
    ];

    const fn known(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn named(name: &str) -> Self {
        Self(Cow::Owned(name.to_owned()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether it is a time, which a quicker host shortens for every engine alike.
    pub fn is_time(&self) -> bool {
        let times = [
            Self::NANOSECONDS,
            Self::CPU_NANOSECONDS,
            Self::CYCLES,
            Self::CPU_CYCLES,
        ];
        times.contains(self)
    }

    pub fn is_size(&self) -> bool {
        self.name().ends_with("bytes")
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.precision(), Precision::Within(_))
    }

    pub fn precision(&self) -> Precision {
        if *self == Self::CODE_BYTES {
            Precision::Within(0.0)
        } else if *self == Self::CALLGRIND_INSTRUCTIONS {
            // Hash tables are seeded at random, and addresses move.
            Precision::Within(0.001)
        } else if *self == Self::PEAK_MEMORY_BYTES {
            // The kernel adds pages to a process's total in batches, and maps a library in blocks
            // whose size depends on how the file came into the page cache.
            Precision::Paged {
                step: 128.0 * 1024.0,
                accident: 2.0 * 1024.0 * 1024.0,
            }
        } else if *self == Self::PAGE_FAULTS {
            // The first use of some code faults in one copy of a library, and not in another.
            Precision::Paged {
                step: 1.0,
                accident: 2.0,
            }
        } else {
            Precision::Steps(1.0)
        }
    }
}

/// Refuses an `--event` that is not among those measured.
pub fn check_events<'a>(
    wanted: &[String],
    measured: impl IntoIterator<Item = &'a Event>,
) -> Result<()> {
    let names: Vec<_> = chain!(measured.into_iter().map(Event::name), ["all"]).collect();
    match wanted.iter().find(|event| !names.contains(&event.as_str())) {
        Some(event) => Err(Failure::input(format!(
            "--event {event}: it is not measured; choose among {}",
            names.join(", ")
        ))),
        None => Ok(()),
    }
}
