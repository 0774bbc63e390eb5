//! Runs requests, or one command, as the jobs of a batch.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Progress, Result, describe_changes, write_json};
use etalon_workspace::{Context, SlurmSettings};
use serde::Serialize;
use serde_json::Value;

use super::Batch;

const SIZE_POLL: Duration = Duration::from_millis(200);

/// What Slurm calls this machine, within a job.
pub fn node_name() -> Option<String> {
    std::env::var("SLURMD_NODENAME").ok()
}

/// The folder of the batch whose results are known by this key.
pub fn batch_folder(context: &Context, key: &[u8]) -> PathBuf {
    let settings = &context.workspace.settings;
    let shared = settings.slurm.folder.clone();
    let shared = shared.unwrap_or_else(|| settings.data_dir.join("batches"));
    shared.join(Digest::of(key).short())
}

pub fn shell_quote(word: impl AsRef<OsStr>) -> Vec<u8> {
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter
        .quote(word.as_ref().as_encoded_bytes())
        .unwrap_or_default()
        .into_owned()
}

/// Writes each request to a batch's folder, and gives a script that hands it to the hidden
/// `subcommand`, after the shell text `prefix`. The folder gets a copy of this binary, so that nodes
/// need no installation.
pub fn write_requests(
    folder: &Path,
    prefix: &[u8],
    subcommand: &str,
    requests: impl Iterator<Item: Serialize>,
) -> Result<Vec<Vec<u8>>> {
    let binary = folder.join("etalon");
    std::env::current_exe()
        .and_then(|running| fs::hard_link(running, &binary))
        .or_else(|_| fs::copy("/proc/self/exe", &binary).map(drop))
        .writing(&binary)?;
    let mut scripts = Vec::new();
    for (index, request) in requests.enumerate() {
        let path = folder.join(format!("{index}.request"));
        write_json(&path, &request)?;
        let [binary, path] = [&binary, &path].map(shell_quote);
        scripts.push([prefix, &binary, subcommand.as_bytes(), &path].join(&b' '));
    }
    Ok(scripts)
}

/// The batch to resume, if there is one. `name_parts` names the parts of a question, for a message.
pub fn find_resumable<'a>(
    context: &'a Context,
    folder: &Path,
    question: &Value,
    name_parts: impl Fn(&Value) -> Value,
) -> Result<Option<Batch<'a>>> {
    let Some(batch) = Batch::find(folder, &context.workspace.settings.slurm)? else {
        return Ok(None);
    };
    match describe_changes(&name_parts(batch.question()), &name_parts(question)) {
        Some(changes) => Err(Failure::input(format!(
            "cannot resume the jobs: {changes}; repeat the command that began them, or leave out --resume"
        ))),
        None => Ok(Some(batch)),
    }
}

/// Submits the shards that have no result and no job, and waits for all unless it is to `detach`.
pub fn submit_and_wait(context: &Context, batch: &Batch, detach: bool) -> Result<()> {
    context.interrupt.check()?;
    let count = batch.submit().inspect_err(|_| {
        let folder = batch.folder().display();
        context.note(format_args!(
            "the shards wait in {folder}; add --resume to submit them, or remove it"
        ));
    })?;
    context.note(format_args!(
        "submitted {count} of {} shards to Slurm, as {}",
        batch.shards(),
        batch.name()
    ));
    if detach {
        context.note("repeat this command with --resume in place of --detach to collect them");
        return Ok(());
    }
    let waited = batch.wait(context);
    context.emit(Progress::Idle);
    waited
}

/// Runs one command on a node, and copies its standard output to `out`. The job is cancelled once
/// its log and its output are over the limit together.
pub fn run_on_node(
    context: &Context,
    settings: &SlurmSettings,
    folder: &Path,
    command: &[OsString],
    limit_mib: u32,
    out: &mut dyn Write,
) -> Result<()> {
    let words: Vec<_> = command.iter().map(shell_quote).collect();
    let batch = Batch::create(folder, settings, Value::Null, || {
        Ok(vec![words.join(&b' ')])
    })?;
    // Slurm writes the log itself, so its size can only be watched.
    let has_ended = AtomicBool::new(false);
    let watch = || {
        while !has_ended.load(Ordering::Relaxed) {
            if folder_size(folder) > u64::from(limit_mib) << 20 {
                context.interrupt.flag().store(true, Ordering::Relaxed);
                return Err(Failure::check(format!(
                    "the job printed over {limit_mib} MiB, the limit for its log and results, and was cancelled"
                )));
            }
            std::thread::sleep(SIZE_POLL);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        let waited = submit_and_wait(context, &batch, false);
        has_ended.store(true, Ordering::Relaxed);
        watcher.join().unwrap_or(Ok(())).and(waited)
    })?;
    context.interrupt.check()?;
    for result in batch.results() {
        let path = result.map_err(|lost| Failure::check(lost.log))?;
        File::open(&path)
            .and_then(|mut file| io::copy(&mut file, out))
            .reading(&path)?;
    }
    batch.close();
    Ok(())
}

/// A result has two names for a moment, and counts once.
fn folder_size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| entry.metadata().ok());
    files.map(|file| file.len() / file.nlink().max(1)).sum()
}
