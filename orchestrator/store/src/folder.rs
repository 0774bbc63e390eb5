//! A store in a folder, which a web server can serve as it is.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{AtomicFile, Attempt, Failure, Interrupt, IoContext, Result, retry};

use crate::backend::{Backend, Writer};
use crate::download::Download;
use crate::{Blob, Entry, Key, PushError, Pushed, document};

const LOCK: &str = "v1/lock";

pub(crate) struct Folder {
    root: PathBuf,
    interrupt: Interrupt,
}

impl Folder {
    pub(crate) fn new(root: PathBuf, interrupt: &Interrupt) -> Self {
        let interrupt = interrupt.clone();
        Self { root, interrupt }
    }

    fn read(&self, relative: String) -> Attempt<Option<Download<'_>>> {
        let path = self.root.join(relative);
        let name = path.clone();
        match Download::of_file(&path, &self.interrupt, move |e| unreadable(&name, e)) {
            Ok(download) => Ok(Some(download)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(&path, error).into()),
        }
    }

    /// The entry files, as `PLATFORM/KIND/NAME/ID`. They are the truth; the index is their copy.
    fn entry_names(&self) -> Result<Vec<String>> {
        let top = self.root.join(document::ENTRIES);
        let mut level = vec![top.clone()];
        for depth in 0..4 {
            let mut below = Vec::new();
            for folder in level.iter().filter(|path| depth == 0 || path.is_dir()) {
                self.interrupt.check()?;
                below.extend(children(folder).map_err(|error| unreadable(folder, error))?);
            }
            level = below;
        }
        let name = |path: &PathBuf| {
            let relative = path.strip_prefix(&top).ok()?.to_string_lossy();
            Some(relative.strip_suffix(".json")?.to_owned())
        };
        Ok(level.iter().filter_map(name).collect())
    }

    fn put_blob(&self, blob: &Blob, file: &Path) -> Attempt<()> {
        if let Some(stored) = self.blob(blob.sha256)?
            && stored.holds(blob)?
        {
            return Ok(());
        }
        let path = self.root.join(document::blob_path(blob.sha256));
        let mut draft = public_draft(&path)?;
        Download::of_input(file, &self.interrupt)?.copy(blob.into(), &mut draft, &path)?;
        Ok(publish(draft, &path)?)
    }

    fn put_document(&self, relative: &str, bytes: &[u8]) -> Result<()> {
        let path = self.root.join(relative);
        let mut draft = public_draft(&path)?;
        draft.write_all(bytes).writing(&path)?;
        publish(draft, &path)
    }

    fn put_index(&self) -> Result<()> {
        // A stray file must not stop every later push. `list` reports it.
        let names = self.entry_names()?;
        let mut keys: Vec<_> = names.iter().flat_map(|name| Key::listed(name)).collect();
        keys.sort();
        self.put_document(document::INDEX, &document::encode_index(&keys))
    }

    /// Held until the file is dropped, or the process dies.
    fn lock(&self) -> Result<File> {
        let path = self.root.join(LOCK);
        let file = open_lock(&path).writing(&path)?;
        self.interrupt
            .wait_for_lock(&file, &path, File::try_lock, &mut None::<fn()>)?;
        Ok(file)
    }
}

impl Backend for Folder {
    fn entry(&self, key: &Key) -> Attempt<Option<Entry>> {
        match self.read(document::entry_path(key))? {
            Some(download) => Ok(Some(document::decode_entry(&download.document()?)?)),
            None => Ok(None),
        }
    }

    fn blob(&self, sha256: Digest) -> Attempt<Option<Download<'_>>> {
        self.read(document::blob_path(sha256))
    }

    fn list(&self) -> Result<Vec<Key>> {
        let names = self.entry_names()?;
        names.iter().map(|name| Key::listed(name)).collect()
    }

    fn writer(&self) -> Result<&dyn Writer> {
        Ok(self)
    }
}

impl Writer for Folder {
    fn push(
        &self,
        key: &Key,
        entry: &Entry,
        files: &[PathBuf],
        replace: bool,
    ) -> Result<Pushed, PushError> {
        let merge = || entry.merge_into(retry(&self.interrupt, || self.entry(key)), replace);
        // A conflict is refused before any blob is copied, and looked for again under the lock.
        merge()?;
        for (blob, file) in entry.blobs.iter().zip(files) {
            retry(&self.interrupt, || self.put_blob(blob, file))?;
        }
        let _lock = self.lock()?;
        let merged = merge()?;
        if merged.changed {
            let bytes = document::encode_entry(&merged.entry)?;
            self.put_document(&document::entry_path(key), &bytes)?;
        }
        self.put_index()?;
        Ok(merged.pushed)
    }
}

fn unreadable(path: &Path, error: io::Error) -> Failure {
    Failure::environment(format!(
        "cannot read {}: {error}; check that the store is a folder that you may read",
        path.display()
    ))
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing?.map(|child| Ok(child?.path())).collect(),
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    make_parent(path)?;
    match File::create_new(path) {
        Ok(file) => grant(path, 0o044).map(|()| file),
        // Another user's lock file can be locked without the right to write it, except on NFS.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let writable = File::options().write(true).open(path);
            writable.or_else(|_| File::open(path))
        }
        Err(error) => Err(error),
    }
}

fn public_draft(path: &Path) -> Result<AtomicFile> {
    make_parent(path).writing(path)?;
    AtomicFile::create(path)
}

fn publish(file: AtomicFile, path: &Path) -> Result<()> {
    grant(file.draft().path(), 0o044).writing(path)?;
    // After a power cut, no entry may name a blob that never reached the disk.
    file.draft().as_file().sync_all().writing(path)?;
    file.commit()
}

/// Makes the missing folders above `path` so that anyone can enter them.
fn make_parent(path: &Path) -> io::Result<()> {
    let missing = |folder: &&Path| *folder != Path::new("") && !folder.is_dir();
    let Some(folder) = path.parent().filter(missing) else {
        return Ok(());
    };
    make_parent(folder)?;
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made.and_then(|()| grant(folder, 0o055)),
    }
}

/// Adds permissions that the umask took away, since a web server runs as another user.
fn grant(path: &Path, bits: u32) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    if mode & bits == bits {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | bits))
}
