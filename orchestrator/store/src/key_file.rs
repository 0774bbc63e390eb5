//! Minisign's key files: a comment, then a line of base64.
//!
//! <https://jedisct1.github.io/minisign/> gives the fields.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};

const COMMENT: &str = "untrusted comment:";
const LARGEST: u64 = 16 << 10;
const PUBLIC_BYTES: usize = 42;
const SECRET_BYTES: usize = 158;

pub(crate) enum KeyText {
    Public(Vec<u8>),
    Secret { bytes: Vec<u8>, encrypted: bool },
    Other,
}

impl KeyText {
    /// Takes a whole file, or its line of base64 alone.
    pub(crate) fn parse(text: &str) -> Self {
        let mut lines = text.lines().map(str::trim);
        let line = lines.find(|line| !line.is_empty() && !line.starts_with(COMMENT));
        let bytes = line.and_then(|line| BASE64_STANDARD.decode(line).ok());
        match bytes.filter(|bytes| bytes.starts_with(b"Ed")) {
            Some(bytes) if bytes.len() == PUBLIC_BYTES => Self::Public(bytes),
            Some(bytes) if bytes.len() == SECRET_BYTES => {
                let encrypted = bytes[2..4] != [0, 0];
                Self::Secret { bytes, encrypted }
            }
            _ => Self::Other,
        }
    }
}

pub(crate) fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether what was given for a path may be a secret key, even a cut or folded one.
pub(crate) fn may_be_secret(text: &str) -> bool {
    // Every key starts with these letters, and the base64 of a public one ends after 56.
    let long_key = |word: &str| word.starts_with("RW") && word.len() > 64;
    text.contains(COMMENT)
        || text.trim().contains('\n')
        || text.split([' ', '"', '\'', '=']).any(long_key)
}

/// A file's text, given its key.
pub(crate) fn text(key: &[u8]) -> String {
    format!("{COMMENT} \n{}\n", BASE64_STANDARD.encode(key))
}
