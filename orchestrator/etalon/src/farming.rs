//! A command that runs as shards on a cluster. Each shard is the same command line, with variables
//! that give it its part.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_farm::{Batch, Headway};
use etalon_model::Digest;
use etalon_workspace::{IoContext, describe_changes};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::{Context, Failure};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Executor {
    /// This machine
    #[default]
    Local,
    /// Whole nodes of a cluster, with the settings of `slurm` in etalon.yaml
    Slurm,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct FarmOptions {
    /// Where to do the work
    #[arg(long, value_enum, default_value_t)]
    executor: Executor,

    /// Submit the jobs and leave; the same command with --resume collects them
    #[arg(long)]
    pub(crate) detach: bool,
}

impl FarmOptions {
    pub(crate) fn is_wanted(&self) -> Result<bool, Failure> {
        match (self.executor, self.detach) {
            (Executor::Local, true) => Err(Failure::input(
                "--detach leaves jobs on a cluster; add --executor slurm",
            )),
            (executor, _) => Ok(executor == Executor::Slurm),
        }
    }
}

/// What Slurm calls this machine, within a job.
pub(crate) fn node() -> Option<String> {
    std::env::var("SLURMD_NODENAME").ok()
}

/// The batch's, for the results that are known by this `key`.
pub(crate) fn folder(context: &Context, key: &[u8]) -> PathBuf {
    let settings = &context.workspace.settings;
    let shared =
        (settings.slurm.folder.clone()).unwrap_or_else(|| settings.data_dir.join("batches"));
    shared.join(Digest::of(key).short())
}

pub(crate) fn quoted(word: impl AsRef<OsStr>) -> Vec<u8> {
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter
        .quote(word.as_ref().as_encoded_bytes())
        .unwrap_or_default()
        .into_owned()
}

pub(crate) fn line(words: impl IntoIterator<Item: AsRef<OsStr>>) -> Vec<u8> {
    Vec::from_iter(words.into_iter().map(quoted)).join(&b' ')
}

/// This command line, with a copy of this binary in the batch's folder, so that nodes need no installation.
pub(crate) fn own_command(folder: &Path) -> Result<Vec<u8>, Failure> {
    let copy = folder.join("etalon");
    let linked = std::env::current_exe().and_then(|own| fs::hard_link(own, &copy));
    linked
        .or_else(|_| fs::copy("/proc/self/exe", &copy).map(drop))
        .writing(&copy)?;
    Ok(line(
        [copy.into_os_string()]
            .into_iter()
            .chain(std::env::args_os().skip(1)),
    ))
}

/// The batch to resume, if there is one. `name_parts` gives the parts of a question their names.
pub(crate) fn resumable<'a>(
    context: &'a Context,
    folder: &Path,
    question: &Value,
    name_parts: impl Fn(&Value) -> Value,
) -> Result<Option<Batch<'a>>, Failure> {
    let batch = Batch::find(folder, &context.workspace.settings.slurm)?;
    let changes = batch
        .as_ref()
        .and_then(|batch| describe_changes(&name_parts(batch.question()), &name_parts(question)));
    match changes {
        Some(changes) => Err(Failure::input(format!(
            "cannot resume the jobs: {changes}; repeat the command that began them, or leave out --resume"
        ))),
        None => Ok(batch),
    }
}

/// Submits what has no result and no job, and waits for all unless it is to `detach`.
pub(crate) fn attend(context: &Context, batch: &Batch, detach: bool) -> Result<(), Failure> {
    context.interrupt.check()?;
    let (progress, count, total) = (&context.progress, batch.submit()?, batch.shards());
    progress.say(format_args!(
        "submitted {count} of {total} shards to Slurm, as {}",
        batch.name()
    ));
    if detach {
        progress.say("repeat this command with --resume in place of --detach to collect them");
        return Ok(());
    }
    let (bar, mut said) = (
        progress.add(
            ProgressBar::new(total as u64),
            "{elapsed:>4} [{bar:30}] {wide_msg}",
        ),
        String::new(),
    );
    let waited = batch.wait(
        &context.interrupt,
        &mut |Headway {
                  done,
                  nodes,
                  waiting,
                  reasons,
              }| {
            let listed = |all| Vec::<String>::from_iter(all).join(", ");
            let mut news = format!("{done} of {total} done");
            news.extend((!nodes.is_empty()).then(|| format!(", running on {}", listed(nodes))));
            news.extend((waiting > 0).then(|| format!(", {waiting} waiting")));
            news.extend((!reasons.is_empty()).then(|| format!(" ({})", listed(reasons))));
            if bar.is_hidden() && news != said {
                progress.say(&news);
            }
            bar.set_position(done as u64);
            bar.set_message(news.clone());
            said = news;
        },
    );
    bar.finish_and_clear();
    waited
}
