//! Chooses where workers run.

use std::collections::BTreeSet;

use etalon_workspace::{Failure, Result};

use super::Machine;

/// The size of the kernel's usual affinity mask.
const MOST_CPUS: usize = 1024;

pub enum Pinning {
    Automatic,
    To(Vec<usize>),
    Off,
}

/// Reads the kernel's way of listing CPUs, such as `0,2-3`.
pub fn parse_cpus(text: &str) -> Result<Vec<usize>, String> {
    let mut cpus = BTreeSet::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match [first, last].map(|number| number.trim().parse::<usize>()) {
            [Ok(first), Ok(last)] if first <= last && last < MOST_CPUS => cpus.extend(first..=last),
            _ => {
                return Err(format!(
                    "`{part}` is no CPU or range of CPUs; write a list like 3 or 0,2-3"
                ));
            }
        }
    }
    Ok(cpus.into_iter().collect())
}

impl Machine {
    /// The CPUs to pin workers to, if any.
    pub fn choose_cpus(&self, pinning: &Pinning) -> Result<Option<Vec<usize>>> {
        match pinning {
            Pinning::Off => Ok(None),
            Pinning::Automatic => Ok(self.best_cpu(&reachable_cpus()).map(|cpu| vec![cpu])),
            Pinning::To(cpus) => {
                let reachable = reachable_cpus();
                match cpus.iter().find(|cpu| !reachable.contains(cpu)) {
                    Some(cpu) => Err(Failure::input(format!(
                        "--cpus: this process cannot run on CPU {cpu}; choose among {reachable:?}"
                    ))),
                    None => Ok(Some(cpus.clone())),
                }
            }
        }
    }

    /// A performance core, isolated if possible; then the last, since CPU 0 takes most interrupts.
    pub(super) fn best_cpu(&self, reachable: &[usize]) -> Option<usize> {
        let isolated = self.cpu_list("sys/devices/system/cpu/isolated");
        let mask = self.field("proc/self/status", "Cpus_allowed_list");
        let mask = mask
            .and_then(|text| parse_cpus(&text).ok())
            .unwrap_or_default();
        // Isolated CPUs are in nobody's mask at first. Any other gap is the user's choice.
        let is_narrowed = reachable
            .iter()
            .any(|cpu| !mask.contains(cpu) && !isolated.contains(cpu));
        let allowed = if is_narrowed && !mask.is_empty() {
            &mask
        } else {
            reachable
        };

        let atoms = self.cpu_list("sys/devices/cpu_atom/cpus");
        let capacity = |cpu| {
            self.of_cpu(cpu, "cpu_capacity")
                .and_then(|text| text.parse::<u32>().ok())
                .unwrap_or(0)
        };
        let most = allowed.iter().map(|&cpu| capacity(cpu)).max()?;
        // Favoured cores of one kind differ by a few percent.
        let is_fast = |cpu| !atoms.contains(&cpu) && capacity(cpu) * 10 >= most * 9;
        allowed
            .iter()
            .copied()
            .max_by_key(|&cpu| (is_fast(cpu), isolated.contains(&cpu), cpu))
    }
}

/// The CPUs that a thread may ask for, which its control group limits.
#[cfg(target_os = "linux")]
fn reachable_cpus() -> Vec<usize> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let widen = || {
        let mut all = CpuSet::new();
        (0..MOST_CPUS).for_each(|cpu| all.set(cpu));
        // If this is refused, the mask that we have is the answer.
        let _ = sched_setaffinity(None, &all);
        let granted = sched_getaffinity(None).ok()?;
        Some((0..MOST_CPUS).filter(|&cpu| granted.is_set(cpu)).collect())
    };
    std::thread::spawn(widen)
        .join()
        .ok()
        .flatten()
        .unwrap_or_default()
}

#[cfg(not(target_os = "linux"))]
fn reachable_cpus() -> Vec<usize> {
    Vec::new()
}
