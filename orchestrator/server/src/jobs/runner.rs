//! Takes the jobs one at a time.

use etalon_history::{Database, Result, Sql};
use etalon_model::{Fault, is_commit};
use etalon_workspace::{Failure, JobRepository};

use super::github::Setback;
use super::{GitHub, Job, SELECT, finish};
use crate::app::App;
use crate::problem::Problem;
use crate::{Host, task};

/// A job that brings the machine down must not do so for ever.
const MOST_ATTEMPTS: u32 = 3;

/// Both commits are whole ids.
pub struct Order<'a> {
    pub url: String,
    pub base: String,
    pub head: &'a str,
    pub targets: Vec<String>,
    pub repository: &'a JobRepository,
}

pub(crate) struct Runner<'a> {
    pub(crate) app: &'a App,
    pub(crate) github: &'a GitHub,
    pub(crate) host: &'a dyn Host,
}

impl Runner<'_> {
    /// One that is marked as running was cut off by a restart, and runs again.
    pub(crate) fn step(&self, database: &mut Database) -> Result<()> {
        let next = database.read(|db| {
            db.row::<Job>(
                &format!("{SELECT} WHERE finished IS NULL ORDER BY id LIMIT 1"),
                [],
            )
        })?;
        let Some(job) = next.filter(|_| self.github.is_ready()) else {
            return Ok(());
        };
        let mark = |database: &mut Database, state: &str, attempts: u32| {
            database.write(|db| {
                db.run(
                    "UPDATE jobs SET state = ?, attempts = ? WHERE id = ?",
                    (state, attempts, job.id),
                )
            })
        };
        let outcome = match self.order(&job) {
            Err(Setback::Later(why)) => return Err(Failure::environment(why).into()),
            Err(Setback::Refused(_, why)) => Err(why),
            Ok(order) => {
                mark(database, "running", job.attempts + 1)?;
                self.host.say(&format!(
                    "job {}: {}#{} at {}",
                    job.id, job.repository, job.pull_request, job.commit
                ));
                match self.host.compare(&order) {
                    Err(failure) if failure.fault == Fault::Interrupted => {
                        return mark(database, "queued", job.attempts).map(drop);
                    }
                    Err(failure) => Err(failure.message),
                    Ok(run) => task::report(self.app, &run).map_err(|Problem(_, why)| why),
                }
            }
        };
        database.write(|db| finish(db, job.id, outcome.as_deref().map_err(String::as_str)))
    }

    fn order<'a>(&'a self, job: &'a Job) -> Result<Order<'a>, Setback> {
        let refuse = |why: String| Setback::Refused(reqwest::StatusCode::BAD_REQUEST, why);
        let Job {
            repository: name,
            commit,
            ..
        } = job;
        if job.attempts >= MOST_ATTEMPTS {
            return Err(refuse(format!(
                "the server went down {MOST_ATTEMPTS} times during this job; ask again to retry"
            )));
        }
        let repository = self
            .app
            .settings
            .pull_requests
            .as_ref()
            .and_then(|own| own.repositories.get(name));
        let repository = repository.ok_or_else(|| {
            refuse(format!(
                "{name} is no longer listed in the server's settings"
            ))
        })?;
        let base = self
            .github
            .base_of(name, job.pull_request, commit)?
            .filter(|base| is_commit(base));
        Ok(Order {
            url: (repository.url.clone())
                .unwrap_or_else(|| format!("https://github.com/{name}.git")),
            base: base.ok_or_else(|| {
                refuse(format!(
                    "{commit} is not a commit of this pull request; name its head, or one of its first 250"
                ))
            })?,
            head: commit,
            targets: match &*job.targets {
                "" => repository.targets.clone(),
                named => named.split(' ').map(String::from).collect(),
            },
            repository,
        })
    }
}
