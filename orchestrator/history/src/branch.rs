//! Places an engine's revisions on a git branch, and stores the branch's commits.

use std::collections::HashSet;

use etalon_support::{Git, is_commit};
use itertools::chain;
use rusqlite::{Connection, params};

use crate::revision::Name;
use crate::{Moment, Result, Sql, order, record};

/// The line of history that series follow.
pub(crate) struct Branch<'a> {
    pub git: Git<'a>,
    /// `None` is the default branch.
    pub name: Option<String>,
    /// A whole commit id.
    pub tip: String,
}

record! {
    struct Unplaced {
        id: i64,
        name: String,
        commit_id: Option<String>,
    }
}

impl Branch<'_> {
    /// Orders the engine's revisions by this branch. If that fails, the order stays as it was, and
    /// the caller's transaction can go on.
    pub(crate) fn place_revisions(&self, db: &Connection, engine: &str) -> Result<()> {
        db.execute_batch("SAVEPOINT learning")?;
        self.place(db, engine).inspect_err(|_| {
            // This fails only where SQLite has rolled back the whole transaction by itself.
            let _ = db.execute_batch("ROLLBACK TO learning");
        })?;
        Ok(db.execute_batch("RELEASE learning")?)
    }

    fn place(&self, db: &Connection, engine: &str) -> Result<()> {
        let mark = tip_mark(engine);
        let mut tip = self.tip.clone();
        let is_same_branch = self.name == followed(db, engine)?;
        match db.mark(&mark)?.filter(|_| is_same_branch) {
            // This clone has nothing new, or is behind.
            Some(old) if place_of(db, engine, &tip)?.is_some() => tip = old,
            Some(old) if self.extends(&old)? => self.store(db, engine, &format!("{old}..{tip}"))?,
            _ => {
                db.run("DELETE FROM commits WHERE engine = ?", [engine])?;
                let sql = "UPDATE revisions SET place = NULL WHERE engine = ?";
                db.run(sql, [engine])?;
                self.store(db, engine, &tip)?;
            }
        }
        db.set_mark(&mark, &tip)?;
        let name = self.name.as_deref().unwrap_or_default();
        db.set_mark(&branch_mark(engine), name)?;
        let unplaced: Vec<Unplaced> = db.rows(
                "SELECT * FROM revisions WHERE engine = ? AND place IS NULL AND name NOT LIKE '%+dirty'",
                [engine],
            )?;
        for (revision, commit) in unplaced.iter().zip(self.resolve(&unplaced)?) {
            let Some(commit) = commit else { continue };
            let mut place = place_of(db, engine, &commit)?;
            let is_release = !Name::parse(&revision.name).is_commit();
            // A release lies on a branch of its own, and stands where that began.
            if place.is_none()
                && is_release
                && let Some(fork) = self.git.merge_base([&commit, &tip])?
            {
                place = place_of(db, engine, &fork)?;
            }
            let sql = "SELECT is_side FROM commits WHERE engine = ? AND id = ?";
            let is_side = !is_release && db.value(sql, [engine, &commit])? == Some(true);
            db.run(
                "UPDATE revisions SET commit_id = ?, place = ?, is_aside = ? WHERE id = ?",
                params![commit, place, place.is_none() || is_side, revision.id],
            )?;
        }
        order::renumber(db, engine)
    }

    /// A merged branch's commits stand together, just before the merge.
    fn store(&self, db: &Connection, engine: &str, range: &str) -> Result<()> {
        let format = "--format=%H%n%ct%n%aN%n%aE%n%s";
        let log = self.git.checked(&[
            "log",
            "--topo-order",
            "--reverse",
            "--no-show-signature",
            "-z",
            format,
            range,
            "--",
        ])?;
        let first_parents = self
            .git
            .checked_text(&["rev-list", "--first-parent", range, "--"])?;
        let first_parents: HashSet<&str> = first_parents.lines().collect();
        let first = db.number("SELECT count(*) FROM commits WHERE engine = ?", [engine])?;
        let log = String::from_utf8_lossy(&log);
        for (place, entry) in (first..).zip(log.split_terminator('\0')) {
            if let [id, seconds, author, email, subject] =
                entry.splitn(5, '\n').collect::<Vec<_>>()[..]
            {
                let date = Moment(seconds.parse::<i64>().unwrap_or(0).saturating_mul(1000));
                let is_side = !first_parents.contains(id);
                let row = params![engine, place, id, date, author, email, subject, is_side];
                db.run("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
            }
        }
        Ok(())
    }

    /// Whether first parents lead from the tip to `old`.
    fn extends(&self, old: &str) -> Result<bool> {
        if !self.git.descends(&self.tip, old)? {
            return Ok(false);
        }
        let range = format!("{old}..{}", self.tip);
        let lines =
            self.git
                .checked_text(&["rev-list", "--first-parent", "--parents", &range, "--"])?;
        Ok(lines.lines().last().and_then(|line| line.split(' ').nth(1)) == Some(old))
    }

    /// Gives each revision's commit, if the repository has it.
    fn resolve(&self, revisions: &[Unplaced]) -> Result<Vec<Option<String>>> {
        let queries = revisions.iter().flat_map(|revision| {
            let name = Name::parse(&revision.name);
            let id = revision.commit_id.as_deref().filter(|id| is_commit(id));
            let id = id.or(name.commit).map(String::from);
            // Only tags are looked for, since a branch moves.
            let is_plain = !revision
                .name
                .contains(|c: char| c.is_whitespace() || "~^:@{".contains(c));
            let tags =
                ["", "v"].map(|start| is_plain.then(|| format!("refs/tags/{start}{}", name.clean)));
            chain!([id], tags)
        });
        let queries: String = queries
            .map(|query| query.map_or("-\n".into(), |query| query + "^{commit}\n"))
            .collect();
        let answers = (self.git.fed(queries.as_bytes()))
            .checked_text(&["cat-file", "--batch-check=%(objectname)"])?;
        let answers: Vec<_> = answers.lines().collect();
        let found = |lines: &[&str]| Some(lines.iter().find(|line| is_commit(line))?.to_string());
        Ok(answers.chunks(3).map(found).collect())
    }
}

/// The engines that have revisions for which their repository could say more.
pub(crate) fn unplaced_engines(db: &Connection) -> Result<Vec<String>> {
    db.column(
        "SELECT DISTINCT engine FROM revisions WHERE place IS NULL AND name NOT LIKE '%+dirty'",
        [],
    )
}

/// The branch that was last named for this engine.
pub(crate) fn followed(db: &Connection, engine: &str) -> Result<Option<String>> {
    let name = db.mark(&branch_mark(engine))?;
    Ok(name.filter(|name| !name.is_empty()))
}

/// Whether a repository has ever ordered this engine's revisions.
pub(crate) fn has_been_ordered(db: &Connection, engine: &str) -> Result<bool> {
    Ok(db.mark(&tip_mark(engine))?.is_some())
}

fn branch_mark(engine: &str) -> String {
    format!("branch {engine}")
}

fn tip_mark(engine: &str) -> String {
    format!("tip {engine}")
}

fn place_of(db: &Connection, engine: &str, commit: &str) -> Result<Option<i64>> {
    db.value(
        "SELECT place FROM commits WHERE engine = ? AND id = ?",
        [engine, commit],
    )
}
