//! A run file: JSON Lines, with a header, a line for each finished round, and a closing line.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use etalon_support::json_lines::{LineReader, json_cause, to_line};
use etalon_support::{Failure, IoContext, Result, Text, open_text, write_atomically};
use serde::Deserialize;

use crate::header::RUN_SCHEMA;
use crate::{Record, RunHeader};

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
        let mut text = to_line(&Record::Header(Box::new(header.clone())))?;
        for record in records {
            text += &to_line(&record?)?;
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
            .write_all(to_line(record)?.as_bytes())
            .writing(&self.path)
    }
}

/// The records after the header, one at a time.
pub struct Reader {
    lines: LineReader,
    is_closed: bool,
}

#[derive(Deserialize)]
struct Versioned {
    schema: u32,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(RunHeader, Self)> {
        Self::new(path, open_text(path)?)
    }

    /// `path` is what errors call the text.
    pub fn new(path: &Path, text: Text) -> Result<(RunHeader, Self)> {
        const REMAKE: &str = "give a file that `etalon run` saved";
        let mut lines = LineReader::new(path, text);
        let Some(line) = lines.next_line()? else {
            return Err(Failure::input(format!(
                "{} is empty; {REMAKE}",
                path.display()
            )));
        };
        let why = match (serde_json::from_slice(line), serde_json::from_slice(line)) {
            (Ok(Versioned { schema }), _) if schema > RUN_SCHEMA => {
                format!("schema {schema} is from a later release; upgrade Etalon")
            }
            (_, Ok(Record::Header(header))) => {
                let is_closed = false;
                return Ok((*header, Self { lines, is_closed }));
            }
            (_, Ok(_)) => format!("the header is missing; {REMAKE}"),
            (_, Err(error)) => format!(
                "this is no run file's header ({}); {REMAKE}",
                json_cause(&error)
            ),
        };
        Err(lines.refuse(&why))
    }

    /// Once the records are read: why the run may have had more, if it may.
    pub fn shortfall(&self) -> Option<String> {
        let why = if self.lines.is_cut() {
            "the file is cut in this line, which is left out"
        } else if !self.is_closed {
            "the file has no closing line, so the run was cut short or is still going"
        } else {
            return None;
        };
        Some(self.refuse(why).message)
    }

    /// An error at the line that was last read.
    pub fn refuse(&self, why: &str) -> Failure {
        self.lines.refuse(why)
    }
}

impl Iterator for Reader {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        const RESTORE: &str = "restore the line, or delete it";
        Some(match self.lines.next_value(RESTORE).transpose()? {
            Ok(Record::Header(_)) => {
                Err(self.refuse("a second run begins here; keep each run in its own file"))
            }
            Ok(Record::Profile(profile)) if !profile.is_sound() => {
                Err(self.refuse(&format!("this profile's parts do not fit; {RESTORE}")))
            }
            read => read.inspect(|record| self.is_closed = matches!(record, Record::End { .. })),
        })
    }
}
