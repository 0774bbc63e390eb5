//! Looks for what makes measurements noisy. It changes nothing.

use std::time::Duration;

use etalon_model::{Finding, Status};

use super::{Machine, parse_cpus};

/// Long enough for the kernel's hundredths of a second to tell idle from busy.
const LOAD_WINDOW: Duration = Duration::from_millis(200);
/// A machine that shows no work at all for this long is taken to be idle at once.
const IDLE_WINDOW: Duration = Duration::from_millis(50);
const BUSY_CPUS: f64 = 0.5;

impl Machine {
    /// Checks the given CPUs, or all if workers are not pinned.
    pub fn check(&self, pinned: Option<&[usize]>) -> Vec<Finding> {
        let online = self.cpu_list("sys/devices/system/cpu/online");
        let cpus = pinned.unwrap_or(&online);
        vec![
            self.governor(cpus),
            self.boost(cpus),
            self.siblings(cpus),
            self.load(),
            self.virtualisation(),
            self.counters(),
        ]
    }

    /// The load average would still show the build that has just ended, so this watches afresh.
    fn load(&self) -> Finding {
        let before = self.read("proc/stat");
        std::thread::sleep(IDLE_WINDOW);
        let mut after = self.read("proc/stat");
        if busy_cpus(before.as_deref(), after.as_deref()).is_none_or(|busy| busy > 0.0) {
            std::thread::sleep(LOAD_WINDOW - IDLE_WINDOW);
            after = self.read("proc/stat");
        }
        load(before.as_deref(), after.as_deref())
    }

    pub(super) fn governor(&self, cpus: &[usize]) -> Finding {
        let finding = |status, message: String| Finding::new("governor", status, message);
        let read = |&cpu: &usize| Some((cpu, self.of_cpu(cpu, "cpufreq/scaling_governor")?));
        let governors: Vec<_> = cpus.iter().filter_map(read).collect();
        match governors.iter().find(|(_, name)| name != "performance") {
            Some((cpu, name)) => finding(
                Status::Noisy,
                format!("CPU {cpu} has the `{name}` governor, so its speed varies"),
            )
            .with_fix(
                "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
            ),
            None if governors.is_empty() => finding(
                Status::Unknown,
                "the kernel shows no frequency governor".into(),
            ),
            None => finding(Status::Ok, "the governor is `performance`".into()),
        }
    }

