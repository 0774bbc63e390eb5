//! Our one comment on a pull request: its latest result, and the jobs that wait.

use etalon_history::{Database, Moment, Result, Sql, record};
use etalon_report::markdown_text;
use etalon_support::Failure;
use itertools::chain;
use rusqlite::{Connection, params};

use super::github::{GitHub, GitHubError};
use super::queue::{Job, SELECT};
use crate::app::App;
use crate::background::backoff;

/// GitHub takes 65,536 characters. Counting bytes errs on the safe side.
const LONGEST: usize = 65_536;
/// A refusal may be a token that has run out, so it is tried again for a day.
const MOST_ATTEMPTS: u32 = 35;

record! {
    struct Reply {
        repository: String,
        pull_request: u32,
        comment: Option<i64>,
        version: i64,
        attempts: u32,
    }
}

pub(crate) struct Poster<'a> {
    pub(crate) app: &'a App,
    pub(crate) github: &'a GitHub,
}

impl Poster<'_> {
    pub(crate) fn step(&self, database: &mut Database) -> Result<()> {
        let due = |db: &Connection| {
            db.row::<Reply>(
                "SELECT * FROM replies WHERE due <= ? ORDER BY due LIMIT 1",
                [Moment::now()],
            )
        };
        let Some(reply) = database.read(due)?.filter(|_| self.github.is_ready()) else {
            return Ok(());
        };
        let repository = &reply.repository;
        let number = reply.pull_request;
        let sql = format!(
            "{SELECT} WHERE (repository, pull_request) = (?, ?) ORDER BY finished DESC, id DESC"
        );
        let jobs: Vec<Job> = database.read(|db| db.rows(&sql, (repository, number)))?;
        // Several servers may answer one pull request.
        let host = self.app.url.host_str().unwrap_or_default();
        let mark = format!("<!-- etalon {host} -->");
        let body = compose(&mark, &jobs, |job| {
            self.app.link(&format!("jobs/{}", job.id))
        });
        let attempts = reply.attempts + 1;
        let (comment, due, error) =
            match self
                .github
                .post(repository, number, reply.comment, &mark, &body)
            {
                Ok(comment) => (Some(comment), None, None),
                Err(GitHubError::Later(why)) => (reply.comment, Some(Moment::now()), Some(why)),
                Err(GitHubError::Refused(_, why)) => (
                    reply.comment,
                    (attempts < MOST_ATTEMPTS).then(|| Moment::now() + backoff(attempts)),
                    Some(why),
                ),
            };
        database.write(|db| {
            db.run(
                "UPDATE replies SET comment = ?, error = ?, attempts = ?, due = iif(version = ?, ?, due)
                 WHERE (repository, pull_request) = (?, ?)",
                params![comment, error, attempts, reply.version, due, repository, number],
            )
        })?;
        error.map_or(Ok(()), |why| {
            Err(Failure::environment(format!("{repository}#{number}: {why}")).into())
        })
    }
}

/// `jobs` has the last to finish first.
fn compose(mark: &str, jobs: &[Job], link: impl Fn(&Job) -> String) -> String {
    let about = |job: &Job| {
        let requester = without_mentions(&markdown_text(&job.requester));
        format!("[Job {}]({}), for {requester}", job.id, link(job))
    };
    let waiting = jobs.iter().filter(|job| job.finished.is_none()).take(20);
    let mut text = format!("{mark}\n");
    text.extend(waiting.map(|job| format!("{}, will measure {}.\n\n", about(job), job.commit)));
    let mut finished = jobs.iter().filter(|job| job.finished.is_some());
    let Some(job) = finished.next() else {
        return text;
    };
    // A mistyped request has no commit, and does not push the last result out.
    let earlier = finished.find(|other| job.commit.is_empty() && !other.commit.is_empty());
    let outcome = |job: &Job| match &job.report {
        Some(report) => format!(
            "{}, measured {} against its base.\n\n{}",
            about(job),
            job.commit,
            without_mentions(report)
        ),
        // Indented lines are code, whatever they hold.
        None => {
            let lines = job.error.iter().flat_map(|error| error.split(['\n', '\r']));
            let code: String = lines.map(|line| format!("    {line}\n")).collect();
            format!("{}, failed:\n\n{code}", about(job))
        }
    };
    text += &outcome(job);
    text.extend(earlier.map(|other| format!("\n{}", outcome(other))));
    clipped(text, &link(earlier.unwrap_or(job)))
}

/// A zero-width space keeps a name from calling anyone.
fn without_mentions(text: &str) -> String {
    let mut last = ' ';
    let pieces = text.chars().flat_map(|c| {
        let is_mention = c == '@' && !last.is_ascii_alphanumeric();
        last = c;
        chain!([c], is_mention.then_some('\u{200b}'))
    });
    pieces.collect()
}

/// Cuts a long comment at the end of a line, and closes an open `<details>`.
fn clipped(mut text: String, link: &str) -> String {
    if text.len() <= LONGEST {
        return text;
    }
    let ending = format!("\n\nThe rest is too long for a comment. [See all of it]({link}).\n");
    text.truncate(text.floor_char_boundary(LONGEST.saturating_sub(ending.len() + 20)));
    text.truncate(text.rfind('\n').unwrap_or(0));
    if text.rfind("\n<details>") > text.rfind("\n</details>") {
        text += "\n\n</details>";
    }
    text + &ending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_report_is_cut_between_rows_and_points_to_the_rest() {
        let text = clipped(
            format!("a\n<details>\n{}</details>\n", "| é | 1 |\n".repeat(20_000)),
            "there",
        );
        assert!((LONGEST - 100..=LONGEST).contains(&text.len()));
        assert!(text.ends_with("| é | 1 |\n\n</details>\n\nThe rest is too long for a comment. [See all of it](there).\n"));
    }

    #[test]
    fn only_what_could_call_somebody_is_changed() {
        assert_eq!(
            without_mentions("@a wasmtime@main (@b/c)"),
            "@\u{200b}a wasmtime@main (@\u{200b}b/c)"
        );
    }
}
