//! Slurm's commands. Jobs are found by their name, which is known before they are submitted.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use etalon_workspace::{Failure, Result, SlurmSettings, process};

/// A shard that Slurm still has.
pub(crate) struct Queued {
    pub(crate) shard: usize,
    pub(crate) is_waiting: bool,
    /// It has ended, and may yet be requeued. On a dead node it can stay so for ever.
    pub(crate) is_ending: bool,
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
    command.env_remove("SBATCH_WAIT").env_remove("SBATCH_ERROR");
    // In a group of its own, Ctrl-C cannot cut a submission short.
    let output = command.process_group(0).stdin(Stdio::null()).output();
    let output = output.map_err(|error| process::cannot_run(&program, "Slurm's client", &error))?;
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

/// Whether the user gives `sbatch` an option that begins so, or any of these variables.
fn is_given(settings: &SlurmSettings, options: &[&str], variables: &[&str]) -> bool {
    let is_option = |word: &String| options.iter().any(|own| word.starts_with(own));
    settings.arguments.iter().any(is_option)
        || variables
            .iter()
            .any(|name| std::env::var_os(name).is_some())
}

/// Refuses what would submit jobs that could not be followed.
pub(crate) fn check(settings: &SlurmSettings, folder: &Path) -> Result<()> {
    if is_given(settings, &["--clusters", "-M"], &["SBATCH_CLUSTERS"]) {
        return Err(Failure::input(
            "--clusters and SBATCH_CLUSTERS would hide the jobs from `squeue`; set SLURM_CLUSTERS instead",
        ));
    }
    if folder.to_string_lossy().contains('\\') {
        return Err(Failure::input(format!(
            "{} holds a backslash, with which Slurm cannot name logs; set `slurm.folder` to another",
            folder.display()
        )));
    }
    Ok(())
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
    let has_memory = is_given(
        settings,
        &["--mem=", "--mem-per-"],
        &[
            "SBATCH_MEM_PER_NODE",
            "SBATCH_MEM_PER_CPU",
            "SBATCH_MEM_PER_GPU",
        ],
    );
    let mut command = Command::new("sbatch");
    // `--exclusive` takes all of a node's CPUs, but not its memory.
    command.args((!has_memory).then_some("--mem=0"));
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
        let (shard, state) = (fields.next()?.parse().ok()?, fields.next()?);
        Some(Queued {
            shard,
            is_waiting: state == "PENDING",
            is_ending: state == "COMPLETING",
            place: fields.next()?.trim_matches(['(', ')']).to_owned(),
        })
    };
    Ok(listing.lines().filter_map(entry).collect())
}

pub(crate) fn cancel(name: &str) -> Result<()> {
    let next = format!("run `scancel --name={name}` later");
    run(Command::new("scancel").arg(format!("--name={name}")), &next).map(drop)
}
