//! Where results go, and in what form.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use etalon_workspace::{IoContext, write_atomically};
use serde::Serialize;

use crate::Failure;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
pub(crate) struct Destination {
    /// Write the results to this file instead of standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Destination {
    /// Refuses a hopeless path before the work rather than after it.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let folder = file.parent().filter(|folder| *folder != Path::new(""));
        let fault = match folder {
            _ if file.is_dir() => "it is a folder; name a file",
            Some(folder) if !folder.is_dir() => "its folder does not exist; create it first",
            _ => return Ok(()),
        };
        Err(Failure::input(format!(
            "cannot write {}: {fault}",
            file.display()
        )))
    }

    /// An existing file keeps its contents until the new ones are whole.
    pub(crate) fn write(&self, text: &str) -> Result<(), Failure> {
        let Some(file) = &self.file else {
            return match io::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                other => other.writing(Path::new("standard output")),
            };
        };
        // Renaming over a link or a device such as /dev/stdout would replace it.
        match file.symlink_metadata() {
            Ok(existing) if !existing.is_file() => fs::write(file, text).writing(file),
            _ => write_atomically(file, text),
        }
    }

    pub(crate) fn write_json(&self, document: &impl Serialize) -> Result<(), Failure> {
        self.write(&(serde_json::to_string(document).map_err(Failure::input)? + "\n"))
    }
}

/// Aligns rows in columns, two spaces apart. The columns in `right` hold numbers.
pub(crate) fn columns<const N: usize>(rows: &[[String; N]], right: &[usize]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .enumerate()
            .map(|(column, (cell, width))| {
                if right.contains(&column) {
                    format!("{cell:>width$}")
                } else {
                    format!("{cell:width$}")
                }
            });
        format!("{}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
