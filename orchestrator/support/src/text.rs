use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::{Failure, IoContext, Result};

pub const MAX_BYTES: u64 = 4 << 20;

/// Reads a small text file, the same whatever byte-order mark and line ends an editor gave it.
pub fn read(path: &Path) -> Result<String> {
    let refuse = |why: &str| Err(Failure::input(format!("{}{why}", path.display())));
    // Opening a named pipe would wait for ever.
    if !fs::metadata(path).reading(path)?.is_file() {
        return refuse(" is not a regular file");
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .reading(path)?;
    if bytes.len() as u64 > MAX_BYTES {
        return refuse(
            " is over 4 MiB, the limit for settings, or a recipe, suite, lock or checksum file",
        );
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_bad = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    match text.lines().position(|line| line.contains(is_bad)) {
        Some(index) => refuse(&format!(
            ":{}: not UTF-8 text; save the file as UTF-8",
            index + 1
        )),
        None => Ok(text),
    }
}

/// The trimmed lines that are neither blank nor `#` comments, with their numbers.
pub fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes(bytes: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        read(file.path())
    }

    #[test]
    fn marks_and_line_ends_make_no_difference() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in ["\u{feff}é\r\nb\r\n".as_bytes(), "é\rb\r".as_bytes(), &utf16] {
            assert_eq!(read_bytes(bytes).unwrap(), "é\nb\n");
        }
    }

    #[test]
    fn other_encodings_and_huge_files_are_refused() {
        assert!(
            read_bytes(b"a\ncaf\xe9\n")
                .unwrap_err()
                .message
                .contains(":2: not UTF-8")
        );
        assert!(
            read_bytes(&vec![b'a'; 5 << 20])
                .unwrap_err()
                .message
                .contains("4 MiB")
        );
    }
}
