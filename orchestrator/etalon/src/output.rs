//! Where results go, and in what form.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use etalon_model::versioned;
use etalon_support::json_lines::to_line;
use etalon_support::{Failure, Fault, IoContext, Result, check_writable, write_atomically};
use etalon_workspace::Context;
use serde::Serialize;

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
    /// Refuses a file that cannot be written, or that is among the command's inputs.
    pub(crate) fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let place = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .ok()
        };
        if inputs.iter().any(|input| place(input) == place(file)) {
            return Err(Failure::input(format!(
                "-o {}: the command reads that file; name another",
                file.display()
            )));
        }
        check_writable(file)
    }

    pub(crate) fn named_format<F: ValueEnum>(&self) -> Option<F> {
        F::from_str(self.file.as_ref()?.extension()?.to_str()?, true).ok()
    }

    /// The format that was `given`, else the one that the file's extension names, else the default.
    pub(crate) fn format<F: ValueEnum + Default>(&self, given: Option<F>) -> Result<F> {
        let file = self.file.as_deref().unwrap_or(Path::new(""));
        match given.or_else(|| self.named_format()) {
            Some(format) => Ok(format),
            None if has_format_extension(file) => Err(Failure::input(format!(
                "-o {}: this command has no such format; name another file, or choose one with --format",
                file.display()
            ))),
            None => Ok(F::default()),
        }
    }

    pub(crate) fn write(&self, text: &str) -> Result<()> {
        match &self.file {
            Some(file) => write_file(file, text),
            None => print(text),
        }
    }

    pub(crate) fn write_json(&self, document: &impl Serialize) -> Result<()> {
        self.write(&to_line(document)?)
    }
}

/// The options of a command whose results are text or JSON.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct OutputArgs {
    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    pub(crate) destination: Destination,
}

impl OutputArgs {
    pub(crate) fn to_stdout(format: Format) -> Self {
        let destination = Destination::default();
        Self {
            format: Some(format),
            destination,
        }
    }

    /// Refuses, before the work, what could not be printed after it.
    pub(crate) fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        self.destination.format(self.format)?;
        self.destination.check(inputs)
    }

    pub(crate) fn print(&self, text: &str, document: &impl Serialize) -> Result<()> {
        match self.destination.format(self.format)? {
            Format::Text => self.destination.write(text),
            Format::Json => self.destination.write_json(&versioned(document)),
        }
    }
}

/// Prints each error, and gives the exit code of a failed check if there is one.
pub(crate) fn fail_for(context: &Context, errors: impl IntoIterator<Item: Display>) -> ExitCode {
    let mut fault = None;
    for error in errors {
        context.note(format_args!("error: {error}"));
        fault = Some(Fault::Check);
    }
    exit_code(fault)
}

pub(crate) fn exit_code(fault: Option<Fault>) -> ExitCode {
    fault.map_or(ExitCode::SUCCESS, |fault| fault.exit_code().into())
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    IgnoreBrokenPipe(io::stdout())
        .write_all(text.as_bytes())
        .writing(Path::new("standard output"))
}

/// An existing file keeps its contents until the new ones are whole.
pub(crate) fn write_file(file: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    // Renaming over a link or a device such as /dev/stdout would replace it.
    match file.symlink_metadata() {
        Ok(existing) if !existing.is_file() => fs::write(file, bytes).writing(file),
        _ => write_atomically(file, bytes),
    }
}

pub(crate) struct IgnoreBrokenPipe(pub(crate) io::Stdout);

impl Write for IgnoreBrokenPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            other => other,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    }
}

/// Whether the name promises a format, so that anything else would mislead whatever reads the file.
pub(crate) fn has_format_extension(path: &Path) -> bool {
    let known = ["csv", "htm", "html", "json", "markdown", "md", "xml"];
    path.extension()
        .is_some_and(|found| known.iter().any(|name| found.eq_ignore_ascii_case(name)))
}
