//! Holds a guest's output against what it should be.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use etalon_model::{Digest, Workload};
use etalon_support::one_line;

/// Lines are compared in pieces of this size, so that a huge one needs no more memory.
const PIECE: u64 = 1 << 16;
const SHOWN: usize = 100;

/// Where a benchmark's expected output is, for either workload. By default it has none.
#[derive(Clone, Default)]
pub struct ExpectedOutput {
    /// Where to look for files, in order.
    pub folders: Vec<PathBuf>,
    /// The stem of the module's name.
    pub stem: OsString,
    pub stdout_sha256: Option<Digest>,
    pub small_stdout_sha256: Option<Digest>,
}

pub(crate) struct Expected {
    stdout: Option<PathBuf>,
    stderr: Option<PathBuf>,
    stdout_sha256: Option<Digest>,
}

impl ExpectedOutput {
    pub fn is_known(&self, workload: Workload) -> bool {
        Expected::find(self, workload).is_known()
    }
}

impl Expected {
    /// `STEM.STREAM.expected`, else `default.STREAM.expected`; with `.small` after the stem for
    /// the small workload, which never borrows the other's files.
    pub(crate) fn find(output: &ExpectedOutput, workload: Workload) -> Self {
        let (size, stdout_sha256) = match workload {
            Workload::Default => ("", output.stdout_sha256),
            Workload::Small => (".small", output.small_stdout_sha256),
        };
        let file = |stream: &str| {
            let names = [&*output.stem, "default".as_ref()].map(|stem| {
                let mut name = stem.to_owned();
                name.push(format!("{size}.{stream}.expected"));
                name
            });
            let folders = &output.folders;
            let mut paths = names
                .iter()
                .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
            paths.find(|path| path.is_file())
        };
        Self {
            stdout: file("stdout"),
            stderr: file("stderr"),
            stdout_sha256,
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        self.stdout.is_some() || self.stderr.is_some() || self.stdout_sha256.is_some()
    }

    /// The error says how the output differs.
    pub(crate) fn check(&self, stdout: &Path, stderr: &Path) -> Result<(), String> {
        let unreadable = |error| format!("its output cannot be compared: {error}");
        if let Some(expected) = self.stdout_sha256 {
            let found = Digest::of_file(stdout).map_err(unreadable)?;
            if found != expected {
                let first = Pieces::open(stdout)
                    .and_then(|mut pieces| pieces.next())
                    .map_err(unreadable)?;
                return Err(format!(
                    "its standard output has SHA-256 {found}, not the recipe's {expected}; it begins\n    + {}",
                    excerpt(first.as_ref(), 0)
                ));
            }
        }
        for (name, expected, found) in [
            ("output", &self.stdout, stdout),
            ("error", &self.stderr, stderr),
        ] {
            let Some(expected) = expected else { continue };
            if let Some(difference) = first_difference(expected, found).map_err(unreadable)? {
                return Err(format!(
                    "its standard {name} differs from {} {difference}",
                    expected.display()
                ));
            }
        }
        Ok(())
    }
}

/// A line without its end, or part of a long line.
#[derive(PartialEq)]
struct Piece {
    bytes: Vec<u8>,
    ends_line: bool,
}

struct Pieces(BufReader<File>);

impl Pieces {
    fn open(path: &Path) -> io::Result<Self> {
        let mut reader = BufReader::new(File::open(path)?);
        let mark = "\u{feff}".as_bytes();
        if reader.fill_buf()?.starts_with(mark) {
            reader.consume(mark.len());
        }
        Ok(Self(reader))
    }

    fn next(&mut self) -> io::Result<Option<Piece>> {
        let mut bytes = Vec::new();
        if self.0.by_ref().take(PIECE).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        // A line end stays with the piece before it, wherever the limit falls.
        for end in [b'\r', b'\n'] {
            if !bytes.ends_with(b"\n") && self.0.fill_buf()?.first() == Some(&end) {
                self.0.consume(1);
                bytes.push(end);
            }
        }
        let ends_line =
            bytes.pop_if(|last| *last == b'\n').is_some() || self.0.fill_buf()?.is_empty();
        bytes.pop_if(|last| ends_line && *last == b'\r');
        Ok(Some(Piece { bytes, ends_line }))
    }
}

pub(crate) fn first_difference(expected: &Path, found: &Path) -> io::Result<Option<String>> {
    let mut expected = Pieces::open(expected)?;
    let mut found = Pieces::open(found)?;
    let mut line = 1;
    loop {
        match (expected.next()?, found.next()?) {
            (None, None) => return Ok(None),
            (Some(a), Some(b)) if a == b => line += usize::from(a.ends_line),
            (a, b) => {
                let pairs = a
                    .iter()
                    .zip(&b)
                    .flat_map(|(a, b)| a.bytes.iter().zip(&b.bytes));
                let from = pairs
                    .take_while(|(a, b)| a == b)
                    .count()
                    .saturating_sub(SHOWN * 3 / 4);
                let [a, b] = [a, b].map(|piece| excerpt(piece.as_ref(), from));
                return Ok(Some(format!("at line {line}\n    - {a}\n    + {b}")));
            }
        }
    }
}

fn excerpt(piece: Option<&Piece>, from: usize) -> String {
    let Some(Piece { bytes, .. }) = piece else {
        return "(no more lines)".into();
    };
    let to = bytes.len().min(from + SHOWN);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let text = one_line(&String::from_utf8_lossy(&bytes[from..to]));
    format!("{}{text}{}", dots(from > 0), dots(to < bytes.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(expected: &str, found: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let [expected, found] = [("a", expected), ("b", found)].map(|(name, text)| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        });
        first_difference(&expected, &found).unwrap()
    }

    #[test]
    fn line_ends_and_a_byte_order_mark_do_not_matter() {
        assert_eq!(difference("\u{feff}a\r\nb", "a\nb\n"), None);
        for length in PIECE - 2..PIECE + 2 {
            let long = "x".repeat(length as usize);
            assert_eq!(
                difference(&format!("{long}\r\n{long}"), &format!("{long}\n{long}\n")),
                None
            );
        }
    }

    #[test]
    fn the_first_differing_line_is_shown_briefly() {
        assert_eq!(
            difference("a\nb\n", "a\nc\n").unwrap(),
            "at line 2\n    - b\n    + c"
        );
        assert!(
            difference("a\n", "a\n\n")
                .unwrap()
                .contains("- (no more lines)")
        );
        let long = "x".repeat(200_000);
        let shown = difference(&format!("{long}1"), &format!("{long}2")).unwrap();
        assert!(shown.starts_with("at line 1") && shown.ends_with("x2") && shown.len() < 300);
    }
}
