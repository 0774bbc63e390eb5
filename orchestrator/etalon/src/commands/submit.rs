//! Runs one command on a node, and prints what it printed. The server's jobs go through it, as their user.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use etalon_farm::Batch;
use etalon_workspace::{IoContext, SlurmSettings};

use crate::{Context, Failure, farming};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `slurm` of etalon.yaml, as JSON
    settings: String,
    folder: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let settings: SlurmSettings = serde_json::from_str(&args.settings).map_err(Failure::input)?;
    let scripts = || Ok(vec![farming::line(&args.command)]);
    let batch = Batch::create(&args.folder, &settings, serde_json::Value::Null, scripts)?;
    farming::attend(context, &batch, false)?;
    context.interrupt.check()?;
    for result in batch.results() {
        let path = result.map_err(|lost| Failure::check(lost.log))?;
        File::open(&path)
            .and_then(|mut file| std::io::copy(&mut file, &mut std::io::stdout()))
            .reading(&path)?;
    }
    batch.close();
    Ok(ExitCode::SUCCESS)
}
