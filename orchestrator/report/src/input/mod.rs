//! Opens a file of results, and tells its format from its first character.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, IoContext, Result, Text, has_key, open_text};

use crate::observations::Observations;
use crate::sightglass::Format;

mod run;
mod sightglass;

pub(crate) enum Input {
    Run(Text),
    Sightglass(Format, Text),
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::of(path, open_text(path)?)
    }

    pub(crate) fn of(path: &Path, mut text: Text) -> Result<Self> {
        let start = text.fill_buf().reading(path)?.trim_ascii_start();
        let holds = |key| has_key(start, key);
        Ok(match start.first() {
            Some(b'[') => Self::Sightglass(Format::Json, text),
            Some(b'{') if holds("summaries") => {
                return Err(Failure::input(
                    "it is a report, which holds no samples; give the run file",
                )
                .about(path.display()));
            }
            Some(b'{') if holds("wasm") && !holds("type") => Self::Sightglass(Format::Json, text),
            Some(b'{') | None => Self::Run(text),
            Some(_) => Self::Sightglass(Format::Csv, text),
        })
    }
}

impl Observations {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            all.add(path, Input::open(path)?)?;
        }
        Ok(all)
    }

    pub(crate) fn add(&mut self, path: &Path, input: Input) -> Result<()> {
        match input {
            Input::Run(text) => self.add_run(path, text),
            Input::Sightglass(format, text) => self.add_sightglass(path, format, text),
        }
    }
}
