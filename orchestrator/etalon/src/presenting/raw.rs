//! Where `--raw` streams to.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use etalon_report::sightglass::{Format, RawWriter};
use etalon_workspace::IoContext;

use crate::Failure;

pub(crate) struct RawStream {
    pub(crate) rows: RawWriter<BufWriter<Box<dyn Write>>>,
    /// A file that exists keeps its contents until the stream, which goes beside it, is whole.
    rename: Option<[PathBuf; 2]>,
}

/// A reader that has seen enough, such as `head`, does not end the run.
struct Patient(io::Stdout);

impl Write for Patient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or_else(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                Ok(bytes.len())
            } else {
                Err(error)
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or_else(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}

impl RawStream {
    pub(super) fn open(file: Option<&Path>, format: Format) -> Result<Self, Failure> {
        let is_occupied = |file: &&Path| {
            file.symlink_metadata()
                .is_ok_and(|existing| existing.is_file())
        };
        let rename = file
            .filter(is_occupied)
            .map(|file| [file.with_added_extension("partial"), file.to_owned()]);
        let (out, name): (Box<dyn Write>, _) =
            match rename.as_ref().map(|[draft, _]| draft.as_path()).or(file) {
                Some(path) => (Box::new(File::create(path).writing(path)?), path),
                None => (
                    Box::new(Patient(io::stdout())),
                    Path::new("standard output"),
                ),
            };
        Ok(Self {
            rows: RawWriter::new(BufWriter::new(out), name, format)?,
            rename,
        })
    }

    pub(crate) fn finish(self) -> Result<(), Failure> {
        self.rows.finish()?;
        self.rename.map_or(Ok(()), |[draft, file]| {
            fs::rename(draft, &file).writing(&file)
        })
    }
}
