//! JSON Lines files that are appended to, and so may end in a line that a kill cut short.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Failure, IoContext, Result, Text, one_line};

const MAX_LINE_BYTES: u64 = 64 << 20;

pub struct LineReader {
    text: Text,
    path: PathBuf,
    line: Vec<u8>,
    number: usize,
    is_cut: bool,
}

impl LineReader {
    /// `path` is what errors call the text.
    pub fn new(path: &Path, text: Text) -> Self {
        Self {
            text,
            path: path.to_owned(),
            line: Vec::new(),
            number: 0,
            is_cut: false,
        }
    }

    /// The next line that is not blank.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        loop {
            self.line.clear();
            let mut limited = self.text.by_ref().take(MAX_LINE_BYTES);
            let length = limited
                .read_until(b'\n', &mut self.line)
                .reading(&self.path)?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            if length as u64 == MAX_LINE_BYTES {
                return Err(self.refuse(
                    "the line is over the limit of 64 MiB; give a file that Etalon wrote",
                ));
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(&self.line));
            }
        }
    }

    /// The next line's value. A last line that was cut short is left out, and any other damage is
    /// an error that ends with `advice`.
    pub fn next_value<T: DeserializeOwned>(&mut self, advice: &str) -> Result<Option<T>> {
        let Some(line) = self.next_line()? else {
            return Ok(None);
        };
        let error = match serde_json::from_slice(line) {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        // An editor may have put a line end after the cut.
        let is_unfinished = !line.ends_with(b"\n")
            || serde_json::from_slice::<IgnoredAny>(line.trim_ascii_end())
                .is_err_and(|error| error.is_eof());
        let damaged = self.refuse(&format!("{}; {advice}", json_cause(&error)));
        self.is_cut = is_unfinished && self.next_line()?.is_none();
        if self.is_cut { Ok(None) } else { Err(damaged) }
    }

    /// Whether the file ended in a line that was cut short.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// An error at the line that was last read.
    pub fn refuse(&self, why: &str) -> Failure {
        Failure::input(format!("{}:{}: {why}", self.path.display(), self.number))
    }
}

/// A value as one line, with its line end.
pub fn to_line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(Failure::input)? + "\n")
}

/// The cause of an error, without its position, since the parser is given a file in pieces.
pub fn json_cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text
        .rsplit_once(" at line ")
        .map_or(&*text, |(cause, _)| cause);
    one_line(&format!("{cause:.200}"))
}
