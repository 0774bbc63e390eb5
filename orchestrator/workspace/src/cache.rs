//! What can be rebuilt or downloaded again.
//!
//! Every process that opens the cache holds a lease, and stamps each entry before it uses it.
//! Cleaning spares whatever was stamped after the oldest live lease began, so it is safe at any time.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etalon_support::{Interrupt, IoContext, Result};
use strum::VariantArray;
use tempfile::TempDir;

/// The layout's version is its folder's name, so that releases never misread each other's entries.
const LAYOUT: &str = "v1";
const LEASE_FILE: &str = "lease";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum CacheKind {
    Artifacts,
    Engines,
    Compiled,
    Mirrors,
    Downloads,
    Logs,
    Mismatches,
    Catalogues,
    Scratch,
}

impl CacheKind {
    /// Whether Etalon could have given an entry this name. Anything else is someone else's.
    fn owns(self, name: &str) -> bool {
        let has_digest = name
            .split(['-', '.'])
            .any(|part| part.len() >= 12 && part.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if self == Self::Scratch {
            name.starts_with("etalon-")
        } else {
            has_digest
        }
    }
}

/// One file or folder in the cache.
pub struct CacheEntry {
    pub path: PathBuf,
    pub last_used: SystemTime,
}

pub struct Cache {
    root: PathBuf,
    interrupt: Interrupt,
    /// A full disk has no room for a lease. The cache can then be cleaned, but not used.
    lease: Result<Lease>,
}

struct Lease {
    /// This process's scratch folder, which holds the locked file.
    folder: TempDir,
    _locked: File,
}

impl Cache {
    pub(crate) fn open(folder: &Path, interrupt: &Interrupt) -> Result<Self> {
        let root = folder.join(LAYOUT);
        let take_lease = || {
            let kinds = CacheKind::VARIANTS.iter().map(CacheKind::as_ref);
            for name in kinds.chain(["locks"]) {
                fs::create_dir_all(root.join(name))?;
            }
            let _no_cleaning = hold_off_cleaning(&root)?;
            let folder =
                TempDir::with_prefix_in("etalon-", root.join(CacheKind::Scratch.as_ref()))?;
            let locked = File::create(folder.path().join(LEASE_FILE))?;
            locked.lock()?;
            Ok(Lease {
                folder,
                _locked: locked,
            })
        };
        let lease = match take_lease() {
            Err(error) if etalon_support::is_disk_full(&error) && root.join("locks").is_dir() => {
                Err(error).writing(&root)
            }
            taken => Ok(taken.writing(&root)?),
        };
        Ok(Self {
            root,
            interrupt: interrupt.clone(),
            lease,
        })
    }

    fn lease_folder(&self) -> Result<&Path> {
        Ok(self.lease.as_ref().map_err(Clone::clone)?.folder.path())
    }

    /// The path of an entry, which need not exist. If it does, it stays while this process lives.
    pub fn claim(&self, kind: CacheKind, name: &str) -> Result<PathBuf> {
        self.lease_folder()?;
        let path = self.root.join(kind.as_ref()).join(name);
        let _no_cleaning = hold_off_cleaning(&self.root).writing(&self.root)?;
        match stamp(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).writing(&path),
            _ => Ok(path),
        }
    }

    /// Moves a finished file or folder from a scratch folder into place, in one step.
    pub fn insert(&self, finished: &Path, kind: CacheKind, name: &str) -> Result<PathBuf> {
        let path = self.root.join(kind.as_ref()).join(name);
        stamp(finished)
            .and_then(|()| fs::rename(finished, &path))
            .writing(&path)?;
        Ok(path)
    }

    /// Takes an entry away in one step, so that nobody finds half of it.
    pub fn discard(&self, path: &Path) -> Result<()> {
        self.set_aside(path).map(drop)
    }

