//! Tells a full disk from the failures that it causes in other programs.

use std::io::Write;
use std::path::Path;

use crate::{IoContext, Result, is_disk_full};

/// A file system may refuse a large write and still have a few blocks left.
const PROBE_BYTES: usize = 64 << 10;

/// The C library's words for the two errors, and git's own.
const WORDS: [&str; 3] = [
    "No space left on device",
    "Disk quota exceeded",
    "Out of diskspace",
];

/// Whether a program that printed this ran out of space.
pub fn is_reported_full(printed: &str) -> bool {
    WORDS.iter().any(|words| printed.contains(words))
}

/// Fails if the disk that holds `folder` is full. It writes a nameless file to find out, since the
/// free space that a file system reports takes no account of quotas.
pub fn check_room(folder: &Path) -> Result<()> {
    let probe =
        tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&vec![1; PROBE_BYTES]));
    match probe {
        Err(error) if is_disk_full(&error) => Err(error).writing(folder),
        _ => Ok(()),
    }
}
