//! Takes the jobs one at a time.

use etalon_history::{Database, Result, Sql};
use etalon_runner::RunRequest;
use etalon_support::{Failure, Fault, is_commit};
use etalon_workspace::Context;

use super::compare::{Comparison, compare};
use super::github::{GitHub, GitHubError};
use super::jail::Jail;
use super::queue::{Job, SELECT, finish};
use crate::app::App;
use crate::problem::Problem;
use crate::task;

/// A job that brings the machine down must not do so for ever.
const MOST_ATTEMPTS: u32 = 3;

/// Parses a repository's `arguments`, which are options of `etalon run`.
pub(crate) type ParseArguments = fn(&[String]) -> etalon_support::Result<RunRequest>;

pub(crate) struct Runner<'a> {
    pub(crate) context: &'a Context,
    pub(crate) app: &'a App,
    pub(crate) github: &'a GitHub,
    pub(crate) jail: &'a Jail<'a>,
    pub(crate) parse_arguments: ParseArguments,
}

impl Runner<'_> {
    /// A job that is marked as running was cut off by a restart, and runs again.
    pub(crate) fn step(&self, database: &mut Database) -> Result<()> {
        let sql = format!("{SELECT} WHERE finished IS NULL ORDER BY id LIMIT 1");
        let next = database.read(|db| db.row::<Job>(&sql, []))?;
        let Some(job) = next.filter(|_| self.github.is_ready()) else {
            return Ok(());
        };
        let mark = |database: &mut Database, state: &str, attempts: u32| {
            let sql = "UPDATE jobs SET state = ?, attempts = ? WHERE id = ?";
            database.write(|db| db.run(sql, (state, attempts, job.id)))
        };
        let outcome = match self.comparison(&job) {
            Err(GitHubError::Later(why)) => return Err(Failure::environment(why).into()),
            Err(GitHubError::Refused(_, why)) => Err(why),
            Ok(comparison) => {
                mark(database, "running", job.attempts + 1)?;
                self.context.note(format_args!(
                    "job {}: {}#{} at {}",
                    job.id, job.repository, job.pull_request, job.commit
                ));
                match compare(self.context, self.jail, &comparison) {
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

    fn comparison<'a>(&'a self, job: &'a Job) -> Result<Comparison<'a>, GitHubError> {
        let refuse = |why: String| GitHubError::Refused(reqwest::StatusCode::BAD_REQUEST, why);
        let name = &job.repository;
        let commit = &job.commit;
        if job.attempts >= MOST_ATTEMPTS {
            return Err(refuse(format!(
                "the server went down {MOST_ATTEMPTS} times during this job; ask again to retry"
            )));
        }
        let settings = self.app.settings.pull_requests.as_ref();
        let repository = settings.and_then(|settings| settings.repositories.get(name));
        let repository = repository.ok_or_else(|| {
            refuse(format!(
                "{name} is no longer listed in the server's settings"
            ))
        })?;
        let base = self
            .github
            .base_of(name, job.pull_request, commit)?
            .filter(|base| is_commit(base));
        Ok(Comparison {
            url: repository.url.clone()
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
            request: (self.parse_arguments)(&repository.arguments)
                .map_err(|failure| refuse(format!("the server's `arguments` for {name} are wrong: {failure}")))?,
            repository,
        })
    }
}
