//! A run file: JSON Lines, with a header, a line for each finished round, and a closing line.

use std::fs::File;
use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};

use etalon_model::{Record, RunHeader, SCHEMA};
use serde::Deserialize;

pub use crate::results::{Text, has_key, open_text};
use crate::{Failure, IoContext, Result, write_atomically};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Appends whole lines, each in one write, so that a killed run loses no finished round.
pub struct Writer {
    file: File,
    path: PathBuf,
}

impl Writer {
    pub fn create(path: &Path, header: &RunHeader) -> Result<Self> {
        Self::write(path, header, [])
    }

    /// Rewrites the file from what could be read of it, which drops a cut last line.
    pub fn resume(path: &Path, header: &RunHeader) -> Result<Self> {
        Self::write(path, header, Reader::open(path)?.1)
    }

    /// An existing file stays until the new one has all of these.
    pub fn write(
        path: &Path,
        header: &RunHeader,
        records: impl IntoIterator<Item = Result<Record>>,
    ) -> Result<Self> {
        let mut text = line(&Record::Header(Box::new(header.clone())))?;
        for record in records {
            text += &line(&record?)?;
        }
        write_atomically(path, text)?;
        Self::open(path)
    }

    fn open(path: &Path) -> Result<Self> {
        let file = File::options().append(true).open(path).writing(path)?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.file
            .write_all(line(record)?.as_bytes())
            .writing(&self.path)
    }
}

fn line(record: &Record) -> Result<String> {
    Ok(serde_json::to_string(record).map_err(Failure::input)? + "\n")
}

/// The records after the header, one at a time.
pub struct Reader {
    text: Text,
    path: PathBuf,
    line: Vec<u8>,
    number: usize,
    cut: bool,
    closed: bool,
}

#[derive(Deserialize)]
struct Versioned {
    schema: u32,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(RunHeader, Self)> {
        Self::new(path, open_text(path)?)
    }

    /// `path` is what to call it.
    pub fn new(path: &Path, text: Text) -> Result<(RunHeader, Self)> {
        let mut reader = Self {
            text,
            path: path.to_owned(),
            line: Vec::new(),
            number: 0,
            cut: false,
            closed: false,
        };
        const REMAKE: &str = "give a file that `etalon run` saved";
        if !reader.advance()? {
            return Err(Failure::input(format!(
                "{} is empty; {REMAKE}",
                path.display()
            )));
        }
        if let Ok(Versioned { schema }) = serde_json::from_slice(&reader.line)
            && schema > SCHEMA
        {
            return Err(reader.refuse(&format!(
                "schema {schema} is from a later release; upgrade Etalon"
            )));
        }
        match serde_json::from_slice(&reader.line) {
            Ok(Record::Header(header)) => Ok((*header, reader)),
            Ok(_) => Err(reader.refuse(&format!("the header is missing; {REMAKE}"))),
            Err(error) => Err(reader.refuse(&format!(
                "this is no run file's header ({}); {REMAKE}",
                json_cause(&error)
            ))),
        }
    }

    /// Once the records are read: why the run may have had more, if it may.
    pub fn shortfall(&self) -> Option<String> {
        let path = self.path.display();
        if self.cut {
            Some(format!(
                "{path}:{}: the file is cut in this line, which is left out",
                self.number
            ))
        } else {
            (!self.closed).then(|| {
                format!("{path}:{}: the file has no closing line, so the run was cut short or is still going", self.number)
            })
        }
    }

    /// An error at the line that was last read.
    pub fn refuse(&self, why: &str) -> Failure {
        Failure::input(format!("{}:{}: {why}", self.path.display(), self.number))
    }

    /// Reads the next line that is not blank, and says whether there was one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            let mut limited = self.text.by_ref().take(MAX_LINE_BYTES);
            let length = limited
                .read_until(b'\n', &mut self.line)
                .reading(&self.path)?;
            if length == 0 {
                return Ok(false);
            }
            self.number += 1;
            if length as u64 == MAX_LINE_BYTES {
                return Err(
                    self.refuse("the line is over the limit of 64 MiB, so this is no run file")
                );
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    fn read(&mut self) -> Result<Option<Record>> {
        if !self.advance()? {
            return Ok(None);
        }
        match serde_json::from_slice(&self.line) {
            Ok(Record::Header(_)) => {
                Err(self.refuse("a second run begins here; keep each run in its own file"))
            }
            Ok(Record::Profile(profile)) if !profile.is_sound() => {
                Err(self.refuse("this profile's parts do not fit; restore the line, or delete it"))
            }
            Ok(record) => {
                self.closed = matches!(record, Record::End { .. });
                Ok(Some(record))
            }
            Err(error) => {
                let damaged = self.refuse(&format!(
                    "{}; restore the line, or delete it",
                    json_cause(&error)
                ));
                // An editor may have put a line end after the cut.
                let is_unfinished =
                    error.is_eof() || !self.line.ends_with(b"\n") || is_cut_in_text(&self.line);
                self.cut = is_unfinished && !self.advance()?;
                if self.cut { Ok(None) } else { Err(damaged) }
            }
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

fn is_cut_in_text(line: &[u8]) -> bool {
    serde_json::from_slice::<Record>(line.trim_ascii_end()).is_err_and(|error| error.is_eof())
}

/// Without the position, since the parser is given a file in pieces.
pub fn json_cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text
        .rsplit_once(" at line ")
        .map_or(&*text, |(cause, _)| cause);
    cause
        .chars()
        .take(200)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
