//! What is measured: files on disk, each with the digest that it must still have.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity};

use crate::CommandLine;

pub struct Engine {
    pub identity: EngineIdentity,
    /// Native code and commands have none.
    pub library: Option<PathBuf>,
    pub command: Option<CommandLine>,
    /// Its file as it was when it was last hashed.
    checked: Cell<Option<Stamp>>,
}

/// Device, inode, size, and the time of the last change, which only the kernel can set.
type Stamp = (u64, u64, u64, Duration);

impl Engine {
    pub fn new(identity: EngineIdentity, library: Option<PathBuf>) -> Self {
        Self {
            identity,
            library,
            command: None,
            checked: Cell::new(None),
        }
    }

    pub fn of_command(identity: EngineIdentity, command: CommandLine) -> Self {
        Self {
            command: Some(command),
            ..Self::new(identity, None)
        }
    }

    pub fn is_native(&self) -> bool {
        self.file().is_none()
    }

    /// The library or the command's program, which the identity's digest is of.
    pub fn file(&self) -> Option<&Path> {
        let program = self.command.as_ref().map(|command| &command.program);
        self.library.as_ref().or(program).map(PathBuf::as_path)
    }

    /// Whether that file still has its digest. Hashing takes longer than a short trial, so it is
    /// left out while the kernel says that the file has not been touched.
    pub(crate) fn is_intact(&self, library: &Path) -> bool {
        let Ok(file) = library.metadata() else {
            return false;
        };
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        let stamp = Some((file.dev(), file.ino(), file.len(), changed));
        if self.checked.get() == stamp {
            return true;
        }
        // File times are coarse, so a second change could carry the time of a recent one.
        let is_old = UNIX_EPOCH
            .elapsed()
            .is_ok_and(|now| now > changed + Duration::from_secs(2));
        let is_intact = Digest::of_file(library).is_ok_and(|found| found == self.identity.sha256);
        self.checked.set(stamp.filter(|_| is_intact && is_old));
        is_intact
    }
}

#[derive(Clone)]
pub struct Benchmark {
    pub identity: BenchmarkIdentity,
    pub module: PathBuf,
    /// The same benchmark as a program for the host, if that was built.
    pub program: Option<(PathBuf, Digest)>,
    /// Its guest runs in a copy of this folder.
    pub working_dir: PathBuf,
    /// Where to look for files of expected output, in order.
    pub expected_in: Vec<PathBuf>,
    pub stdout_sha256: Option<Digest>,
    pub small_stdout_sha256: Option<Digest>,
}

impl Benchmark {
    /// Whether it was built from a recipe, rather than given by its path.
    pub fn has_recipe(&self) -> bool {
        !self.identity.files.is_empty()
    }

    /// The same benchmark, with any output accepted.
    pub fn unchecked(&self) -> Self {
        Self {
            expected_in: Vec::new(),
            stdout_sha256: None,
            small_stdout_sha256: None,
            ..self.clone()
        }
    }
}
