//! What the kernel tells about this machine.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use etalon_model::Host;
use etalon_support::{Failure, Result};

/// The size of the kernel's usual affinity mask.
pub(super) const MOST_CPUS: usize = 1024;

pub struct Machine {
    /// The folder that holds `proc` and `sys`.
    pub(super) root: PathBuf,
}

impl Machine {
    pub fn this() -> Result<Self> {
        if cfg!(target_os = "linux") {
            return Ok(Self { root: "/".into() });
        }
        Err(Failure::environment(format!(
            "measuring needs Linux, and this is {}; build here, and run on a Linux host",
            std::env::consts::OS
        )))
    }

    pub fn describe(&self) -> Host {
        let memory = self.field("proc/meminfo", "MemTotal");
        let kibibytes = memory.and_then(|text| text.strip_suffix(" kB")?.parse::<u64>().ok());
        Host {
            name: self.read("proc/sys/kernel/hostname"),
            arch: std::env::consts::ARCH.into(),
            processor: ["model name", "CPU part"]
                .iter()
                .find_map(|name| self.field("proc/cpuinfo", name)),
            logical_cpus: Some(self.cpu_list("sys/devices/system/cpu/online").len())
                .filter(|&count| count > 0),
            kernel: self.read("proc/sys/kernel/osrelease"),
            memory_bytes: kibibytes.map(|kibibytes| kibibytes * 1024),
        }
    }

    pub(super) fn read(&self, path: &str) -> Option<String> {
        let text = fs::read_to_string(self.root.join(path)).ok()?;
        Some(text.trim().to_owned())
    }

    pub(super) fn of_cpu(&self, cpu: usize, path: &str) -> Option<String> {
        self.read(&format!("sys/devices/system/cpu/cpu{cpu}/{path}"))
    }

    /// The first `NAME: VALUE` line with this name.
    pub(super) fn field(&self, path: &str, name: &str) -> Option<String> {
        let text = self.read(path)?;
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(key, _)| key.trim() == name)?;
        Some(value.trim().to_owned())
    }

    pub(super) fn cpu_list(&self, path: &str) -> Vec<usize> {
        self.read(path)
            .and_then(|text| parse_cpus(&text).ok())
            .unwrap_or_default()
    }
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
