use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use etalon_model::SCHEMA;
use etalon_support::process::log_tail;
use etalon_support::{
    Failure, Interrupt, IoContext, Progress, Result, write_atomically, write_json,
};
use etalon_workspace::{Context, SlurmSettings};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::commands::{self, Queued};

/// The controller is shared, so it is asked ever less often, down to this.
const RAREST_ASKING: Duration = Duration::from_secs(15);
/// How long it may fail to answer, as while it restarts.
const PATIENCE: Duration = Duration::from_secs(300);
/// A shared file system may show a result only some time after its job has ended.
const LAG: Duration = Duration::from_secs(3);
/// The file that says that all results so far have been handed over.
const COLLECTED: &str = "collected";

#[derive(Serialize, Deserialize)]
struct Manifest {
    schema: u32,
    /// The name of the batch's jobs.
    name: String,
    shards: usize,
    /// All that must be the same for its results to serve.
    question: Value,
}

pub struct Batch<'a> {
    folder: PathBuf,
    settings: &'a SlurmSettings,
    manifest: Manifest,
}

/// A shard that left the queue with no result.
#[derive(derive_more::Display)]
#[display("its shard is lost, and --resume runs it again; {log}")]
pub struct Lost {
    /// What is known of why.
    pub log: String,
}

impl<'a> Batch<'a> {
    /// The batch that was begun in this folder, if there is one.
    pub fn find(folder: &Path, settings: &'a SlurmSettings) -> Result<Option<Self>> {
        let path = folder.join("plan.json");
        if !path.exists() {
            return Ok(None);
        }
        let manifest = serde_json::from_slice::<Manifest>(&fs::read(&path).reading(&path)?);
        let manifest = manifest.ok().filter(|manifest| manifest.schema == SCHEMA);
        let manifest = manifest.ok_or_else(|| {
            Failure::input(format!(
                "{} is damaged, or from a later release; upgrade Etalon, or remove its folder",
                path.display()
            ))
        })?;
        Ok(Some(Self {
            folder: folder.to_owned(),
            settings,
            manifest,
        }))
    }

