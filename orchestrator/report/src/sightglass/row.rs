//! One count in a Sightglass file.

use std::borrow::Cow;

use etalon_model::Phase;
use etalon_support::Result;
use serde::{Deserialize, Serialize};

/// No real row is a thousandth of this.
pub(super) const LONGEST_ROW: usize = 1 << 20;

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
    pub(super) engine_flags: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub(crate) wasm: Cow<'a, str>,
    pub(crate) process: u32,
    pub(crate) iteration: u32,
    #[serde(with = "Capitalised")]
    pub(crate) phase: Phase,
    #[serde(borrow)]
    pub(crate) event: Cow<'a, str>,
    pub(crate) count: u64,
    /// Whether the file ends in this row, with no line end to show that it is whole.
    #[serde(skip)]
    pub(crate) may_be_cut: bool,
    #[serde(skip)]
    pub(crate) line: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Phase")]
pub(super) enum Capitalised {
    #[serde(alias = "compilation")]
    Compilation,
    #[serde(alias = "instantiation")]
    Instantiation,
    #[serde(alias = "execution")]
    Execution,
    Process,
}

impl Row<'_> {
    pub(crate) fn flags(&self) -> &str {
        self.engine_flags.as_deref().unwrap_or_default()
    }
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<()>;
