//! The processes that an engine starts, whose work counts as its own.
//!
//! The worker adopts orphans, so none of them can leave its tree. Perf events follow them unaided.

use std::time::Duration;
use std::{fs, io};

use etalon_support::process_tree;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use nix::unistd::{SysconfVar, sysconf};
use rustix::io::Errno;
use rustix::process::{
    Pid, WaitId, WaitIdOptions, WaitOptions, getpid, set_child_subreaper, wait, waitid,
};

use crate::memory::PeakMemory;

/// The worker's descendants at one moment.
#[derive(Default, PartialEq)]
pub(crate) struct Children {
    present: Vec<Pid>,
    /// The CPU time of those that have been waited for.
    reaped: Duration,
}

impl Children {
    /// With no child, this takes two system calls and allocates nothing.
    pub(crate) fn find() -> Self {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let present = match waitid(WaitId::All, peek) {
            Err(Errno::CHILD) => Vec::new(),
            _ => process_tree::descendants(),
        };
        let microseconds = getrusage(UsageWho::RUSAGE_CHILDREN).map_or(0, |usage| {
            (usage.user_time() + usage.system_time()).num_microseconds()
        });
        let by_children: Duration = present.iter().filter_map(|&id| reaped_by(id)).sum();
        Self {
            present,
            reaped: Duration::from_micros(microseconds.unsigned_abs()) + by_children,
        }
    }

    pub(crate) fn present(&self) -> &[Pid] {
        &self.present
    }

    /// Whether there was any child between this moment and a later one.
    pub(crate) fn any_until(&self, later: &Self) -> bool {
        !self.present.is_empty() || self != later
    }

    pub(crate) fn cpu_time(&self) -> Duration {
        let time = |id: &Pid| {
            let id = nix::unistd::Pid::from_raw(id.as_raw_pid());
            ClockId::pid_cpu_clock_id(id).and_then(ClockId::now).ok()
        };
        let present = self.present.iter().filter_map(time).map(Duration::from);
        self.reaped + present.sum::<Duration>()
    }

    pub(crate) fn reset_peaks(&self) -> bool {
        // Opening resets.
        self.present.iter().all(|id| PeakMemory::open(id).is_ok())
    }

    /// The sum of their peaks since those were reset.
    pub(crate) fn peak_bytes(&self) -> Option<u64> {
        self.present.iter().map(PeakMemory::bytes_of).sum()
    }
}

pub(crate) fn adopt_orphans() -> io::Result<()> {
    match set_child_subreaper(Some(getpid())) {
        // qemu-user does not know the call, and its times mean nothing anyway.
        Ok(()) | Err(Errno::INVAL) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Waits until the worker has no descendant left.
pub(crate) fn wait_for_all() {
    while !matches!(wait(WaitOptions::empty()), Err(Errno::CHILD)) {}
}

/// The CPU time of the children that a process has waited for: fields 16 and 17 of `proc_pid_stat(5)`.
fn reaped_by(id: Pid) -> Option<Duration> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields = stat.rsplit_once(") ")?.1.split(' ').skip(13).take(2);
    let ticks = fields.map(|field| field.parse::<f64>().ok());
    let per_second = sysconf(SysconfVar::CLK_TCK).ok()??;
    Duration::try_from_secs_f64(ticks.sum::<Option<f64>>()? / per_second as f64).ok()
}
