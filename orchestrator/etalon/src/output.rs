//! Where results go, and in what form.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
pub(crate) use etalon_report::columns;
use etalon_workspace::{IoContext, write_atomically};
use serde::Serialize;

use crate::Failure;

/// Extensions that promise a format, so that plain text would mislead whatever reads the file.
const FORMAT_EXTENSIONS: [&str; 7] = ["csv", "htm", "html", "json", "markdown", "md", "xml"];

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Default, clap::Args)]
pub(crate) struct Destination {
    /// Write the results to this file instead of standard output
    #[arg(
        short = 'o',
        long = "output",
        alias = "output-file",
        value_name = "FILE"
    )]
    pub(crate) file: Option<PathBuf>,
}

impl Destination {
    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.file.as_deref().map_or(Ok(()), check_file)
    }

    /// The format that was `given`, else the one that the file's extension names, else the default.
    pub(crate) fn format<F: ValueEnum + Default>(&self, given: Option<F>) -> Result<F, Failure> {
        if let Some(given) = given {
            return Ok(given);
        }
        let file = self.file.as_deref().unwrap_or(Path::new(""));
        let extension = file
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        match F::from_str(&extension, false) {
            Ok(format) => Ok(format),
            Err(_) if FORMAT_EXTENSIONS.contains(&extension.as_str()) => {
                Err(Failure::input(format!(
                    "-o {}: this command has no such format; name another file, or choose one with --format",
                    file.display()
                )))
            }
            Err(_) => Ok(F::default()),
        }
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

/// The options of a command whose results are text or JSON.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct Printing {
    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    pub(crate) destination: Destination,
}

impl Printing {
    pub(crate) fn to_stdout(format: Format) -> Self {
        let destination = Destination::default();
        Self {
            format: Some(format),
            destination,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.destination.format(self.format)?;
        self.destination.check()
    }

    pub(crate) fn print(&self, text: &str, document: &impl Serialize) -> Result<(), Failure> {
        match self.destination.format(self.format)? {
            Format::Text => self.destination.write(text),
            Format::Json => self.destination.write_json(document),
        }
    }
}

/// One document with the fields of both.
pub(crate) fn extended(document: impl Serialize, more: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Both<A, B> {
        #[serde(flatten)]
        more: B,
        #[serde(flatten)]
        document: A,
    }
    Both { more, document }
}

/// The columns in `right` hold numbers.
pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    lines: impl IntoIterator<Item = [String; N]>,
    right: &[usize],
) -> String {
    columns(
        &Vec::from_iter([heading.map(String::from)].into_iter().chain(lines)),
        right,
    )
}

/// Refuses a hopeless path before the work rather than after it.
pub(crate) fn check_file(file: &Path) -> Result<(), Failure> {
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

/// Refuses to write results over the files that they come from.
pub(crate) fn check_apart(output: Option<&Path>, inputs: &[PathBuf]) -> Result<(), Failure> {
    let place = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    match output {
        Some(output) if inputs.iter().any(|input| place(input) == place(output)) => {
            Err(Failure::input(format!(
                "-o {}: the command reads that file; name another",
                output.display()
            )))
        }
        _ => Ok(()),
    }
}
