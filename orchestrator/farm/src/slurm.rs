//! Slurm's commands. Jobs are found by their name, which is known before they are submitted.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use etalon_workspace::{Failure, Result, SlurmSettings};

/// A shard that Slurm still has.
pub(crate) struct Queued {
    pub(crate) shard: usize,
    pub(crate) is_waiting: bool,
    /// Its node, or why it waits.
    pub(crate) place: String,
}

fn run(command: &mut Command, next: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    // The user's defaults for these could hide jobs, or ask before cancelling them.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_"))
        {
            command.env_remove(name);
        }
    }
    // In a group of its own, Ctrl-C cannot cut a submission short.
    let output = command.process_group(0).stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Failure::environment(format!("--executor slurm needs `{program}`, which is not on the PATH; install Slurm's client")),
        _ => Failure::environment(format!("cannot run `{program}`: {error}")),
    })?;
    let [printed, complaint] =
        [&output.stdout, &output.stderr].map(|own| String::from_utf8_lossy(own).trim().to_owned());
    match output.status.success() {
        true => Ok(printed),
        false => Err(Failure::environment(format!(
            "`{program}` failed: {}; {next}",
            complaint.replace('\n', ", ")
        ))),
    }
}

pub(crate) fn submit(
    settings: &SlurmSettings,
    name: &str,
    folder: &Path,
    shards: &BTreeSet<usize>,
) -> Result<()> {
    let indices = Vec::from_iter(shards.iter().map(usize::to_string)).join(",");
    let given = [
        ("partition", &settings.partition),
        ("constraint", &settings.constraint),
        ("time", &settings.time_limit),
    ];
    let mut command = Command::new("sbatch");
    command
        .args([
            "--exclusive",
            "--nodes=1",
            "--requeue",
            "--export=ALL",
            "--open-mode=append",
        ])
        .args(
            given
                .iter()
                .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))),
        )
        .args(&settings.arguments)
        .args([format!("--job-name={name}"), format!("--array={indices}")])
        .arg(format!(
            "--output={}/%a.log",
            folder.to_string_lossy().replace('%', "%%")
        ))
        .args([&folder.join("shard.sh"), folder]);
    run(
        &mut command,
        "check `slurm` in etalon.yaml, and that `sinfo` answers",
    )
    .map(drop)
}

pub(crate) fn queue(name: &str) -> Result<Vec<Queued>> {
    let mut command = Command::new("squeue");
    command.args([
        "--all",
        "--noheader",
        "--array",
        "--format=%K|%T|%R",
        &format!("--name={name}"),
    ]);
    let listing = run(&mut command, "check that `sinfo` answers")?;
    let entry = |line: &str| {
        let mut fields = line.trim().splitn(3, '|');
        Some(Queued {
            shard: fields.next()?.parse().ok()?,
            is_waiting: fields.next()? == "PENDING",
            place: fields.next()?.trim_matches(['(', ')']).to_owned(),
        })
    };
    Ok(listing.lines().filter_map(entry).collect())
}

pub(crate) fn cancel(name: &str) -> Result<()> {
    let next = format!("run `scancel --name={name}` later");
    run(Command::new("scancel").arg(format!("--name={name}")), &next).map(drop)
}
