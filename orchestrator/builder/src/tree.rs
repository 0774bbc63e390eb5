//! Writes tars whose bytes depend only on the names, contents and order of their files.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tar::{Builder, EntryType, EntryWriter, Header};

/// The time of every file, and `SOURCE_DATE_EPOCH`: the start of 2000.
pub(crate) const EPOCH: u64 = 946_684_800;

pub(crate) struct Tree<W: Write> {
    tar: Builder<W>,
    folders: HashSet<PathBuf>,
    links: HashMap<PathBuf, PathBuf>,
}

impl<W: Write> Tree<W> {
    pub(crate) fn new(writer: W) -> Self {
        Self {
            tar: Builder::new(writer),
            folders: HashSet::from([PathBuf::new()]),
            links: HashMap::new(),
        }
    }

    /// Adds a folder and those above it, unless they are there.
    pub(crate) fn folder(&mut self, path: &Path, mode: u32) -> io::Result<()> {
        if self.folders.contains(path) {
            return Ok(());
        }
        let mut header = self.header(EntryType::Directory, path, mode)?;
        self.folders.insert(path.to_owned());
        self.tar.append_data(&mut header, path, io::empty())
    }

    pub(crate) fn file(
        &mut self,
        path: &Path,
        executable: bool,
        size: u64,
        data: impl Read,
    ) -> io::Result<()> {
        let mode = if executable { 0o755 } else { 0o644 };
        let mut header = self.header(EntryType::Regular, path, mode)?;
        header.set_size(size);
        let mut data = data.take(size);
        self.tar.append_data(&mut header, path, &mut data)?;
        match data.limit() {
            0 => Ok(()),
            _ => Err(refusal(path, "is cut short")),
        }
    }

    pub(crate) fn text(&mut self, path: impl AsRef<Path>, text: &str) -> io::Result<()> {
        self.file(path.as_ref(), false, text.len() as u64, text.as_bytes())
    }

    pub(crate) fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        if self.folders.contains(path) {
            return Err(refusal(path, "is both a folder and a link"));
        }
        let mut header = self.header(EntryType::Symlink, path, 0o777)?;
        self.links.insert(path.to_owned(), target.to_owned());
        self.tar.append_link(&mut header, path, target)
    }

    pub(crate) fn hard_link(&mut self, path: &Path, original: &Path) -> io::Result<()> {
        if original
            .ancestors()
            .any(|part| self.links.contains_key(part))
        {
            return Err(refusal(path, "is a hard link to or through a link"));
        }
        let mut header = self.header(EntryType::Link, path, 0o755)?;
        self.tar.append_link(&mut header, path, original)
    }

    /// Where a link that was added earlier points.
    pub(crate) fn link_target(&self, path: &Path) -> Option<&Path> {
        self.links.get(path).map(PathBuf::as_path)
    }

    pub(crate) fn finish(self) -> io::Result<W> {
        let mut writer = self.tar.into_inner()?;
        writer.flush()?;
        Ok(writer)
    }

    fn header(&mut self, kind: EntryType, path: &Path, mode: u32) -> io::Result<Header> {
        if self.links.contains_key(path) {
            return Err(refusal(
                path,
                "is a link, and something would be written through it",
            ));
        }
        if let Some(parent) = path.parent() {
            self.folder(parent, 0o755)?;
        }
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(EPOCH);
        header.set_size(0);
        Ok(header)
    }
}

impl<W: Write + Seek> Tree<W> {
    /// Adds a file whose size is not known until it is written.
    pub(crate) fn open_file(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut EntryWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut header = self.header(EntryType::Regular, path, 0o644)?;
        let mut writer = self.tar.append_writer(&mut header, path)?;
        fill(&mut writer)?;
        writer.finish()
    }
}

/// An error in what was to be packed or unpacked, as opposed to one of the disk.
pub(crate) fn refusal(path: &Path, why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("{path:?} {why}"))
}
