//! Slurm's commands. Jobs are found by their name, which is known before they are submitted.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use etalon_support::{Failure, Result, process};
use etalon_workspace::SlurmSettings;
use itertools::Itertools;

use super::arguments;

/// A shard that Slurm still has.
pub(crate) struct Queued {
    pub(crate) shard: usize,
    pub(crate) is_waiting: bool,
    /// It has ended, and may yet be requeued. On a dead node it can stay so for ever.
    pub(crate) is_ending: bool,
    /// It waits for a person, as after a failed prolog, and will never start by itself.
    pub(crate) is_held: bool,
    /// Its node, or why it waits.
    pub(crate) place: String,
}

impl Queued {
    /// Whether it waits because every node that would serve is down, drained or reserved.
    pub(crate) fn lacks_nodes(&self) -> bool {
        let reasons = [
            "Nodes required for job are DOWN",
            "ReqNodeNotAvail",
            "NodeDown",
        ];
        reasons.iter().any(|reason| self.place.starts_with(reason))
    }
}

fn run(command: &mut Command, next: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    // The user's defaults for these could hide jobs, or ask before cancelling them.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") {
            command.env_remove(name);
        }
    }
    command.env_remove("SBATCH_WAIT").env_remove("SBATCH_ERROR");
    // In a group of its own, Ctrl-C cannot cut a submission short.
    let output = command.process_group(0).stdin(Stdio::null()).output();
    let output = output.map_err(|error| process::cannot_run(&program, "Slurm's client", &error))?;
    let [printed, complaint] = [&output.stdout, &output.stderr]
        .map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
    if output.status.success() {
        Ok(printed)
    } else {
        Err(Failure::environment(format!(
            "`{program}` failed: {}; {next}",
            complaint.replace('\n', ", ")
        )))
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

/// Refuses what would submit jobs that could not be followed.
pub(crate) fn check(settings: &SlurmSettings, folder: &Path) -> Result<()> {
    arguments::check(&settings.arguments)?;
    if is_set("SBATCH_CLUSTERS") {
        return Err(Failure::input(
            "SBATCH_CLUSTERS would hide the jobs from `squeue`; set SLURM_CLUSTERS instead",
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
    let indices = shards.iter().join(",");
    let given = [
        ("partition", &settings.partition),
        ("constraint", &settings.constraint),
        ("time", &settings.time_limit),
    ];
    let memory_variables = [
        "SBATCH_MEM_PER_NODE",
        "SBATCH_MEM_PER_CPU",
        "SBATCH_MEM_PER_GPU",
    ];
    let has_memory =
        arguments::sets_memory(&settings.arguments) || memory_variables.into_iter().any(is_set);
    let option =
        |(flag, value): &(&str, &Option<String>)| Some(format!("--{flag}={}", value.as_ref()?));
    let logs = folder.to_string_lossy().replace('%', "%%");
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
        .args(given.iter().filter_map(option))
        .args(&settings.arguments)
        .args([format!("--job-name={name}"), format!("--array={indices}")])
        .arg(format!("--output={logs}/%a.log"))
        .args([&folder.join("shard.sh"), folder]);
    let next = "check `slurm` in etalon.yaml, and that `sinfo` answers";
    run(&mut command, next).map(drop)
}

pub(crate) fn queue(name: &str) -> Result<Vec<Queued>> {
    let mut command = Command::new("squeue");
    command.args([
        "--all",
        "--noheader",
        "--array",
        "--format=%K|%T|%R|%Q",
        &format!("--name={name}"),
    ]);
    let listing = run(&mut command, "check that `sinfo` answers")?;
    Ok(listing.lines().filter_map(parse_queued).collect())
}

fn parse_queued(line: &str) -> Option<Queued> {
    let mut fields = line.trim().split('|');
    let shard = fields.next()?.parse().ok()?;
    let state = fields.next()?;
    let place = fields.next()?.trim_matches(['(', ')']);
    let is_waiting = ["PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"].contains(&state);
    // A hold has many wordings, and every one of them sets the priority to zero.
    let is_stuck = fields.next() == Some("0") || place == "DependencyNeverSatisfied";
    Some(Queued {
        shard,
        is_waiting,
        is_ending: state == "COMPLETING",
        is_held: is_waiting && is_stuck,
        place: place.to_owned(),
    })
}

pub(crate) fn cancel(name: &str) -> Result<()> {
    let next = format!("run `scancel --name={name}` later");
    run(Command::new("scancel").arg(format!("--name={name}")), &next).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_held_only_if_it_cannot_start_by_itself() {
        for (line, is_held) in [
            ("0|PENDING|(launch failed requeued held)|0", true),
            ("0|PENDING|(job requeued in held state)|0", true),
            ("0|SPECIAL_EXIT|(JobHeldUser)|0", true),
            ("0|PENDING|(DependencyNeverSatisfied)|7", true),
            ("0|PENDING|(Resources)|4294901758", false),
            ("0|SUSPENDED|n1|0", false),
        ] {
            assert_eq!(parse_queued(line).unwrap().is_held, is_held, "{line}");
        }
    }
}
