use std::io;
use std::path::PathBuf;

use etalon_model::Fault;

use crate::input::SIZE_LIMIT;
use crate::printable;

/// Why two files could not be compared.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}; check the path and its permissions", printable::path(.path))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not a regular file; name two files to compare", printable::path(.path))]
    NotAFile { path: PathBuf },
    #[error(
        "{} has {size} bytes, over the limit of {} MiB; compare it with `cmp`",
        printable::path(.path),
        SIZE_LIMIT >> 20
    )]
    TooLarge { path: PathBuf, size: u64 },
    #[error(
        "{} is cut short or malformed {format}: {}; build or fetch it again",
        printable::path(.path),
        printable::text(.cause)
    )]
    Malformed {
        path: PathBuf,
        format: &'static str,
        cause: String,
    },
}

impl Error {
    pub fn fault(&self) -> Fault {
        Fault::Input
    }
}
