//! Our one comment on a pull request: its latest result, and the jobs that wait.

use etalon_history::{Database, Moment, Result, Sql, record};
use etalon_report::markdown_text;
use etalon_workspace::Failure;
use rusqlite::{Connection, params};

use super::github::Setback;
use super::{GitHub, Job, SELECT};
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

/// After this job has changed.
pub(super) fn outdate(db: &Connection, job: i64) -> Result<()> {
    db.run(
        "INSERT INTO replies (repository, pull_request, due) SELECT repository, pull_request, ?1 FROM jobs WHERE id = ?2
         ON CONFLICT DO UPDATE SET version = version + 1, attempts = 0, due = ?1",
        params![Moment::now(), job],
    )
    .map(drop)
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
        let place = (&*reply.repository, reply.pull_request);
        let sql = format!(
            "{SELECT} WHERE (repository, pull_request) = (?, ?) ORDER BY finished DESC, id DESC"
        );
        let jobs: Vec<Job> = database.read(|db| db.rows(&sql, place))?;
        // Several servers may answer one pull request.
        let mark = format!(
            "<!-- etalon {} -->",
            self.app.url.host_str().unwrap_or_default()
        );
        let body = compose(&mark, &jobs, |job| {
            self.app.link(&format!("jobs/{}", job.id))
        });
        let attempts = reply.attempts + 1;
        let (comment, due, error) = match self.github.post(place, reply.comment, [&mark, &body]) {
            Ok(comment) => (Some(comment), None, None),
            Err(Setback::Later(why)) => (reply.comment, Some(Moment::now()), Some(why)),
            Err(Setback::Refused(_, why)) => (
                reply.comment,
                (attempts < MOST_ATTEMPTS).then(|| Moment::now() + backoff(attempts)),
                Some(why),
            ),
        };
        database.write(|db| {
            db.run(
                "UPDATE replies SET comment = ?, error = ?, attempts = ?, due = iif(version = ?, ?, due)
                 WHERE (repository, pull_request) = (?, ?)",
                params![comment, error, attempts, reply.version, due, place.0, place.1],
            )
        })?;
        error.map_or(Ok(()), |why| {
            Err(Failure::environment(format!("{}#{}: {why}", place.0, place.1)).into())
        })
    }
}

/// `jobs` has the last to finish first.
fn compose(mark: &str, jobs: &[Job], link: impl Fn(&Job) -> String) -> String {
    let about = |job: &Job| {
        format!(
            "[Job {}]({}), for {}",
            job.id,
            link(job),
            silenced(&markdown_text(&job.requester))
        )
    };
    let waiting = jobs.iter().filter(|job| job.finished.is_none()).take(20);
    let mut text = format!("{mark}\n");
    text.extend(waiting.map(|job| format!("{}, will measure {}.\n\n", about(job), job.commit)));
    let mut finished = jobs.iter().filter(|job| job.finished.is_some());
    let Some(job) = finished.next() else {
        return text;
    };
    // A mistyped request has no commit, and does not push the last result out.
    let earlier = finished.find(|own| job.commit.is_empty() && !own.commit.is_empty());
    let outcome = |job: &Job| match &job.report {
        Some(report) => format!(
            "{}, measured {} against its base.\n\n{}",
            about(job),
            job.commit,
            silenced(report)
        ),
        // Indented lines are code, whatever they hold.
        None => {
            let lines = job.error.iter().flat_map(|error| error.split(['\n', '\r']));
            format!(
                "{}, failed:\n\n{}",
                about(job),
                String::from_iter(lines.map(|line| format!("    {line}\n")))
            )
        }
    };
    text += &outcome(job);
    text.extend(earlier.map(|own| format!("\n{}", outcome(own))));
    clipped(text, &link(earlier.unwrap_or(job)))
}

/// A zero-width space keeps a name from calling anyone.
fn silenced(text: &str) -> String {
    let mut last = ' ';
    let pieces = text.chars().flat_map(|c| {
        let is_mention = c == '@' && !last.is_ascii_alphanumeric();
        last = c;
        [c].into_iter().chain(is_mention.then_some('\u{200b}'))
    });
    pieces.collect()
}

/// At the end of a line, with what was open closed.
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
            silenced("@a wasmtime@main (@b/c)"),
            "@\u{200b}a wasmtime@main (@\u{200b}b/c)"
        );
    }
}
