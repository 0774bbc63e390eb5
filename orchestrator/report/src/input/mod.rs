//! Opens a file of results, and tells its format from its first character.

use std::io::BufRead;
use std::path::Path;

use etalon_workspace::run_file::{Text, open_text};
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
        let holds = |key: &[u8]| start.windows(key.len()).any(|window| window == key);
        Ok(match start.first() {
            Some(b'[') => Self::Sightglass(Format::Json, text),
            Some(b'{') if holds(b"\"summaries\"") && !holds(b"\"header\"") => {
                return Err(Failure::input(
                    "it is a report, which holds no samples; give the run file",
                )
                .about(path.display()));
            }
            Some(b'{') if holds(b"\"wasm\"") && !holds(b"\"type\"") => {
                Self::Sightglass(Format::Json, text)
            }
            Some(b'{') | None => Self::Run(text),
            Some(_) => Self::Sightglass(Format::Csv, text),
        })
    }
}
