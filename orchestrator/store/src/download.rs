//! Reads a stream of bytes to its end, checking its size and digest on the way.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use etalon_model::{Digest, HashingWriter};
use etalon_support::{AtomicFile, Attempt, AttemptError, Failure, Interrupt, IoContext, Result};

use crate::{Blob, document};

const CHUNK: u64 = 256 << 10;
/// Stops an endless answer from filling the disk when no entry gives the size.
const LARGEST_UNSIZED: u64 = 16 << 30;
const MEND: &str = "push a good copy to mend the store";

pub(crate) struct Download<'a> {
    /// The length that the source announced.
    pub(crate) length: Option<u64>,
    pub(crate) chunks: Box<dyn Iterator<Item = Attempt<Bytes>> + 'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Expected {
    pub(crate) sha256: Digest,
    pub(crate) bytes: Option<u64>,
}

impl From<&Blob> for Expected {
    fn from(blob: &Blob) -> Self {
        let sha256 = blob.sha256;
        let bytes = Some(blob.bytes);
        Self { sha256, bytes }
    }
}

impl<'a> Download<'a> {
    /// `unreadable` says whose fault a failed read is.
    pub(crate) fn of_file(
        path: &Path,
        interrupt: &'a Interrupt,
        unreadable: impl Fn(io::Error) -> Failure + 'a,
    ) -> io::Result<Self> {
        // Opening a named pipe would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let file = File::open(path)?;
        let length = Some(file.metadata()?.len());
        let chunks = Box::new(file_chunks(file).map(move |chunk| {
            interrupt.check()?;
            Ok(chunk.map_err(&unreadable)?)
        }));
        Ok(Self { length, chunks })
    }

    /// A file that a caller asked us to push.
    pub(crate) fn of_input(path: &'a Path, interrupt: &'a Interrupt) -> Result<Self> {
        let unreadable = |error| Err::<(), _>(error).reading(path).unwrap_err();
        Self::of_file(path, interrupt, unreadable).reading(path)
    }

    /// Reads a document whose digest is not known.
    pub(crate) fn document(self) -> Attempt<Vec<u8>> {
        let mut bytes = Vec::new();
        for chunk in self.chunks {
            bytes.extend_from_slice(&chunk?);
            check_document_size(bytes.len() as u64)?;
        }
        Ok(bytes)
    }

    /// Copies to `out`, which is called `name`, and stops at the first byte too many.
    pub(crate) fn copy(self, expected: Expected, out: impl Write, name: &Path) -> Attempt<()> {
        if let (Some(found), Some(wanted)) = (self.length, expected.bytes)
            && found != wanted
        {
            return Err(damaged(format!("its size is {found} bytes, not {wanted}")));
        }
        let most = expected.bytes.unwrap_or(LARGEST_UNSIZED);
        let mut out = HashingWriter::new(out);
        let mut count = 0;
        for chunk in self.chunks {
            let chunk = chunk?;
            count += chunk.len() as u64;
            if count > most {
                return Err(damaged(format!("its size is more than {most} bytes")));
            }
            out.write_all(&chunk).writing(name)?;
        }
        if let Some(wanted) = expected.bytes.filter(|&wanted| count < wanted) {
            return Err(AttemptError::Transient {
                cause: format!("the download was cut after {count} of {wanted} bytes"),
                next: "check the network and try again".into(),
            });
        }
        match out.finish().0 {
            found if found == expected.sha256 => Ok(()),
            found => Err(damaged(format!(
                "its SHA-256 is {found}, not {}",
                expected.sha256
            ))),
        }
    }

    /// Whether these are the blob's bytes.
    pub(crate) fn holds(self, blob: &Blob) -> Attempt<bool> {
        match self.copy(blob.into(), io::sink(), Path::new("")) {
            Err(AttemptError::Fatal(failure)) if failure.fault == etalon_support::Fault::Check => {
                Ok(false)
            }
            other => other.map(|()| true),
        }
    }

    /// Gives `destination` the expected bytes, or leaves it alone.
    pub(crate) fn save(self, expected: Expected, destination: &Path) -> Attempt<()> {
        let mut file = AtomicFile::create(destination)?;
        self.copy(expected, &mut file, destination)?;
        Ok(file.commit()?)
    }
}

pub(crate) fn check_document_size(bytes: u64) -> Result<()> {
    if bytes <= document::LARGEST {
        return Ok(());
    }
    Err(Failure::check(format!(
        "the document is larger than {} MiB; check the store's address",
        document::LARGEST >> 20
    )))
}

pub(crate) fn file_chunks(file: File) -> impl Iterator<Item = io::Result<Bytes>> + Send {
    std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        match (&file).take(CHUNK).read_to_end(&mut chunk) {
            Ok(0) => None,
            read => Some(read.map(|_| chunk.into())),
        }
    })
}

fn damaged(cause: String) -> AttemptError {
    Failure::check(format!("{cause}; {MEND}")).into()
}
