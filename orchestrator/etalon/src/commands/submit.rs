//! Runs one command on a node, and prints what it printed. The server's jobs go through it, as their user.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use etalon_farm::Batch;
use etalon_workspace::{IoContext, SlurmSettings};

use crate::{Context, Failure, farming};

const WATCHING: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `slurm` of etalon.yaml, as JSON
    settings: String,
    folder: PathBuf,
    /// Cancel the command once its log and its result are larger than this together
    #[arg(long)]
    output_limit_mib: u32,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let settings: SlurmSettings = serde_json::from_str(&args.settings).map_err(Failure::input)?;
    let scripts = || Ok(vec![farming::line(&args.command)]);
    let batch = Batch::create(&args.folder, &settings, serde_json::Value::Null, scripts)?;
    attend(context, &batch, &args)?;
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

/// Slurm writes the log itself, so its size can only be watched.
fn attend(context: &Context, batch: &Batch, args: &Args) -> Result<(), Failure> {
    let has_ended = AtomicBool::new(false);
    let limit_mib = args.output_limit_mib;
    let watch = || {
        while !has_ended.load(Ordering::Relaxed) {
            if size(&args.folder) > u64::from(limit_mib) << 20 {
                context.interrupt.flag().store(true, Ordering::Relaxed);
                return Err(Failure::check(format!(
                    "the job printed over {limit_mib} MiB, the limit for its log and results, and was cancelled"
                )));
            }
            std::thread::sleep(WATCHING);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        let attended = farming::attend(context, batch, false);
        has_ended.store(true, Ordering::Relaxed);
        watcher.join().unwrap_or(Ok(())).and(attended)
    })
}

/// A result has two names for a moment, and counts once.
fn size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| entry.metadata().ok());
    files.map(|file| file.len() / file.nlink().max(1)).sum()
}
