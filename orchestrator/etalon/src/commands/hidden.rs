//! The commands with which Etalon starts other processes of its own.

use std::ffi::OsString;
use std::path::PathBuf;

use etalon_runner::{execute_request_file, slurm};
use etalon_support::json_lines::to_line;
use etalon_support::{Failure, Result, read_json};
use etalon_workspace::Context;

use crate::output::print;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Execute the request of a shard or a pull request's job, and print its run file
    #[command(hide = true)]
    RunRequest { file: PathBuf, labels: Vec<String> },
    /// Verify a shard, and print its results
    #[command(hide = true)]
    VerifyRequest { file: PathBuf },
    /// Run one command on a node of the cluster, and print what it printed
    #[command(hide = true)]
    Submit {
        /// `slurm` of etalon.yaml, as JSON
        settings: String,
        folder: PathBuf,
        /// Cancel the command once its log and its result are larger than this together
        #[arg(long)]
        output_limit_mib: u32,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::RunRequest { file, labels } => {
            print(&execute_request_file(context, &file, labels)?)?
        }
        Command::VerifyRequest { file } => {
            let verification = etalon_verify::verify(context, &read_json(&file)?)?;
            print(&to_line(&verification.unwrap_or_default().targets)?)?
        }
        Command::Submit {
            settings,
            folder,
            output_limit_mib,
            command,
        } => {
            let settings = serde_json::from_str(&settings).map_err(Failure::input)?;
            let out = &mut std::io::stdout();
            slurm::run_on_node(context, &settings, &folder, &command, output_limit_mib, out)?;
        }
    }
    Ok(())
}

/// The measured process.
pub(crate) fn worker() -> Result<()> {
    etalon_measure::Machine::this()?;
    #[cfg(target_os = "linux")]
    etalon_worker::serve().map_err(Failure::input)
}
