//! Sets the host up for measuring, and puts it back.
//!
//! The earlier values are on disk before anything changes, so the next start can restore them if
//! this process is killed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use etalon_model::SCHEMA;
use etalon_support::{Failure, IoContext, Result, write_atomically};
use serde::{Deserialize, Serialize};

use super::Machine;

const CPUS: &str = "sys/devices/system/cpu";

#[derive(Serialize, Deserialize)]
struct Journal {
    schema: u32,
    /// A restart resets every setting, which makes the journal void.
    boot: Option<String>,
    earlier: BTreeMap<String, String>,
}

/// The sole right to tune the host.
pub struct Tuner<'a> {
    machine: &'a Machine,
    journal: PathBuf,
    _alone: File,
}

impl<'a> Tuner<'a> {
    /// Keeps its journal in `folder`.
    pub fn open(machine: &'a Machine, folder: &Path) -> Result<Self> {
        let path = folder.join("denoise.lock");
        let lock = fs::create_dir_all(folder)
            .and_then(|()| File::create(&path))
            .writing(&path)?;
        if lock.try_lock().is_err() {
            return Err(Failure::environment(
                "another `etalon denoise` is running; wait for it to end",
            ));
        }
        Ok(Self {
            machine,
            journal: folder.join("denoise.json"),
            _alone: lock,
        })
    }

    /// Each file that this host has, with its quiet value if it needs one. A file comes after those
    /// that can change it: the switches for all CPUs overwrite each CPU's `boost`, and amd-pstate's
    /// `performance` governor overwrites the energy preference and refuses any other.
    fn knobs(&self) -> Vec<(String, Option<&'static str>)> {
        let mut knobs = vec![
            (format!("{CPUS}/intel_pstate/no_turbo"), Some("1")),
            (format!("{CPUS}/cpufreq/boost"), Some("0")),
        ];
        for cpu in self.machine.cpu_list(&format!("{CPUS}/online")) {
            let path = |name| format!("{CPUS}/cpu{cpu}/cpufreq/{name}");
            knobs.extend([
                (path("boost"), Some("0")),
                (path("scaling_governor"), Some("performance")),
                (path("energy_performance_preference"), None),
            ]);
        }
        knobs.retain(|(path, _)| self.machine.root.join(path).exists());
        knobs
    }

    /// Gives whether the file had another value.
    fn set(&self, path: &str, value: &str) -> Result<bool> {
        if self.machine.read(path).as_deref() == Some(value) {
            return Ok(false);
        }
        fs::write(self.machine.root.join(path), format!("{value}\n")).map_err(|error| {
            let next = match error.kind() {
                ErrorKind::PermissionDenied => "run `etalon denoise` with sudo",
                _ => "the firmware or a container may forbid it",
            };
            Failure::environment(format!("cannot set /{path} to {value}: {error}; {next}"))
        })?;
        Ok(true)
    }

    /// Gives how many files it changed, or `None` if the host has no such settings. After an
    /// error, some may have changed: call `restore` either way.
    pub fn tune(&self) -> Result<Option<usize>> {
        let knobs = self.knobs();
        // Even a file that is quiet already is noted, since restoring another can change it.
        let earlier = knobs
            .iter()
            .filter_map(|(path, _)| Some((path.clone(), self.machine.read(path)?)));
        let journal = Journal {
            schema: SCHEMA,
            boot: self.boot(),
            earlier: earlier.collect(),
        };
        write_atomically(&self.journal, serde_json::json!(journal).to_string())?;
        let mut changed = 0;
        for (path, quiet) in &knobs {
            if let Some(quiet) = quiet {
                changed += usize::from(self.set(path, quiet)?);
            }
        }
        Ok((!knobs.is_empty()).then_some(changed))
    }

    /// Puts back what the journal holds, and gives how many settings that changed.
    pub fn restore(&self) -> Result<usize> {
        let bytes = match fs::read(&self.journal) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            bytes => bytes.reading(&self.journal)?,
        };
        let journal = serde_json::from_slice::<Journal>(&bytes)
            .ok()
            .filter(|journal| journal.schema == SCHEMA);
        let journal = journal.ok_or_else(|| {
            let path = self.journal.display();
            Failure::input(format!("{path} is damaged, or from a later Etalon; restore the settings in it yourself, and remove it"))
        })?;
        // Only files that we know are written, whatever the journal names.
        let knobs = self
            .knobs()
            .into_iter()
            .filter(|_| journal.boot == self.boot());
        // One file that fails does not keep the others from being restored.
        let results: Vec<_> = knobs
            .filter_map(|(path, _)| Some(self.set(&path, journal.earlier.get(&path)?)))
            .collect();
        let count = results.into_iter().map(|changed| changed.map(usize::from));
        let count = count.sum::<Result<usize>>()?;
        fs::remove_file(&self.journal).writing(&self.journal)?;
        Ok(count)
    }

    fn boot(&self) -> Option<String> {
        self.machine.read("proc/sys/kernel/random/boot_id")
    }
}
