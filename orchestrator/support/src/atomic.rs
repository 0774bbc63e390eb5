//! Replaces files so that a reader sees the old bytes or the new, and never a part.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use tempfile::NamedTempFile;

use crate::{Failure, IoContext, Result};

/// A file that appears at its path only when it is committed. Dropping it leaves nothing behind.
pub struct AtomicFile {
    draft: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Makes the file's folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        fs::create_dir_all(folder).writing(path)?;
        let draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)
            .writing(path)?;
        let path = path.to_owned();
        Ok(Self { draft, path })
    }

    /// Has `fill` write a file that only its owner may read, and puts it durably on the disk. It
    /// fails if the path is taken, or if its folder is missing.
    pub fn write_new<E: From<Failure>>(
        path: &Path,
        fill: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let path = &std::path::absolute(path).writing(path)?;
        let folder = path.parent().unwrap_or(path);
        let draft = NamedTempFile::new_in(folder).writing(path)?;
        fill(draft.path())?;
        draft.as_file().sync_all().writing(path)?;
        let kept = draft.persist_noclobber(path).map_err(io::Error::from);
        let synced = kept.and_then(|_| fs::File::open(folder)?.sync_all());
        Ok(synced.writing(path)?)
    }

    /// The temporary file that is being written.
    pub fn draft(&self) -> &NamedTempFile {
        &self.draft
    }

    pub fn commit(self) -> Result<()> {
        let renamed = self.draft.persist(&self.path);
        renamed
            .map(drop)
            .map_err(io::Error::from)
            .writing(&self.path)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.as_file().flush()
    }
}

pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes.as_ref()).writing(path)?;
    file.commit()
}

/// Refuses a path that cannot be written, before any work is done for it.
pub fn check_writable(file: &Path) -> Result<()> {
    let folder = file.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    // A link or a device, such as /dev/stdout, is not replaced in its folder.
    let is_special = file.symlink_metadata().is_ok_and(|found| !found.is_file());
    let fault = if file.is_dir() {
        "it is a folder; name a file"
    } else if !folder.is_dir() {
        "its folder does not exist; create it first"
    } else if !is_special && access(folder, Access::WRITE_OK).is_err() {
        "its folder is read-only; name another"
    } else {
        return Ok(());
    };
    Err(Failure::input(format!(
        "cannot write {}: {fault}",
        file.display()
    )))
}