    /// `scripts` may write to the new folder, and gives a shell script for each shard.
    pub fn create(
        folder: &Path,
        settings: &'a SlurmSettings,
        question: Value,
        scripts: impl FnOnce() -> Result<Vec<Vec<u8>>>,
    ) -> Result<Self> {
        let name = format!("etalon-{:016x}", fastrand::u64(..));
        commands::check(settings, folder)?;
        match Self::find(folder, settings)? {
            Some(earlier) => earlier.make_way()?,
            // Before any work, in case there is no Slurm.
            None => drop(commands::queue(&name)?),
        }
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder.parent().unwrap_or(folder)).writing(folder)?;
        // A command line may hold a store's password.
        DirBuilder::new()
            .mode(0o700)
            .create(folder)
            .writing(folder)?;
        let scripts = scripts()?;
        for (shard, script) in scripts.iter().enumerate() {
            write_atomically(&folder.join(format!("{shard}.sh")), script)?;
        }
        write_atomically(&folder.join("shard.sh"), include_str!("shard.sh"))?;
        let manifest = Manifest {
            schema: SCHEMA,
            name,
            shards: scripts.len(),
            question,
        };
        write_json(&folder.join("plan.json"), &manifest)?;
        Ok(Self {
            folder: folder.to_owned(),
            settings,
            manifest,
        })
    }

    /// Refuses if replacing it would lose work.
    fn make_way(&self) -> Result<()> {
        let (held, next) = if !self.jobs()?.is_empty() {
            (
                "still has jobs",
                format!("run `scancel --name={}`", self.name()),
            )
        } else if self.unfinished()?.len() < self.shards() && !self.folder.join(COLLECTED).exists()
        {
            (
                "has results that were never collected",
                format!("remove {}", self.folder.display()),
            )
        } else {
            return Ok(());
        };
        Err(Failure::input(format!(
            "the same command, run earlier, {held}; add --resume to take it up, or {next}"
        )))
    }

    /// The jobs that wait or run.
    fn jobs(&self) -> Result<Vec<Queued>> {
        let mut queued = commands::queue(self.name())?;
        queued.retain(|job| !job.is_ending);
        Ok(queued)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn question(&self) -> &Value {
        &self.manifest.question
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub(super) fn shards(&self) -> usize {
        self.manifest.shards
    }

    /// This lists the folder, since NFS remembers for a long time that a name was absent.
    fn unfinished(&self) -> Result<BTreeSet<usize>> {
        let names = fs::read_dir(&self.folder)
            .reading(&self.folder)?
            .flatten()
            .map(|entry| entry.file_name());
        let done: BTreeSet<usize> = names
            .filter_map(|name| name.to_str()?.strip_suffix(".done")?.parse().ok())
            .collect();
        Ok((0..self.manifest.shards)
            .filter(|shard| !done.contains(shard))
            .collect())
    }

    /// Submits the shards that have no result, and no job or only a held one. Gives how many they are.
    pub(super) fn submit(&self) -> Result<usize> {
        commands::check(self.settings, &self.folder)?;
        let jobs = self.jobs()?;
        let live = jobs.iter().filter(|job| !job.is_held).map(|job| job.shard);
        let live: BTreeSet<_> = live.collect();
        let shards = &self.unfinished()? - &live;
        if !shards.is_empty() {
            let _ = fs::remove_file(self.folder.join(COLLECTED));
            commands::submit(self.settings, self.name(), &self.folder, &shards)?;
        }
        Ok(shards.len())
    }

    /// Waits until each shard has a result, has left the queue or is held, or the user interrupts. It then
    /// cancels what is left, such as the second attempt at a shard whose first has finished after all.
    pub(super) fn wait(&self, context: &Context) -> Result<()> {
        let interrupt = &context.interrupt;
        let began = Instant::now();
        let mut queued = Vec::<Queued>::new();
        let mut next = began;
        let mut answered = began;
        let mut alive = began;
        let mut working = began;
        while interrupt.check().is_ok() {
            let now = Instant::now();
            if now >= next {
                next = now + (began.elapsed() / 10).clamp(Duration::from_secs(1), RAREST_ASKING);
                match commands::queue(self.name()) {
                    Ok(found) => (queued, answered) = (found, now),
                    Err(_) if answered.elapsed() < PATIENCE => alive = Instant::now(),
                    Err(failure) => {
                        return Err(
                            failure.about("the jobs may still run, and --resume waits for them")
                        );
                    }
                }
            }
            let unfinished = self.unfinished()?;
            queued.retain(|job| unfinished.contains(&job.shard));
            let done = self.shards() - unfinished.len();
            context.emit(Progress::Waiting {
                fraction: done as f64 / self.shards() as f64,
                message: &format!(
                    "{done} of {} done{}",
                    self.shards(),
                    describe_queue(&queued)
                ),
            });
            if can_progress(&queued) {
                alive = now;
            }
            if !queued.iter().all(|job| job.is_ending) {
                working = now;
            }
            if unfinished.is_empty() || answered > alive + LAG || answered > working + PATIENCE {
                self.log_stuck(&queued);
                break;
            }
            // The file system is shared too.
            let pause = (began.elapsed() / 20).clamp(4 * Interrupt::POLL, Duration::from_secs(2));
            // An interruption ends the loop.
            let _ = interrupt.sleep(pause.saturating_sub(now.elapsed()));
        }
        // Results are worth more than tidiness, and a second attempt ends by itself.
        commands::cancel(self.name()).or_else(|failure| {
            if interrupt.check().is_ok() {
                Ok(())
            } else {
                Err(failure)
            }
        })
    }

    /// A job that never began has no other log to say why its shard is lost.
    fn log_stuck(&self, queued: &[Queued]) {
        for job in queued.iter().filter(|job| job.is_waiting) {
            let log = self.folder.join(format!("{}.log", job.shard));
            let note = format!(
                "cancelled, since Slurm would not start it ({}); `sinfo -R` shows failed nodes",
                job.place
            );
            // Without the note, the shard is still reported as lost.
            let file = File::options().create(true).append(true).open(log);
            let _ = file.and_then(|mut file| writeln!(file, "{note}"));
        }
    }

    /// Each shard's file, or why it has none.
    pub fn results(&self) -> Vec<Result<PathBuf, Lost>> {
        let result = |shard| {
            let [done, log] =
                ["done", "log"].map(|ending| self.folder.join(format!("{shard}.{ending}")));
            if done.exists() {
                return Ok(done);
            }
            let log = if log.exists() {
                format!("its log ends:{}", log_tail(&log))
            } else {
                format!(
                    "it was cancelled before it began, or its node cannot write to {}",
                    self.folder.display()
                )
            };
            Err(Lost { log })
        };
        (0..self.manifest.shards).map(result).collect()
    }

    /// Removes a batch whose results are kept elsewhere. A batch that lacks any stays, to be resumed.
    pub fn close(self) {
        if self.unfinished().is_ok_and(|shards| shards.is_empty()) {
            let _ = fs::remove_dir_all(&self.folder);
        } else {
            let _ = fs::write(self.folder.join(COLLECTED), "");
        }
    }
}

/// Where the jobs run, and why the others wait, to put after a count of those that are done.
fn describe_queue(queued: &[Queued]) -> String {
    let places = |is_waiting: bool| {
        let jobs = queued
            .iter()
            .filter(|job| job.is_waiting == is_waiting && job.place != "None");
        let places = jobs.map(|job| &job.place).sorted().dedup().join(", ");
        (!places.is_empty()).then_some(places)
    };
    let waiting = queued.iter().filter(|job| job.is_waiting).count();
    let parts = [
        places(false).map(|nodes| format!(", running on {nodes}")),
        (waiting > 0).then(|| format!(", {waiting} waiting")),
        places(true).map(|reasons| format!(" ({reasons})")),
    ];
    parts.into_iter().flatten().collect()
}

/// Whether any of these jobs may still end by itself. A failed prolog holds its job and drains its
/// node, so once a job is held, those that are left without nodes are not awaited either.
fn can_progress(queued: &[Queued]) -> bool {
    let is_resubmitted = |held: &Queued| {
        let mut attempts = queued.iter().filter(|job| job.shard == held.shard);
        attempts.any(|job| !job.is_held)
    };
    let has_failed = queued.iter().any(|job| job.is_held && !is_resubmitted(job));
    let is_stuck = |job: &Queued| job.is_held || (has_failed && job.lacks_nodes());
    !queued.iter().all(is_stuck)
}
