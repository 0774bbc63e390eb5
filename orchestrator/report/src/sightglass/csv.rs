//! Reads rows of CSV, however a spreadsheet saved them.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::path::Path;

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use etalon_support::{Failure, IoContext, Result, Text};

use super::numbers::{BadNumber, Numbers};
use super::row::{LONGEST_ROW, Row, Visit};
use crate::spreadsheet::escape_formula;

/// Older files lack the last column.
const COLUMNS: [&str; 9] = [
    "arch",
    "engine",
    "wasm",
    "process",
    "iteration",
    "phase",
    "event",
    "count",
    "engine_flags",
];
const COUNT: usize = 7;

type ColumnIndices = [Option<usize>; 9];

fn places<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> ColumnIndices {
    let plain = |cell| {
        text(cell)
            .trim_matches('"')
            .to_lowercase()
            .replace([' ', '-'], "_")
    };
    COLUMNS.map(|name| cells.clone().position(|cell| plain(cell) == name))
}

/// The delimiter that splits one of the first lines into the most column names.
fn delimiter(start: &str) -> u8 {
    let lines = start
        .split(['\r', '\n'])
        .filter(|line| !line.is_empty())
        .take(20);
    let score = |delimiter: &u8| {
        let names = |line: &str| {
            places(line.split(char::from(*delimiter)).take(100))
                .iter()
                .flatten()
                .count()
        };
        lines.clone().map(names).max()
    };
    b"|\t;,".iter().copied().max_by_key(score).unwrap_or(b',')
}

/// Ends a row that never would, and remembers how the file ended.
struct RowLimiter {
    text: Text,
    since_row: usize,
    last_byte: u8,
    is_over: bool,
}

impl Read for RowLimiter {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.since_row > LONGEST_ROW {
            return Err(io::Error::other(
                "the row is over the limit of 1 MiB; look for a quote that is not closed",
            ));
        }
        let count = self.text.read(buffer)?;
        self.since_row += count;
        self.is_over = count == 0;
        self.last_byte = buffer[..count].last().copied().unwrap_or(self.last_byte);
        Ok(count)
    }
}

pub(super) fn read(path: &Path, mut text: Text, visit: Visit) -> Result<Option<u64>> {
    let start = text.fill_buf().reading(path)?;
    let delimiter = delimiter(&String::from_utf8_lossy(start));
    let has_returns = start.contains(&b'\r');
    let limiter = RowLimiter {
        text,
        since_row: 0,
        last_byte: 0,
        is_over: false,
    };
    let mut builder = ReaderBuilder::new();
    let mut reader = builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(limiter);
    let mut record = StringRecord::new();
    let mut header = None::<(ColumnIndices, usize)>;
    let mut titles = 0;
    let refuse = |line: u64, why: &str| Failure::input(format!("{}:{line}: {why}", path.display()));
    let mut numbers = Numbers::between(delimiter);
    loop {
        let before = reader.position().line();
        let is_utf8 = match reader.read_record(&mut record) {
            Ok(true) => true,
            Ok(false) => break,
            Err(error) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => false,
            Err(error) => return Err(refuse(before, &error.to_string())),
        };
        reader.get_mut().since_row = 0;
        let RowLimiter {
            is_over, last_byte, ..
        } = *reader.get_ref();
        // A line feed has been counted by now, unless a carriage return ended the row before it.
        let line = reader.position().line() - u64::from(!is_over && !has_returns);
        let is_open = is_over && !b"\r\n".contains(&last_byte);
        if !is_utf8 {
            // A file may be cut in the middle of a character.
            if is_open && header.is_some() && !last_byte.is_ascii() {
                return Ok(Some(line));
            }
            return Err(refuse(line, "not UTF-8 text; save the file as UTF-8"));
        }
        if record.iter().all(|cell| cell.trim_ascii().is_empty()) {
            continue;
        }

        let parsed = header.map(|(places, width)| row(&record, places, width, &mut numbers));
        match parsed {
            Some(Ok(mut row)) => {
                // A cut name starts a new series, which is detected just as a cut count is.
                row.may_be_cut = is_open && last_byte != b'"';
                row.line = line;
                visit(&row)?;
            }
            parsed => {
                let found = places(record.iter());
                let mut required = COLUMNS.iter().zip(found).take(8);
                match (required.find(|(_, place)| place.is_none()), parsed) {
                    (None, _) => header = Some((found, record.len())),
                    (_, Some(_)) if is_open => return Ok(Some(line)),
                    (_, Some(Err(why))) => return Err(refuse(line, &why)),
                    (Some((name, _)), _) if found.iter().flatten().count() >= 4 => {
                        let why = format!("the header has no column `{name}`; restore it");
                        return Err(refuse(line, &why));
                    }
                    _ if titles < 20 => titles += 1,
                    _ => break,
                }
            }
        }
    }
    let wanted = COLUMNS[..8].join(", ");
    let why =
        format!("this is neither a run file nor Sightglass's results, whose header names {wanted}");
    header.map(|_| None).ok_or_else(|| refuse(1, &why))
}

fn row<'a>(
    record: &'a StringRecord,
    places: ColumnIndices,
    width: usize,
    numbers: &mut Numbers,
) -> Result<Row<'a>, String> {
    // A spreadsheet may leave off empty cells at the end, or add some.
    let is_short = places[..8]
        .iter()
        .flatten()
        .any(|&place| place >= record.len());
    if is_short
        || record
            .iter()
            .skip(width)
            .any(|cell| !cell.trim_ascii().is_empty())
    {
        return Err(format!(
            "the row has {} cells, and the header {width}; mend it, or remove it",
            record.len()
        ));
    }
    let cell = |column: usize| {
        places[column]
            .and_then(|at| record.get(at))
            .map_or("", text)
    };
    let bad = |column: usize| {
        let shown: String = cell(column).chars().take(40).collect();
        let name = COLUMNS[column];
        let wanted = if column == 5 {
            "Compilation, Instantiation or Execution"
        } else {
            "a whole number, written out in full"
        };
        format!("{shown:?} is no `{name}`; it must be {wanted}")
    };
    let mut number = |column: usize| {
        numbers.read(cell(column)).map_err(|fault| match fault {
            BadNumber::NotWhole => bad(column),
            BadNumber::Ambiguous => format!(
                "its `{}`, {}, may have decimals or a thousands separator; save the column with neither",
                COLUMNS[column],
                cell(column)
            ),
        })
    };
    let name = |column: usize| {
        Some(Cow::from(cell(column)))
            .filter(|name| !name.is_empty())
            .ok_or_else(|| format!("its `{}` is empty; fill it in", COLUMNS[column]))
    };
    Ok(Row {
        arch: name(0)?,
        engine: name(1)?,
        wasm: name(2)?,
        process: number(3)?.try_into().map_err(|_| bad(3))?,
        iteration: number(4)?.try_into().map_err(|_| bad(4))?,
        phase: cell(5).parse().map_err(|_| bad(5))?,
        event: name(6)?,
        count: number(COUNT)?,
        engine_flags: Some(Cow::from(cell(8))).filter(|flags| !flags.is_empty()),
        may_be_cut: false,
        line: 0,
    })
}

/// Trims a cell, and takes off the mark that kept it from being run as a formula.
fn text(cell: &str) -> &str {
    let text = cell.trim_ascii();
    text.strip_prefix('\'')
        .filter(|rest| rest.starts_with('-') || escape_formula(rest) == text)
        .unwrap_or(text)
        .trim_start_matches('\u{feff}')
}
