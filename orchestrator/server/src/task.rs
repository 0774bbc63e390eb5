//! Reads a file of results that others sent, in a separate process with a limit on its memory.
//!
//! A file's size says little of the memory that it needs: two bytes can be a sample, and twenty a
//! series. The kernel's limit holds for every format and shape.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use axum::http::StatusCode;
use etalon_history::{Database, Error, Imported, Labels, Upload};
use etalon_report::{Report, ReportOptions, View};
use etalon_support::{Failure, Fault, IoContext, Result};
use rusqlite::ErrorCode;
use rustix::process::{self, DumpableBehavior, Resource, Rlimit, Signal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::app::Shared;
use crate::problem::Problem;

const LEAST_MEMORY_MIB: u64 = 192;
/// A larger limit for uploads brings this many times as much memory.
const MEMORY_PER_UPLOAD: u64 = 6;

/// What the process is to do with the file that is its standard input.
#[derive(Serialize, Deserialize)]
struct Task {
    memory_mib: u64,
    work: Work,
}

#[derive(Serialize, Deserialize)]
enum Work {
    Import {
        account: String,
        labels: Box<Labels>,
    },
    Report,
}

pub(crate) fn import(
    app: &Shared,
    file: &Path,
    account: String,
    labels: Labels,
) -> Result<Imported, Problem> {
    let labels = Box::new(labels);
    run(app, file, Work::Import { account, labels })
}

/// Gives the report on a run file, in Markdown.
pub(crate) fn report(app: &Shared, file: &Path) -> Result<String, Problem> {
    run(app, file, Work::Report)
}

fn run<T: DeserializeOwned>(app: &Shared, file: &Path, work: Work) -> Result<T, Problem> {
    let memory_mib =
        LEAST_MEMORY_MIB.max(MEMORY_PER_UPLOAD * u64::from(app.settings.upload_limit_mib));
    let task = serde_json::to_string(&Task { memory_mib, work }).map_err(Failure::environment)?;
    let data = app.database.parent().unwrap_or(&app.database);
    let output = Command::new("/proc/self/exe")
        .args(["serve", "--task", &task])
        // It needs none of `etalon.yaml`, which may have been edited since the server read it.
        .current_dir("/")
        .env_remove("ETALON_WORKSPACE")
        .envs([("ETALON_DATA_DIR", data), ("ETALON_CACHE_DIR", data)])
        .env("RUST_BACKTRACE", "0")
        .stdin(File::open(file).reading(file)?)
        .output()
        .map_err(|error| {
            Failure::environment(format!(
                "cannot start a process to read the results: {error}; try again later"
            ))
        })?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let message = stderr.trim().trim_start_matches("error: ");
    let failure = match output.status.code() {
        Some(0) => return Ok(serde_json::from_slice(&output.stdout).map_err(Failure::environment)?),
        // This is how a Rust program ends when it is refused memory.
        None if output.status.signal() == Some(Signal::ABORT.as_raw()) => {
            return Err(Problem(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!(
                    "reading the results takes over the limit of {memory_mib} MiB of memory; split them, or raise `server.upload_limit_mib`"
                ),
            ));
        }
        None => Failure::environment(format!(
            "the process that read the results was ended ({}); try again later",
            output.status
        )),
        Some(code) if code == i32::from(Fault::Input.exit_code()) => Failure::input(message),
        Some(_) => Failure::environment(message),
    };
    Err(failure.into())
}

/// Does the task in the child, `etalon serve --task`, and gives the JSON to print.
pub fn perform_task(task: &str, database: &Path) -> Result<String> {
    let Task { memory_mib, work } = serde_json::from_str(task).map_err(Failure::input)?;
    confine(memory_mib << 20).map_err(|error| {
        Failure::environment(format!(
            "cannot limit the memory for reading results: {error}"
        ))
    })?;
    let input = PathBuf::from("-");
    let printed = match work {
        Work::Import { account, labels } => {
            let upload = Upload::read(&input, &labels);
            let mut database = Database::open(database).map_err(Failure::environment)?;
            match database.import(&account, [upload]) {
                Err(Error::Storage(cause))
                    if cause.sqlite_error_code() == Some(ErrorCode::OutOfMemory) =>
                {
                    std::process::abort()
                }
                imported => serde_json::to_string(&imported?.first()),
            }
        }
        Work::Report => {
            let report = Report::of_files(&[input], &ReportOptions::default())?;
            let view = View {
                is_posted: true,
                ..View::default()
            };
            serde_json::to_string(&report.markdown(&view))
        }
    };
    printed.map_err(Failure::environment)
}

/// Limits this process's memory. It also leaves no core dump, and ends with the server.
fn confine(bytes: u64) -> rustix::io::Result<()> {
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    let Rlimit { current, maximum } = process::getrlimit(Resource::Data);
    let current = Some(current.map_or(bytes, |limit| limit.min(bytes)));
    process::setrlimit(Resource::Data, Rlimit { current, maximum })
}
