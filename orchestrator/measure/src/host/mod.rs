//! What the kernel tells about this machine.

use std::fs;
use std::path::PathBuf;

use etalon_model::Host;
use etalon_workspace::{Failure, Result};

mod checks;
mod cpus;
#[cfg(test)]
mod tests;
mod tuning;
mod watch;

pub use cpus::{Pinning, parse_cpus};
pub use tuning::Tuner;
pub(crate) use watch::Watch;

pub struct Machine {
    /// The folder that holds `proc` and `sys`.
    root: PathBuf,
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

    fn read(&self, path: &str) -> Option<String> {
        Some(
            fs::read_to_string(self.root.join(path))
                .ok()?
                .trim()
                .to_owned(),
        )
    }

    fn of_cpu(&self, cpu: usize, path: &str) -> Option<String> {
        self.read(&format!("sys/devices/system/cpu/cpu{cpu}/{path}"))
    }

    /// The first `NAME: VALUE` line with this name.
    fn field(&self, path: &str, name: &str) -> Option<String> {
        let text = self.read(path)?;
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        Some(
            fields
                .find(|(key, _)| key.trim() == name)?
                .1
                .trim()
                .to_owned(),
        )
    }

    fn cpu_list(&self, path: &str) -> Vec<usize> {
        self.read(path)
            .and_then(|text| parse_cpus(&text).ok())
            .unwrap_or_default()
    }
}
