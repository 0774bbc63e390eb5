//! Completions and manual pages, from the same definitions as `--help`.

use std::path::PathBuf;

use clap::Command;
use etalon_support::{IoContext, Result};

use crate::output::print;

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
    pub(crate) fn run(self, mut command: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "etalon", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}

impl Pages {
    pub(crate) fn run(self, command: Command) -> Result<()> {
        std::fs::create_dir_all(&self.folder).writing(&self.folder)?;
        clap_mangen::generate_to(command, &self.folder).writing(&self.folder)
    }
}
