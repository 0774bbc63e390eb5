//! The queue of jobs, and who may add to it.

use std::fmt::Display;

use etalon_history::view::{Listing, Query};
use etalon_history::{Error, Moment, Result, Sql, record};
use etalon_support::{Failure, is_commit};
use etalon_workspace::{PullRequestSettings, is_name};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::problem::Problem;

record! {
    #[derive(Serialize)]
    pub(crate) struct Job {
        pub(super) id: i64,
        pub(super) repository: String,
        pub(super) pull_request: u32,
        pub(super) commit: String,
        pub(super) targets: String,
        pub(super) requester: String,
        /// `queued`, `running`, `done` or `failed`.
        state: String,
        pub(super) attempts: u32,
        created: Moment,
        pub(super) finished: Option<Moment>,
        /// In Markdown.
        pub(super) report: Option<String>,
        pub(super) error: Option<String>,
        /// Why the comment is not up to date.
        comment_error: Option<String>,
    }
}

pub(super) const SELECT: &str = "
    SELECT id, repository, pull_request, commit_id AS \"commit\", targets, requester, state, jobs.attempts, created,
           finished, report, jobs.error, replies.error AS comment_error
    FROM jobs JOIN replies USING (repository, pull_request)";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub(super) repository: String,
    pub(super) pull_request: u32,
    pub(super) commit: String,
    #[serde(default)]
    pub(super) targets: Vec<String>,
}

pub(crate) fn settings(app: &App) -> Result<&PullRequestSettings, Problem> {
    let settings = app.settings.pull_requests.as_ref();
    settings.ok_or_else(|| {
        Problem::forbidden("pull requests are off; set `server.pull_requests` in etalon.yaml")
    })
}

pub(super) fn unlisted(what: impl Display, key: &str) -> Problem {
    Problem::forbidden(format!(
        "{what} is not listed; add it to `server.pull_requests.{key}`"
    ))
}

impl Request {
    /// Refuses a repository that is not listed, and spells one that is as the settings do.
    pub(super) fn permit(mut self, settings: &PullRequestSettings) -> Result<Self, Problem> {
        let listed = settings
            .repositories
            .keys()
            .find(|name| name.eq_ignore_ascii_case(&self.repository));
        self.repository = listed
            .ok_or_else(|| unlisted(format_args!("{:.100?}", self.repository), "repositories"))?
            .clone();
        Ok(self)
    }

    pub(super) fn check(&self) -> Result<(), Failure> {
        // A branch can be pushed to after the review, and so can a commit with the same first digits.
        if !is_commit(&self.commit) {
            return Err(Failure::input(
                "the request names no whole commit id; give all 40 digits of the one that you have reviewed",
            ));
        }
        let is_target = |target: &&String| {
            !target.ends_with(".wasm")
                && !target.ends_with(".suite")
                && target.splitn(2, '/').all(is_name)
        };
        match self.targets.iter().find(|target| !is_target(target)) {
            Some(target) => Err(Failure::input(format!(
                "{target:.80?} is no target; give the name of a benchmark or a suite"
            ))),
            None => Ok(()),
        }
    }

    /// Checks a request that came through the API with a token of this account.
    pub(crate) fn admit(
        self,
        settings: &PullRequestSettings,
        account: &str,
    ) -> Result<Self, Problem> {
        let mut accounts = settings.accounts.iter();
        if !accounts.any(|name| name.eq_ignore_ascii_case(account)) {
            return Err(unlisted(format_args!("{account:?}"), "accounts"));
        }
        let request = self.permit(settings)?;
        request.check()?;
        Ok(request)
    }
}

/// A request with a `fault` is kept as a failed job, so that the pull request hears why. One that is
/// waiting already is not queued twice.
pub(crate) fn enqueue(
    db: &Connection,
    request: &Request,
    requester: &str,
    fault: Option<&str>,
) -> Result<i64> {
    let repository = &request.repository;
    let pull_request = request.pull_request;
    let (commit, targets) = match fault {
        None => (&*request.commit, request.targets.join(" ")),
        Some(_) => ("", String::new()),
    };
    let waiting = db.value(
        "SELECT id FROM jobs WHERE (repository, pull_request, commit_id, targets) = (?, ?, ?, ?) AND finished IS NULL",
        params![repository, pull_request, commit, targets],
    )?;
    if let Some(id) = waiting {
        return Ok(id);
    }
    let id = db.number(
        "INSERT INTO jobs (repository, pull_request, commit_id, targets, requester, created) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        params![repository, pull_request, commit, targets, requester, Moment::now()],
    )?;
    match fault {
        Some(fault) => finish(db, id, Err(fault))?,
        None => mark_comment_stale(db, id)?,
    }
    Ok(id)
}

pub(super) fn finish(db: &Connection, id: i64, outcome: Result<&str, &str>) -> Result<()> {
    db.run(
        "UPDATE jobs SET state = iif(?1 IS NULL, 'failed', 'done'), report = ?1, error = ?2, finished = ?3 WHERE id = ?4",
        params![outcome.ok(), outcome.err(), Moment::now(), id],
    )?;
    mark_comment_stale(db, id)
}

/// Marks the comment on this job's pull request as due for an update.
fn mark_comment_stale(db: &Connection, job: i64) -> Result<()> {
    db.run(
        "INSERT INTO replies (repository, pull_request, due) SELECT repository, pull_request, ?1 FROM jobs WHERE id = ?2
         ON CONFLICT DO UPDATE SET version = version + 1, attempts = 0, due = ?1",
        params![Moment::now(), job],
    )
    .map(drop)
}

pub(crate) fn job(db: &Connection, id: i64) -> Result<Job> {
    let found = db.row(&format!("{SELECT} WHERE id = ?"), [id])?;
    found.ok_or_else(|| Error::Missing(format!("there is no job {id}; see the list of jobs")))
}

/// Lists the jobs, the latest first.
pub(crate) fn list(db: &Connection, query: &Query) -> Result<Listing<Job>> {
    let text = "concat_ws(' ', repository, pull_request, commit_id, requester, state)";
    query.list(db, &format!("{SELECT} WHERE true"), text, "id DESC")
}
