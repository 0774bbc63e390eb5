//! Sets a program's progress bars apart from the lines that stay.

use std::mem;

/// How a program clears its progress bar.
const ERASE_LINE: &[u8] = b"\x1b[K";
/// Output with no line end is passed on in pieces of this size.
const LONGEST_LINE: usize = 1 << 16;

/// A progress bar ends in a lone carriage return, and the next text is written over it.
#[derive(Default)]
pub struct Transcript {
    line: Vec<u8>,
}

impl Transcript {
    /// Gives the lines that these bytes complete, and hands the last line or bar to `on_line`.
    pub fn push(&mut self, bytes: &[u8], on_line: &dyn Fn(&str)) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut latest = Vec::new();
        for &byte in bytes {
            if (self.line.ends_with(b"\r") && !b"\r\n".contains(&byte)) || self.line == ERASE_LINE {
                self.line.clear();
            }
            self.line.push(byte);
            if b"\r\n".contains(&byte) && !self.line.trim_ascii().is_empty() {
                latest.clone_from(&self.line);
            }
            if byte == b'\n' || self.line.len() >= LONGEST_LINE {
                lines.append(&mut self.line);
            }
        }
        if !latest.is_empty() {
            on_line(String::from_utf8_lossy(&latest).trim());
        }
        lines
    }

    /// Gives a last line that has no end.
    pub fn finish(&mut self) -> Vec<u8> {
        let line = mem::take(&mut self.line);
        let is_bar = line.ends_with(b"\r") || line == ERASE_LINE;
        if is_bar { Vec::new() } else { line }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_dropped_and_lines_kept_however_the_output_is_cut() {
        let output = b"one\r\n  Building 1/2\r\x1b[Ktwo\n\n  Building 2/2\rthree";
        for size in 1..=output.len() {
            let mut transcript = Transcript::default();
            let on_line = |line: &str| {
                assert!(
                    ["one", "Building 1/2", "two", "Building 2/2"].contains(&line),
                    "{line}"
                );
            };
            let pieces = output
                .chunks(size)
                .map(|piece| transcript.push(piece, &on_line));
            let mut kept: Vec<_> = pieces.flatten().collect();
            kept.extend(transcript.finish());
            assert_eq!(kept, b"one\r\ntwo\n\nthree");
        }
    }
}
