//! Where `--raw` streams to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use etalon_report::sightglass::{Format, RawWriter};
use etalon_support::{IoContext, Result};

use crate::output::IgnoreBrokenPipe;

pub(crate) struct RawStream {
    pub(crate) rows: RawWriter<BufWriter<Box<dyn Write>>>,
    /// A file that exists, which keeps its contents until the stream is whole.
    replaced: Option<PathBuf>,
}

/// Where the stream that is to replace a file goes. A run that dies leaves its samples there.
fn partial(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

impl RawStream {
    pub(super) fn open(path: Option<&Path>, format: Format) -> Result<Self> {
        let is_file = |path: &&Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        let replaced = path.filter(is_file).map(Path::to_owned);
        let partial = replaced.as_deref().map(partial);
        let out: Box<dyn Write> = match partial.as_deref().or(path) {
            Some(path) => Box::new(File::create(path).writing(path)?),
            None => Box::new(IgnoreBrokenPipe(io::stdout())),
        };
        let name = path.unwrap_or(Path::new("standard output"));
        let rows = RawWriter::new(BufWriter::new(out), name, format)?;
        Ok(Self { rows, replaced })
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.rows.finish()?;
        match &self.replaced {
            Some(path) => fs::rename(partial(path), path).writing(path),
            None => Ok(()),
        }
    }
}