    fn set_aside(&self, path: &Path) -> Result<TempDir> {
        let bin = self.scratch()?;
        match fs::rename(path, bin.path().join("discarded")) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).writing(path),
            _ => Ok(bin),
        }
    }

    /// A fresh folder on the cache's file system, removed when dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        let folder = self.lease_folder()?;
        TempDir::with_prefix_in("work-", folder).writing(folder)
    }

    /// Waits until no other process or thread holds the lock of this name.
    pub fn lock(&self, name: &str, on_wait: impl FnOnce()) -> Result<File> {
        let path = self.root.join("locks").join(name);
        let file = File::create(&path).writing(&path)?;
        self.interrupt
            .wait_for_lock(&file, &path, File::try_lock, &mut Some(on_wait))?;
        Ok(file)
    }

    /// A file that stays locked for as long as this process lives.
    pub fn lease(&self) -> Result<PathBuf> {
        Ok(self.lease_folder()?.join(LEASE_FILE))
    }

    /// Whether the process that took this lease may still be running.
    pub fn is_live(lease: &Path) -> bool {
        match File::open(lease) {
            Ok(file) => file.try_lock_shared().is_err(),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// The entries of one kind, except this process's scratch folder.
    pub fn entries(&self, kind: CacheKind) -> Result<Vec<CacheEntry>> {
        let folder = self.root.join(kind.as_ref());
        let entries = fs::read_dir(&folder).reading(&folder)?.flatten();
        Ok(entries
            .filter(|entry| kind.owns(&entry.file_name().to_string_lossy()))
            .filter_map(|entry| {
                let last_used = entry.metadata().ok()?.modified().ok()?;
                let path = entry.path();
                (self.lease_folder().ok() != Some(&path)).then_some(CacheEntry { path, last_used })
            })
            .collect())
    }

    /// Whether another running process may need this entry.
    pub fn is_in_use(&self, path: &Path) -> Result<bool> {
        if path.parent() == Some(&self.root.join(CacheKind::Scratch.as_ref())) {
            return Ok(Self::is_live(&path.join(LEASE_FILE)));
        }
        let modified = |path: &Path| path.symlink_metadata().and_then(|m| m.modified()).ok();
        let oldest_lease = (self.entries(CacheKind::Scratch)?.iter())
            .map(|entry| entry.path.join(LEASE_FILE))
            .filter(|lease| Self::is_live(lease))
            .filter_map(|lease| modified(&lease))
            .min();
        // File systems round times, so two stamps a moment apart can read in the wrong order.
        let stamped = modified(path).map(|time| time + Duration::from_millis(20));
        Ok(oldest_lease.is_some() && stamped >= oldest_lease)
    }

    /// Removes an entry unless it is in use, and says whether it did.
    pub fn remove_if_unused(&self, path: &Path) -> Result<bool> {
        let cleaning = self.lock("cleaning", || {})?;
        if self.is_in_use(path)? {
            return Ok(false);
        }
        match self.set_aside(path) {
            // Others may go on while the entry is deleted.
            Ok(_deleted_on_drop) => drop(cleaning),
            // If it cannot be moved aside, as on a full disk, delete it in place.
            Err(_) if path.is_dir() => fs::remove_dir_all(path).writing(path)?,
            Err(_) => fs::remove_file(path).writing(path)?,
        }
        Ok(true)
    }
}

fn hold_off_cleaning(root: &Path) -> io::Result<File> {
    let file = File::create(root.join("locks/cleaning"))?;
    file.lock_shared()?;
    Ok(file)
}

fn stamp(path: &Path) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_spares_only_what_a_live_process_has_claimed() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Cache::open(folder.path(), &Interrupt::default()).unwrap();
        let builder = open();
        let cleaner = open();
        let [claimed, idle] = ["claimed", "idle"].map(|name| {
            let path = cleaner.claim(CacheKind::Downloads, name).unwrap();
            File::create(&path)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
            path
        });
        builder.claim(CacheKind::Downloads, "claimed").unwrap();

        assert!(cleaner.remove_if_unused(&idle).unwrap() && !idle.exists());
        assert!(!cleaner.remove_if_unused(&claimed).unwrap() && claimed.exists());
        assert!(
            !cleaner
                .remove_if_unused(builder.lease_folder().unwrap())
                .unwrap()
        );
        drop(builder);
        assert!(cleaner.remove_if_unused(&claimed).unwrap());
    }
}
