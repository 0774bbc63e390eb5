//! Telling whether a file has been touched, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stamp {
    device: u64,
    inode: u64,
    bytes: u64,
    modified: Option<SystemTime>,
    /// The time of the last change of any kind, which only the kernel can set.
    pub(crate) changed: Duration,
}

impl Stamp {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            bytes: file.len(),
            modified: file.modified().ok(),
            changed: Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32),
        }
    }
}
