//! Finds, creates, resumes and closes run files.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::run_file::{Reader, Writer};
use etalon_model::{Record, RunHeader, RunSettings, Schedule};
use etalon_support::{Failure, Fault, IoContext, Result, check_writable, describe_changes};
use etalon_workspace::Context;
use serde_json::json;

/// The run file's path, by default in this `folder` of the data folder. A file that is to be
/// resumed must exist.
pub fn locate_run_file(
    context: &Context,
    folder: &str,
    save: Option<&Path>,
    resume: bool,
) -> Result<PathBuf> {
    let runs = context.workspace.settings.data_dir.join(folder);
    let path = match save {
        Some(path) => {
            check_writable(path)?;
            if path.metadata().is_ok_and(|existing| !existing.is_file()) {
                return Err(Failure::input(format!(
                    "--save {}: a run is read back, so name a regular file",
                    path.display()
                )));
            }
            path.to_owned()
        }
        None if resume => {
            let entries = fs::read_dir(&runs).into_iter().flatten().flatten();
            let files = entries.map(|entry| entry.path());
            let latest = files
                .filter(|path| path.extension() == Some("jsonl".as_ref()))
                .max();
            latest.ok_or_else(|| {
                Failure::input(format!(
                    "--resume: {} holds no run; name one with --save",
                    runs.display()
                ))
            })?
        }
        None => {
            let now = format!("{:.3}", jiff::Timestamp::now()).replace(['-', ':'], "");
            runs.join(format!("{now}-{}.jsonl", std::process::id()))
        }
    };
    if resume {
        Reader::open(&path)?;
    }
    Ok(path)
}

/// Starts a run file. A file that is in the way is kept under another name.
pub(crate) fn create(context: &Context, path: &Path, header: &RunHeader) -> Result<Writer> {
    if path.metadata().is_ok_and(|existing| existing.len() > 0) {
        let mut spares = (1..).map(|number| path.with_added_extension(number.to_string()));
        let spare = spares
            .find(|spare| spare.symlink_metadata().is_err())
            .unwrap_or_default();
        fs::rename(path, &spare).writing(&spare)?;
        context.warn(format_args!(
            "the earlier {} is now {}",
            path.display(),
            spare.display()
        ));
    }
    Writer::create(path, header)
}

/// The saved run's header, if rounds taken as `wanted` says may be pooled with its own. `seed` is
/// the one that the user gave.
pub(crate) fn resumable(path: &Path, wanted: &RunHeader, seed: Option<u64>) -> Result<RunHeader> {
    let (mut saved, _) = Reader::open(path)?;
    // A fixed count may grow.
    if let Some(count) = &mut saved.settings.processes {
        *count = wanted.settings.processes.unwrap_or(0).max(*count);
    }
    let settings = RunSettings {
        time_limit_seconds: saved.settings.time_limit_seconds,
        timeout_seconds: saved.settings.timeout_seconds,
        // Interleaving is only a default, so a run that was saved in lock-step stays so.
        schedule: match (saved.settings.schedule, wanted.settings.schedule) {
            (Schedule::LockStep, Schedule::Interleaved) => Schedule::LockStep,
            (_, asked) => asked,
        },
        ..wanted.settings.clone()
    };
    let identity = |header: &RunHeader, settings: &RunSettings| {
        json!({
            "host": {"arch": header.host.arch, "name": header.host.name, "processor": header.host.processor},
            "engines": header.engines,
            "benchmarks": header.benchmarks,
            "settings": settings,
            "method": header.method,
        })
    };
    let mut before = identity(&saved, &saved.settings);
    let mut now = identity(wanted, &settings);
    if let Some(seed) = seed {
        before["seed"] = saved.seed.into();
        now["seed"] = seed.into();
    }
    match describe_changes(&before, &now) {
        Some(changes) => Err(Failure::input(format!(
            "cannot resume {}: {changes}; repeat the command that began it, name another run with --save, or start a new one",
            path.display()
        ))),
        None => Ok(saved),
    }
}

/// Ends a run file as its measuring ended. `next` tells an interrupted user what to do.
pub fn close_run_file(mut writer: Writer, measured: Result<()>, next: &str) -> Result<()> {
    match measured {
        Ok(()) => writer.append(&Record::End { interrupted: false }),
        Err(failure) if failure.fault == Fault::Interrupted => {
            writer.append(&Record::End { interrupted: true })?;
            Err(Failure::new(
                Fault::Interrupted,
                format!("interrupted; {next}"),
            ))
        }
        Err(failure) => Err(failure),
    }
}
