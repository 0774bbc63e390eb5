//! Completions and manual pages, from the same definitions as `--help`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Command;
use etalon_workspace::IoContext;

use crate::Failure;
use crate::output::Destination;

#[derive(clap::Args)]
pub(crate) struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub(crate) struct Pages {
    /// It is made if need be
    folder: PathBuf,
}

impl Completions {
    pub(crate) fn run(self, mut command: Command) -> Result<ExitCode, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "etalon", &mut script);
        Destination::default().write(&String::from_utf8_lossy(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Pages {
    pub(crate) fn run(self, command: Command) -> Result<ExitCode, Failure> {
        std::fs::create_dir_all(&self.folder).writing(&self.folder)?;
        clap_mangen::generate_to(command, &self.folder).writing(&self.folder)?;
        Ok(ExitCode::SUCCESS)
    }
}