    /// A CPU's own switch says what holds for it, unless Intel's switch for all is off.
    pub(super) fn boost(&self, cpus: &[usize]) -> Finding {
        let finding = |status, message| Finding::new("boost", status, message);
        let switch = |file: &str, off: &'static str| {
            let path = format!("sys/devices/system/cpu/{file}");
            let is_on = self.read(&path)? != off;
            Some((is_on, format!("echo {off} | sudo tee /{path}")))
        };
        let intel = switch("intel_pstate/no_turbo", "1");
        if matches!(intel, Some((false, _))) {
            return finding(Status::Ok, "boost is off");
        }
        let shared = intel.or_else(|| switch("cpufreq/boost", "0"));
        let states: Vec<_> = cpus
            .iter()
            .filter_map(|cpu| switch(&format!("cpu{cpu}/cpufreq/boost"), "0").or(shared.clone()))
            .collect();
        match states.iter().find(|(is_on, _)| *is_on) {
            Some(per_cpu) => {
                let (_, fix) = shared
                    .as_ref()
                    .filter(|(is_on, _)| *is_on)
                    .unwrap_or(per_cpu);
                finding(Status::Noisy, "boost is on, so speed follows temperature").with_fix(fix)
            }
            None if states.is_empty() => {
                finding(Status::Unknown, "the kernel shows no boost setting")
            }
            None => finding(Status::Ok, "boost is off"),
        }
    }

    pub(super) fn siblings(&self, cpus: &[usize]) -> Finding {
        let finding = |status, message: String| Finding::new("smt", status, message);
        let threads = |&cpu: &usize| {
            let list = self.of_cpu(cpu, "topology/thread_siblings_list")?;
            Some((cpu, parse_cpus(&list).ok()?))
        };
        let cores: Vec<_> = cpus.iter().filter_map(threads).collect();
        let shared = cores
            .iter()
            .find_map(|(cpu, threads)| Some((cpu, threads.iter().find(|other| *other != cpu)?)));
        match shared {
            Some((cpu, other)) => finding(
                Status::Noisy,
                format!("CPU {cpu} shares its core with CPU {other}"),
            )
            .with_fix("echo off | sudo tee /sys/devices/system/cpu/smt/control"),
            None if cores.is_empty() => {
                finding(Status::Unknown, "the kernel shows no topology".into())
            }
            None => finding(Status::Ok, "no measured CPU shares its core".into()),
        }
    }

    pub(super) fn virtualisation(&self) -> Finding {
        let flags = self.field("proc/cpuinfo", "flags");
        let makers = ["QEMU", "VMware", "Xen", "Amazon EC2", "Google", "Parallels"];
        let is_virtual = match &flags {
            Some(flags) => flags.split(' ').any(|flag| flag == "hypervisor"),
            None => self
                .read("sys/class/dmi/id/sys_vendor")
                .is_some_and(|vendor| makers.iter().any(|maker| vendor.starts_with(maker))),
        };
        let finding = |status, message| Finding::new("virtualisation", status, message);
        match (is_virtual, flags) {
            (true, _) => finding(
                Status::Noisy,
                "this is a virtual machine, so verdicts need more time, or bare metal",
            )
            .with_fix("etalon run --time-limit 60"),
            (false, Some(_)) => finding(Status::Ok, "no hypervisor"),
            (false, None) => finding(
                Status::Unknown,
                "the processor does not say whether it is virtual",
            ),
        }
    }

    #[cfg(target_os = "linux")]
    fn counters(&self) -> Finding {
        use etalon_worker::{CounterAccess, counter_access};
        let finding = |status, message| Finding::new("perf", status, message);
        match counter_access() {
            CounterAccess::Hardware => finding(Status::Ok, "hardware counters can be read"),
            CounterAccess::SoftwareOnly => finding(
                Status::Ok,
                "software counters can be read; there are no hardware ones",
            ),
            CounterAccess::Refused => finding(
                Status::Limited,
                "the kernel refuses perf events, so no counter is recorded",
            )
            .with_fix("sudo sysctl kernel.perf_event_paranoid=1"),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn counters(&self) -> Finding {
        Finding::new("perf", Status::Unknown, "perf events need Linux")
    }
}

/// How many CPUs were busy between two readings of `/proc/stat`.
fn busy_cpus(before: Option<&str>, after: Option<&str>) -> Option<f64> {
    // The first line counts ticks: user, nice, system, idle, iowait, irq, softirq, steal.
    let ticks = |text: Option<&str>| {
        let fields = text?.lines().next()?.split_whitespace().skip(1).take(8);
        let fields: Vec<f64> = fields.map(str::parse).collect::<Result<_, _>>().ok()?;
        Some((fields.iter().sum::<f64>(), fields.get(3)? + fields.get(4)?))
    };
    let (all, idle) = ticks(before)?;
    let (all_after, idle_after) = ticks(after)?;
    let cpus = after?
        .lines()
        .skip(1)
        .filter(|line| line.starts_with("cpu"))
        .count();
    (all_after > all).then(|| cpus as f64 * (1.0 - (idle_after - idle) / (all_after - all)))
}

pub(super) fn load(before: Option<&str>, after: Option<&str>) -> Finding {
    match busy_cpus(before, after) {
        Some(busy) if busy >= BUSY_CPUS => Finding::new(
            "load",
            Status::Noisy,
            format!("other programs keep {busy:.1} CPUs busy; find and stop them"),
        )
        .with_fix("top -o %CPU"),
        Some(_) => Finding::new("load", Status::Ok, "the machine is idle"),
        None => Finding::new("load", Status::Unknown, "the kernel shows no CPU times"),
    }
}
