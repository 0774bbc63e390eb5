//! Notices when the host stops being what it was at the start of a run.

use std::time::{Duration, Instant};

use etalon_model::Warning;

use super::Machine;

/// Long enough for the kernel's hundredths of a second, and for a passing task not to count.
const WINDOW: Duration = Duration::from_secs(3);
const TICKS_PER_SECOND: f64 = 100.0;
const BUSY_CPUS: f64 = 0.5;

pub(crate) struct Watch<'a> {
    machine: &'a Machine,
    cpus: Vec<usize>,
    settings: [String; 3],
    since: (Instant, Option<f64>),
    /// How many CPUs other programs kept busy in the first window.
    usual_load: Option<f64>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(machine: &'a Machine, pinned: Option<&[usize]>, now: Instant) -> Self {
        let cpus = pinned.map_or_else(
            || machine.cpu_list("sys/devices/system/cpu/online"),
            <[_]>::to_vec,
        );
        Self {
            settings: machine.settings(&cpus),
            since: (now, machine.others_seconds()),
            usual_load: None,
            machine,
            cpus,
        }
    }

    /// Call it between rounds, when every worker has been waited for.
    pub(crate) fn look(&mut self, now: Instant) -> Vec<Warning> {
        let current = self.machine.settings(&self.cpus);
        let changed = current
            .iter()
            .zip(&self.settings)
            .filter(|(new, old)| new != old);
        let mut changes: Vec<_> = changed.map(|(new, _)| format!("now {new}")).collect();
        let elapsed = now - self.since.0;
        if elapsed >= WINDOW {
            let others = self.machine.others_seconds();
            let before = std::mem::replace(&mut self.since, (now, others)).1;
            if let Some(load) = before
                .zip(others)
                .map(|(before, after)| (after - before) / elapsed.as_secs_f64())
                && (load - *self.usual_load.get_or_insert(load)).abs() >= BUSY_CPUS
            {
                changes.push("other programs started or stopped".into());
            }
        }
        let warning = |change| {
            let message = format!(
                "the host changed during the run: {change}; ratios still hold, but for tighter ones run again on a quiet host"
            );
            Warning::new("host-changed", message)
        };
        changes.into_iter().map(warning).collect()
    }
}

impl Machine {
    fn settings(&self, cpus: &[usize]) -> [String; 3] {
        [self.governor(cpus), self.boost(cpus), self.siblings(cpus)].map(|finding| finding.message)
    }

    /// The CPU time of all programs but this one and its finished workers; see proc(5).
    fn others_seconds(&self) -> Option<f64> {
        let sum = |line: &str, from: usize, count: usize| {
            let fields = line.split_whitespace().skip(from).take(count);
            fields
                .map(|field| field.parse::<f64>().ok())
                .sum::<Option<f64>>()
        };
        let all = sum(&self.read("proc/stat")?, 1, 3)?;
        let etalon = sum(self.read("proc/self/stat")?.rsplit_once(')')?.1, 11, 4)?;
        Some((all - etalon) / TICKS_PER_SECOND)
    }
}

#[cfg(test)]
mod tests {
    use etalon_support::write_atomically;

    use super::*;

    #[test]
    fn a_new_governor_or_neighbour_is_noticed_and_our_own_work_is_not() {
        let root = tempfile::tempdir().unwrap();
        let set = |governor: &str, all: u32, etalon: u32| {
            let write =
                |path: &str, text: String| write_atomically(&root.path().join(path), text).unwrap();
            write(
                "sys/devices/system/cpu/cpu1/cpufreq/scaling_governor",
                governor.into(),
            );
            write("proc/stat", format!("cpu {all} 0 0 5000\n"));
            write(
                "proc/self/stat",
                format!("7 (a b) R 1 1 1 0 0 0 0 0 0 0 0 0 {etalon} 0 20"),
            );
        };
        set("performance", 0, 0);
        let machine = Machine {
            root: root.path().into(),
        };
        let start = Instant::now();
        let mut watch = Watch::new(&machine, Some(&[1]), start);
        let mut after = |windows, governor, all, etalon| {
            set(governor, all, etalon);
            watch
                .look(start + WINDOW * windows)
                .into_iter()
                .map(|warning| warning.message)
                .collect::<String>()
        };
        assert_eq!(after(1, "performance", 100, 100), "");
        assert_eq!(after(2, "performance", 400, 400), "");
        assert!(after(3, "performance", 1000, 700).contains("other programs"));
        assert!(after(4, "powersave", 1300, 1000).contains("`powersave`"));
    }
}
