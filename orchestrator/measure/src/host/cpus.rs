//! Chooses where workers run.

use etalon_support::{Failure, Result};

use super::machine::{MOST_CPUS, Machine, parse_cpus};

impl Machine {
    /// The CPUs to pin workers to: those that are `wanted`, or else the best one.
    pub fn choose_cpus(&self, wanted: Option<&[usize]>) -> Result<Option<Vec<usize>>> {
        let reachable = reachable_cpus();
        let Some(cpus) = wanted else {
            return Ok(self.best_cpu(&reachable).map(|cpu| vec![cpu]));
        };
        match cpus.iter().find(|cpu| !reachable.contains(cpu)) {
            Some(cpu) => Err(Failure::input(format!(
                "--cpus: this process cannot run on CPU {cpu}; choose among {reachable:?}"
            ))),
            None => Ok(Some(cpus.to_vec())),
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
