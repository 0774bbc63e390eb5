pub(crate) mod child;
pub(crate) mod registry;
pub(crate) mod relay;
pub(crate) mod site;

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_store::{Blob, Entry, Key, Pushed, Store};
use etalon_support::{Fault, Interrupt, Result};
use tempfile::TempDir;

pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

pub(crate) fn open(address: impl AsRef<Path>) -> Store {
    Store::open(address.as_ref().to_str().unwrap(), &Interrupt::default()).unwrap()
}

pub(crate) fn key(id: &str) -> Key {
    Key {
        platform: "linux-amd64".into(),
        kind: "engines".into(),
        name: "wasmtime".into(),
        id: id.into(),
    }
}

/// Expects a failure of this class that says all these things, and gives its message.
#[track_caller]
pub(crate) fn fails<T: Debug>(result: Result<T>, fault: Fault, says: &[&str]) -> String {
    let failure = result.unwrap_err();
    assert_eq!(failure.fault, fault, "{failure}");
    for words in says {
        assert!(failure.message.contains(words), "no `{words}`: {failure}");
    }
    failure.message
}

/// An entry with its files: one of several chunks, a short one and an empty one.
pub(crate) struct Artifact {
    pub(crate) entry: Entry,
    pub(crate) files: Vec<PathBuf>,
    _folder: TempDir,
}

impl Artifact {
    pub(crate) fn new(name: &str) -> Self {
        let folder = scratch();
        let mut blobs = Vec::new();
        let mut files = Vec::new();
        for copies in [600_000 / name.len(), 1, 0] {
            let text = name.repeat(copies);
            let file = folder.path().join(copies.to_string());
            fs::write(&file, &text).unwrap();
            files.push(file);
            blobs.push(Blob {
                sha256: Digest::of(&text),
                bytes: text.len() as u64,
            });
        }
        let entry = Entry {
            statement: format!("{{ \"z\":1.0,\r\n\t\"name\": \"{name} é\\u00e9\" }} "),
            signatures: Vec::new(),
            blobs,
        };
        Self {
            entry,
            files,
            _folder: folder,
        }
    }

    pub(crate) fn signed(mut self, signature: &str) -> Self {
        self.entry.signatures.push(signature.into());
        self
    }

    pub(crate) fn blob(&self) -> &Blob {
        &self.entry.blobs[0]
    }

    pub(crate) fn push(&self, store: &Store, id: &str) -> Result<Pushed> {
        Ok(store.push(&key(id), &self.entry, &self.files, false)?)
    }

    pub(crate) fn replace(&self, store: &Store, id: &str) -> Result<Pushed> {
        Ok(store.push(&key(id), &self.entry, &self.files, true)?)
    }

    #[track_caller]
    pub(crate) fn assert_in(&self, store: &Store, id: &str) {
        assert_eq!(store.entry(&key(id)).unwrap().as_ref(), Some(&self.entry));
        let folder = scratch();
        let copy = folder.path().join("new/copy");
        for (blob, file) in self.entry.blobs.iter().zip(&self.files) {
            store.fetch_blob(blob, &copy).unwrap();
            assert!(fs::read(&copy).unwrap() == fs::read(file).unwrap());
        }
    }
}

/// Fetches over an old file, and expects a failure to leave that file and nothing else.
#[track_caller]
pub(crate) fn fetch_fails(store: &Store, blob: &Blob, fault: Fault, says: &[&str]) -> String {
    let folder = scratch();
    let destination = folder.path().join("engine");
    fs::write(&destination, "old").unwrap();
    let message = fails(store.fetch_blob(blob, &destination), fault, says);
    assert_eq!(fs::read_to_string(destination).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert!(fault == Fault::Interrupted || message.contains(&store.to_string()));
    message
}

pub(crate) fn flip_a_byte(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes[7] ^= 1;
    fs::write(path, bytes).unwrap();
}
