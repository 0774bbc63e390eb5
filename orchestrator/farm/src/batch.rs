use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use etalon_model::SCHEMA;
use etalon_workspace::process::log_tail;
use etalon_workspace::{Failure, Interrupt, IoContext, Result, SlurmSettings, write_atomically};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::slurm::{self, Queued};

/// The controller is shared, so it is asked ever less often, down to this.
const RAREST_ASKING: Duration = Duration::from_secs(15);
/// How long it may fail to answer, as while it restarts.
const PATIENCE: Duration = Duration::from_secs(300);
/// A shared file system may show a result only some time after its job has ended.
const LAG: Duration = Duration::from_secs(3);
/// The file that says that all results so far have been handed over.
const COLLECTED: &str = "collected";

#[derive(Serialize, Deserialize)]
struct Plan {
    schema: u32,
    /// Of its jobs.
    name: String,
    shards: usize,
    /// All that must be the same for its results to serve.
    question: Value,
}

pub struct Batch<'a> {
    folder: PathBuf,
    settings: &'a SlurmSettings,
    plan: Plan,
}

pub struct Headway {
    pub done: usize,
    /// The nodes that are running a shard.
    pub nodes: BTreeSet<String>,
    pub waiting: usize,
    /// Why they wait.
    pub reasons: BTreeSet<String>,
}

/// A shard that left the queue with no result.
pub struct Lost {
    /// What is known of why.
    pub log: String,
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "its shard is lost, and --resume runs it again; {}",
            self.log
        )
    }
}

impl<'a> Batch<'a> {
    /// The batch that was begun in this folder, if there is one.
    pub fn find(folder: &Path, settings: &'a SlurmSettings) -> Result<Option<Self>> {
        let path = folder.join("plan.json");
        if !path.exists() {
            return Ok(None);
        }
        let plan = serde_json::from_slice::<Plan>(&fs::read(&path).reading(&path)?)
            .ok()
            .filter(|own| own.schema == SCHEMA);
        let plan = plan.ok_or_else(|| {
            Failure::input(format!(
                "{} is damaged, or from a later release; upgrade Etalon, or remove its folder",
                path.display()
            ))
        })?;
        Ok(Some(Self {
            folder: folder.to_owned(),
            settings,
            plan,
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
        slurm::check(settings, folder)?;
        match Self::find(folder, settings)? {
            Some(earlier) => earlier.make_way()?,
            // Before any work, in case there is no Slurm.
            None => drop(slurm::queue(&name)?),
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
        let plan = Plan {
            schema: SCHEMA,
            name,
            shards: scripts.len(),
            question,
        };
        write_atomically(
            &folder.join("plan.json"),
            serde_json::to_vec(&plan).map_err(Failure::input)?,
        )?;
        Ok(Self {
            folder: folder.to_owned(),
            settings,
            plan,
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
        let mut queued = slurm::queue(self.name())?;
        queued.retain(|own| !own.is_ending);
        Ok(queued)
    }

    pub fn question(&self) -> &Value {
        &self.plan.question
    }

    pub fn name(&self) -> &str {
        &self.plan.name
    }

    pub fn shards(&self) -> usize {
        self.plan.shards
    }

    /// By listing the folder, since NFS remembers for a long time that a name was absent.
    fn unfinished(&self) -> Result<BTreeSet<usize>> {
        let names = fs::read_dir(&self.folder)
            .reading(&self.folder)?
            .flatten()
            .map(|own| own.file_name());
        let done = BTreeSet::<usize>::from_iter(
            names.filter_map(|name| name.to_str()?.strip_suffix(".done")?.parse().ok()),
        );
        Ok((0..self.plan.shards)
            .filter(|shard| !done.contains(shard))
            .collect())
    }

    /// Submits the shards that have no result, and no job or only a held one. Gives how many they are.
    pub fn submit(&self) -> Result<usize> {
        slurm::check(self.settings, &self.folder)?;
        let jobs = self.jobs()?;
        let live = jobs.iter().filter(|job| !job.is_held).map(|job| job.shard);
        let live: BTreeSet<_> = live.collect();
        let shards = &self.unfinished()? - &live;
        if !shards.is_empty() {
            let _ = fs::remove_file(self.folder.join(COLLECTED));
            slurm::submit(self.settings, self.name(), &self.folder, &shards)?;
        }
        Ok(shards.len())
    }

    /// Until each shard has a result, has left the queue or is held, or the user interrupts. It then
    /// cancels what is left, such as the second attempt at a shard whose first has finished after all.
    pub fn wait(&self, interrupt: &Interrupt, on_headway: &mut dyn FnMut(Headway)) -> Result<()> {
        let (began, mut queued) = (Instant::now(), Vec::<Queued>::new());
        let (mut next, mut answered, mut alive, mut working) = (began, began, began, began);
        while interrupt.check().is_ok() {
            let now = Instant::now();
            if now >= next {
                next = now + (began.elapsed() / 10).clamp(Duration::from_secs(1), RAREST_ASKING);
                match slurm::queue(self.name()) {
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
            queued.retain(|own| unfinished.contains(&own.shard));
            let (waiting, running): (Vec<_>, Vec<_>) =
                queued.iter().partition(|own| own.is_waiting);
            let places = |all: &[&Queued]| {
                all.iter()
                    .map(|own| own.place.clone())
                    .filter(|own| own != "None")
                    .collect()
            };
            on_headway(Headway {
                done: self.plan.shards - unfinished.len(),
                nodes: places(&running),
                waiting: waiting.len(),
                reasons: places(&waiting),
            });
            alive = if can_progress(&queued) { now } else { alive };
            working = if queued.iter().all(|own| own.is_ending) {
                working
            } else {
                now
            };
            if unfinished.is_empty() || answered > alive + LAG || answered > working + PATIENCE {
                self.log_stuck(&queued);
                break;
            }
            // The file system is shared too.
            let pause = (began.elapsed() / 20).clamp(4 * Interrupt::POLL, Duration::from_secs(2));
            while now.elapsed() < pause && interrupt.check().is_ok() {
                std::thread::sleep(Interrupt::POLL);
            }
        }
        // Results are worth more than tidiness, and a second attempt ends by itself.
        slurm::cancel(self.name()).or_else(|failure| {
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
            let log = match log.exists() {
                _ if done.exists() => return Ok(done),
                true => format!("its log ends:{}", log_tail(&log)),
                false => format!(
                    "it was cancelled before it began, or its node cannot write to {}",
                    self.folder.display()
                ),
            };
            Err(Lost { log })
        };
        (0..self.plan.shards).map(result).collect()
    }

    /// Once its results have been kept elsewhere. One that lacks any stays, to be resumed.
    pub fn close(self) {
        if self.unfinished().is_ok_and(|shards| shards.is_empty()) {
            let _ = fs::remove_dir_all(&self.folder);
        } else {
            let _ = fs::write(self.folder.join(COLLECTED), "");
        }
    }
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
