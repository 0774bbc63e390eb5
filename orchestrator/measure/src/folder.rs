//! The folders that guests run in.
//!
//! A guest may write files. So each worker has its own copy of the benchmark's folder, which is put
//! back before every execution, and neither the user's folder nor the cache is ever touched.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result};
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::stamp::Stamp;
use crate::{Build, contract};

const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: u64 = 1 << 30;
/// The age of every copy. File times are coarse, so a write soon after copying would not show
/// against the time of the copying.
const COPIED_AT: Duration = Duration::from_secs(1_000_000_000);

/// The contents of a guest's folder, by their paths within it.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Each comes after its parent.
    folders: Vec<PathBuf>,
}

impl Build {
    /// What its guest is given. `scratch` is Etalon's own folder, which is never part of that.
    pub fn list_files(&self, scratch: &Path) -> Result<Listing> {
        if !self.identity.files.is_empty() {
            return Ok(Listing::of_files(self.identity.files.keys()));
        }
        match Listing::of_folder(&self.working_dir, scratch) {
            Some(listing) => Ok(listing),
            None if !contract::may_open_files(self.runnable().0)? => Ok(Listing::default()),
            None => Err(Failure::input(format!(
                "{} runs in a copy of {}, which is over the limit of {MOST_ENTRIES} files or 1 GiB; \
                 put the module and its inputs in a folder of their own, or give one with --working-dir",
                self.module.display(),
                self.working_dir.display()
            ))),
        }
    }
}

impl Listing {
    fn of_files<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let files: Vec<_> = names.map(PathBuf::from).collect();
        let parents = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders = parents.map(Path::to_owned).sorted().dedup().collect();
        Self { files, folders }
    }

    /// It is `None` past the limits. What cannot be read is left out, as a guest could not read it.
    fn of_folder(root: &Path, scratch: &Path) -> Option<Self> {
        let is_input = |entry: &DirEntry| {
            let is_bulk = || {
                entry.file_name() == ".git"
                    || entry.path().join("CACHEDIR.TAG").exists()
                    || scratch.starts_with(entry.path())
            };
            entry.depth() == 0 || !entry.file_type().is_dir() || !is_bulk()
        };
        let entries = WalkDir::new(root).follow_links(true).into_iter();
        let mut listing = Self::default();
        let mut bytes = 0;
        for (count, entry) in entries.filter_entry(is_input).flatten().enumerate() {
            let name = entry.path().strip_prefix(root).ok()?.to_owned();
            if entry.file_type().is_dir() {
                listing.folders.push(name);
            } else if entry.file_type().is_file() && File::open(entry.path()).is_ok() {
                bytes += entry.metadata().map_or(0, |file| file.len());
                listing.files.push(name);
            }
            if count > MOST_ENTRIES || bytes > MOST_BYTES {
                return None;
            }
        }
        Some(listing)
    }
}

/// A snapshot of a benchmark's folder, and a copy of that for each of a round's workers.
pub(crate) struct GuestFolders {
    root: PathBuf,
    listing: Listing,
    /// Each copied file as it was before any guest ran.
    stamps: RefCell<HashMap<PathBuf, Stamp>>,
}

impl GuestFolders {
    /// They are all kept in `root`, in place of anything that is there.
    pub(crate) fn new(build: &Build, root: PathBuf) -> Result<Self> {
        if root.exists() {
            fs::remove_dir_all(&root).writing(&root)?;
        }
        let mut listing = build.list_files(&root)?;
        let snapshot = root.join("snapshot");
        create_folders(&snapshot, &listing).writing(&snapshot)?;
        for name in std::mem::take(&mut listing.files) {
            let original = build.working_dir.join(&name);
            let kept = snapshot.join(&name);
            let expected = name
                .to_str()
                .and_then(|name| build.identity.files.get(name));
            let source = match File::open(&original) {
                // Other programs go on working in the user's folder.
                Err(error) if error.kind() == ErrorKind::NotFound && expected.is_none() => continue,
                opened => opened.reading(&original)?,
            };
            copy(source, &kept).writing(&kept)?;
            if let Some(expected) = expected
                && Digest::of_file(&kept).reading(&kept)? != *expected
            {
                return Err(Failure::check(format!(
                    "{} changed after it was checked; run again",
                    original.display()
                )));
            }
            listing.files.push(name);
        }
        Ok(Self {
            root,
            listing,
            stamps: RefCell::default(),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.listing.files.is_empty()
    }

    /// Makes the folder of the worker in this slot equal to the snapshot, and gives its path. The
    /// folder itself stays, since an engine may hold it open.
    pub(crate) fn reset(&self, slot: usize) -> Result<PathBuf> {
        let folder = self.root.join(slot.to_string());
        self.restore(&folder).writing(&folder)?;
        Ok(folder)
    }

    fn restore(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut stamps = self.stamps.borrow_mut();
        let known: HashSet<_> = self
            .listing
            .folders
            .iter()
            .map(|name| folder.join(name))
            .collect();
        let mut intact = HashSet::new();
        for entry in WalkDir::new(folder).min_depth(1).contents_first(true) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                if !known.contains(entry.path()) {
                    fs::remove_dir(entry.path())?;
                }
            } else if stamps.get(entry.path()) == Some(&Stamp::of(&entry.metadata()?)) {
                intact.insert(entry.into_path());
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        create_folders(folder, &self.listing)?;
        for name in &self.listing.files {
            let path = folder.join(name);
            if !intact.contains(&path) {
                let copied = copy(File::open(self.root.join("snapshot").join(name))?, &path)?;
                stamps.insert(path, copied);
            }
        }
        Ok(())
    }
}

fn create_folders(root: &Path, listing: &Listing) -> io::Result<()> {
    fs::create_dir_all(root)?;
    let mut folders = listing.folders.iter();
    folders.try_for_each(|name| fs::create_dir_all(root.join(name)))
}

/// The copy may be written, whatever the original allowed.
fn copy(mut source: File, path: &Path) -> io::Result<Stamp> {
    let mut file = File::create(path)?;
    io::copy(&mut source, &mut file)?;
    file.set_permissions(Permissions::from_mode(
        source.metadata()?.mode() & 0o777 | 0o600,
    ))?;
    file.set_modified(UNIX_EPOCH + COPIED_AT)?;
    Ok(Stamp::of(&file.metadata()?))
}
