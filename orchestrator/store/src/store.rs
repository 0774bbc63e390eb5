use std::fmt;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, Fault, Interrupt, Result, retry};

use crate::address::Address;
use crate::backend::Backend;
use crate::download::{Download, Expected};
use crate::folder::Folder;
use crate::registry::Registry;
use crate::site::Site;
use crate::{Blob, Entry, Key, PushError, Pushed, document};

/// A folder, a static site or an OCI registry. Calls block, and threads may share one store.
///
/// `Display` gives the address without credentials, query or fragment.
#[derive(derive_more::Display)]
#[display("{shown}")]
pub struct Store {
    shown: String,
    backend: Box<dyn Backend>,
    interrupt: Interrupt,
}

impl Store {
    /// Takes a path or `file:` URL, `http(s)://…`, `oci://HOST[:PORT]/REPOSITORY` (HTTPS) or
    /// `oci+http://…` (plain). Touches no network.
    pub fn open(address: &str, interrupt: &Interrupt) -> Result<Self> {
        let address = Address::parse(address)?;
        let shown = address.to_string();
        let named = |failure: Failure| failure.about(format_args!("store {shown}"));
        let backend: Box<dyn Backend> = match address {
            Address::Folder(root) => Box::new(Folder::new(root, interrupt)),
            Address::Site(url) => Box::new(Site::new(url, interrupt).map_err(named)?),
            Address::Registry(url) => Box::new(Registry::new(url, interrupt).map_err(named)?),
        };
        Ok(Self {
            shown,
            backend,
            interrupt: interrupt.clone(),
        })
    }

    /// `None` if the store has nothing under the key.
    pub fn entry(&self, key: &Key) -> Result<Option<Entry>> {
        self.named(key.check())?;
        let entry = retry(&self.interrupt, || self.backend.entry(key));
        self.about(key, entry)
    }

    /// Writes `destination` atomically, and only if the size and the SHA-256 match.
    pub fn fetch_blob(&self, blob: &Blob, destination: &Path) -> Result<()> {
        if self.fetch(blob.into(), destination)? {
            return Ok(());
        }
        self.named(Err(Failure::environment(format!(
            "blob {} is missing; push its entry again to mend the store",
            blob.sha256
        ))))
    }

    /// Like `fetch_blob`, for bytes whose entry is unknown. `false` if the store lacks them.
    pub fn fetch_by_digest(&self, sha256: Digest, destination: &Path) -> Result<bool> {
        let bytes = None;
        self.fetch(Expected { sha256, bytes }, destination)
    }

    /// Stores the blobs, then the entry. `files[i]` must hold `entry.blobs[i]`.
    ///
    /// If an equal statement is there, signatures are merged and missing or damaged blobs are
    /// mended. Another statement under the key is a conflict, unless `replace` is set.
    pub fn push(
        &self,
        key: &Key,
        entry: &Entry,
        files: &[PathBuf],
        replace: bool,
    ) -> Result<Pushed, PushError> {
        let writer = self.named(self.backend.writer())?;
        self.named(key.check())?;
        self.about(key, self.check_push(entry, files))?;
        match writer.push(key, entry, files, replace) {
            Err(PushError::Conflict(failure)) => {
                self.about(key, Err(failure)).map_err(PushError::Conflict)
            }
            pushed => Ok(self.about(key, pushed.map_err(Failure::from))?),
        }
    }

    /// Sorted, and empty for a store with nothing in it yet.
    pub fn list(&self) -> Result<Vec<Key>> {
        self.interrupt.check()?;
        let mut keys = self.named(self.backend.list())?;
        keys.sort();
        keys.dedup();
        Ok(keys)
    }

    fn fetch(&self, expected: Expected, destination: &Path) -> Result<bool> {
        let found = retry(&self.interrupt, || {
            match self.backend.blob(expected.sha256)? {
                Some(download) => download.save(expected, destination).map(|()| true),
                None => Ok(false),
            }
        });
        self.about(format_args!("blob {}", expected.sha256.short()), found)
    }

    fn check_push(&self, entry: &Entry, files: &[PathBuf]) -> Result<()> {
        document::encode_entry(entry)?;
        if files.len() != entry.blobs.len() {
            return Err(Failure::input(format!(
                "the entry has {} blobs but {} files came with it; give one file for each blob",
                entry.blobs.len(),
                files.len()
            )));
        }
        for (blob, file) in entry.blobs.iter().zip(files) {
            let holds = || Download::of_input(file, &self.interrupt)?.holds(blob);
            if !retry(&self.interrupt, holds)? {
                return Err(Failure::check(format!(
                    "{} does not hold the {} bytes with SHA-256 {}; build or fetch it again",
                    file.display(),
                    blob.bytes,
                    blob.sha256
                )));
            }
        }
        Ok(())
    }

    fn about<T>(&self, thing: impl fmt::Display, result: Result<T>) -> Result<T> {
        self.named(prefix(thing, result))
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        prefix(format_args!("store {self}"), result)
    }
}

fn prefix<T>(thing: impl fmt::Display, result: Result<T>) -> Result<T> {
    result.map_err(|failure| match failure.fault {
        Fault::Interrupted => failure,
        _ => failure.about(thing),
    })
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.shown).finish()
    }
}
