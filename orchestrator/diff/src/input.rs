//! Reading a file and telling what it holds.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::Fault;

use crate::side::{Kind, Side};
use crate::{elf, printable, wasm};

/// Both files are held in memory, so each may have at most this many bytes.
const SIZE_LIMIT: u64 = 512 << 20;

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

pub(crate) struct Input<'a> {
    path: &'a Path,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) enum Parsed<'a> {
    Wasm(wasm::Binary<'a>),
    Elf(elf::Image<'a>),
    Plain,
}

impl<'a> Input<'a> {
    pub(crate) fn read(path: &'a Path) -> Result<Self, Error> {
        let unreadable = |cause| Error::Unreadable {
            path: path.into(),
            cause,
        };
        let within_limit = |size| match size {
            0..=SIZE_LIMIT => Ok(()),
            _ => Err(Error::TooLarge {
                path: path.into(),
                size,
            }),
        };
        // Asked before opening, because opening a named pipe waits for a writer.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::NotAFile { path: path.into() });
        }
        within_limit(metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)
            .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        within_limit(bytes.len() as u64)?;
        Ok(Self { path, bytes })
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.bytes.as_slice() {
            bytes if wasmparser::Parser::is_component(bytes) => Kind::WasmComponent,
            [0, b'a', b's', b'm', ..] => Kind::WasmModule,
            [0x7f, b'E', b'L', b'F', ..] => Kind::Elf,
            bytes if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() => Kind::Text,
            _ => Kind::Binary,
        }
    }

    pub(crate) fn parse(&self) -> Result<Parsed<'_>, Error> {
        let malformed = |format, cause| Error::Malformed {
            path: self.path.into(),
            format,
            cause,
        };
        match self.kind() {
            Kind::WasmModule | Kind::WasmComponent => wasm::Binary::parse(&self.bytes)
                .map(Parsed::Wasm)
                .map_err(|cause| malformed("Wasm", cause.to_string())),
            Kind::Elf => elf::Image::parse(&self.bytes)
                .map(Parsed::Elf)
                .map_err(|cause| malformed("ELF", cause.to_string())),
            Kind::Text | Kind::Binary => Ok(Parsed::Plain),
        }
    }

    pub(crate) fn side(&self) -> Side {
        Side {
            path: printable::path(self.path),
            kind: self.kind(),
            size: self.bytes.len(),
            sha256: Digest::of(&self.bytes),
        }
    }
}
