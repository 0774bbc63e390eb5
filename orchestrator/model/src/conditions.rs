//! The part of a measurement's identity that says how it was taken.

use std::fmt;

use itertools::Itertools;

use crate::{Phase, RunHeader, Schedule, Workload};

/// Everything about a run, but for its host, that changes the numbers of one engine on one
/// benchmark. Numbers are compared or pooled only where their conditions are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conditions {
    method: u32,
    workload: Workload,
    schedule: Schedule,
    /// How many CPUs the workers are pinned to. Which ones they are makes no difference.
    cpus: Option<usize>,
    /// The last phase is the one that is repeated, with warm caches.
    last_phase: Phase,
    recompile: bool,
    /// A process's first iteration is its slowest, and weighs more among fewer.
    iterations: Option<u32>,
}

impl RunHeader {
    pub fn conditions(&self) -> Conditions {
        let settings = &self.settings;
        Conditions {
            method: self.method,
            workload: settings.workload,
            schedule: settings.schedule,
            cpus: settings.cpus.as_ref().map(Vec::len),
            last_phase: settings.stop_after,
            recompile: settings.recompile
                && settings.start_at == Phase::Compilation
                && settings.stop_after != Phase::Compilation,
            iterations: settings.iterations_per_process,
        }
    }
}

impl Conditions {
    /// The conditions of one engine in a run with no options. Stored results that name no
    /// conditions are taken to have had these.
    pub const USUAL: Self = Self {
        method: 1,
        workload: Workload::Default,
        schedule: Schedule::LockStep,
        cpus: Some(1),
        last_phase: Phase::Execution,
        recompile: false,
        iterations: None,
    };

    /// What differs, as in "pinning (unpinned against pinned)".
    pub fn difference(&self, other: &Self) -> Option<String> {
        let parts = self.parts().into_iter().zip(other.parts());
        let unlike = parts
            .filter(|(ours, theirs)| ours != theirs)
            .map(|((what, ours), (_, theirs))| format!("{what} ({ours} against {theirs})"))
            .join(" and ");
        (!unlike.is_empty()).then_some(unlike)
    }

    /// Leaves out the workload, the method and duets, which a benchmark's digest already tells apart.
    pub fn beyond_benchmark_digest(&self) -> Self {
        let is_duet = self.schedule == Schedule::Duet;
        Self {
            method: Self::USUAL.method,
            workload: Self::USUAL.workload,
            schedule: if is_duet {
                Self::USUAL.schedule
            } else {
                self.schedule
            },
            ..self.clone()
        }
    }

    /// Each condition's name and value. The values are stored in notes and in the history.
    fn parts(&self) -> [(&'static str, String); 7] {
        let workload = match self.workload {
            Workload::Default => "default-workload",
            Workload::Small => "small-workload",
        };
        let pinning = match self.cpus {
            None => "unpinned".into(),
            Some(1) => "pinned".into(),
            Some(count) => format!("pinned-to-{count}-cpus"),
        };
        let compiling = if self.recompile {
            "recompile"
        } else {
            "compile-once"
        };
        let iterations = match self.iterations {
            None => "iterations-by-length".into(),
            Some(count) => format!("iterations-{count}"),
        };
        [
            ("methods of measuring", format!("method-{}", self.method)),
            ("workloads", workload.into()),
            ("schedules", self.schedule.to_string()),
            ("pinning", pinning),
            ("last phases", format!("stop-after-{}", self.last_phase)),
            ("compiling", compiling.into()),
            ("iterations per process", iterations),
        ]
    }
}

/// Lists the unusual conditions, as in `sequential,unpinned`.
impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts().into_iter().zip(Self::USUAL.parts());
        let unusual = parts
            .filter(|(ours, usual)| ours != usual)
            .map(|((_, value), _)| value)
            .join(",");
        f.write_str(&unusual)
    }
}
