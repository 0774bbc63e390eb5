//! Sightglass's result files, read and written: a row for each count, as CSV or as a JSON array.

use std::borrow::Cow;
use std::path::Path;

use etalon_model::Phase;
use etalon_workspace::Result;
use etalon_workspace::run_file::Text;
use serde::{Deserialize, Serialize};

mod csv;
mod json;
mod numbers;
mod raw;
mod tables;

pub use raw::RawWriter;

/// No real row is a thousandth of this.
const LONGEST_ROW: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Csv,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Row<'a> {
    #[serde(borrow)]
    pub(crate) arch: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) engine: Cow<'a, str>,
    #[serde(borrow, default)]
    engine_flags: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub(crate) wasm: Cow<'a, str>,
    pub(crate) process: u32,
    pub(crate) iteration: u32,
    #[serde(with = "Capitalised")]
    pub(crate) phase: Phase,
    #[serde(borrow)]
    pub(crate) event: Cow<'a, str>,
    pub(crate) count: u64,
    /// Whether the file ends in it, with no line end to show that it is whole.
    #[serde(skip)]
    pub(crate) may_be_cut: bool,
    #[serde(skip)]
    pub(crate) line: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Phase")]
enum Capitalised {
    #[serde(alias = "compilation")]
    Compilation,
    #[serde(alias = "instantiation")]
    Instantiation,
    #[serde(alias = "execution")]
    Execution,
}

impl Row<'_> {
    pub(crate) fn flags(&self) -> &str {
        self.engine_flags.as_deref().unwrap_or_default()
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<()>;

/// Visits each whole row, and gives the line in which the file is cut, if it is.
pub(crate) fn read(path: &Path, format: Format, text: Text, visit: Visit) -> Result<Option<u64>> {
    match format {
        Format::Json => json::read(path, text, visit),
        Format::Csv => csv::read(path, text, visit),
    }
}

pub(crate) fn cut_message(path: &Path, line: u64) -> String {
    format!(
        "{}:{line}: the file is cut in this line, so its last row is left out; copy it again, or end the line",
        path.display()
    )
}
