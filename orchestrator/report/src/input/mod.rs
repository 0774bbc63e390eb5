//! Opens a file of results, and tells its format from its first character.

use std::io::BufRead;
use std::path::Path;

use etalon_workspace::run_file::{Text, has_key, open_text};
use etalon_workspace::{Failure, IoContext, Result};

mod run;
mod sightglass;

pub(crate) use sightglass::Groups;

pub(crate) enum Input {
    Run(Text),
    Sightglass(crate::sightglass::Format, Text),
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::of(path, open_text(path)?)
    }

    pub(crate) fn of(path: &Path, mut text: Text) -> Result<Self> {
        use crate::sightglass::Format;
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
