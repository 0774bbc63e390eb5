//! Learns from git where an engine's revisions stand, and who wrote what lies between them.

use std::collections::HashSet;

use etalon_model::is_commit;
use etalon_workspace::Git;
use rusqlite::{Connection, params};

use crate::revision::Name;
use crate::{Moment, Result, Sql, order, record};

/// The line of history that series follow.
pub struct Branch<'a> {
    pub git: Git<'a>,
    /// `None` for the default one.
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
    pub fn learn(&self, db: &Connection, engine: &str) -> Result<()> {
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
                db.run(
                    "UPDATE revisions SET place = NULL WHERE engine = ?",
                    [engine],
                )?;
                self.store(db, engine, &tip)?;
            }
        }
        db.set_mark(&mark, &tip)?;
        db.set_mark(
            &format!("branch {engine}"),
            self.name.as_deref().unwrap_or_default(),
        )?;
        let unplaced: Vec<Unplaced> = db.rows(
                "SELECT * FROM revisions WHERE engine = ? AND place IS NULL AND name NOT LIKE '%+dirty'",
                [engine],
            )?;
        for (own, commit) in unplaced.iter().zip(self.resolve(&unplaced)?) {
            let Some(commit) = commit else { continue };
            let mut place = place_of(db, engine, &commit)?;
            let is_release = !Name::parse(&own.name).is_commit();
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
                params![commit, place, place.is_none() || is_side, own.id],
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
        let spine = self
            .git
            .checked_text(&["rev-list", "--first-parent", range, "--"])?;
        let spine = HashSet::<&str>::from_iter(spine.lines());
        let first = db.number("SELECT count(*) FROM commits WHERE engine = ?", [engine])?;
        let log = String::from_utf8_lossy(&log);
        for (place, entry) in (first..).zip(log.split_terminator('\0')) {
            if let [id, seconds, author, email, subject] = Vec::from_iter(entry.splitn(5, '\n'))[..]
            {
                let date = Moment(seconds.parse::<i64>().unwrap_or(0).saturating_mul(1000));
                db.run(
                    "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        engine,
                        place,
                        id,
                        date,
                        author,
                        email,
                        subject,
                        !spine.contains(id)
                    ],
                )?;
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

    /// The commit of each, if the repository has it.
    fn resolve(&self, revisions: &[Unplaced]) -> Result<Vec<Option<String>>> {
        let queries = revisions.iter().flat_map(|own| {
            let name = Name::parse(&own.name);
            let id = own.commit_id.as_deref().filter(|id| is_commit(id));
            let id = id.or(name.commit).map(String::from);
            // Only tags are looked for, since a branch moves.
            let is_plain = !own
                .name
                .contains(|c: char| c.is_whitespace() || "~^:@{".contains(c));
            let tags =
                ["", "v"].map(|start| is_plain.then(|| format!("refs/tags/{start}{}", name.clean)));
            [id].into_iter().chain(tags)
        });
        let queries = String::from_iter(
            queries.map(|own| own.map_or("-\n".into(), |own| own + "^{commit}\n")),
        );
        let answers = (self.git.fed(queries.as_bytes()))
            .checked_text(&["cat-file", "--batch-check=%(objectname)"])?;
        let answers = Vec::from_iter(answers.lines());
        let found = |own: &[&str]| {
            own.iter()
                .find(|own| is_commit(own))
                .map(|own| own.to_string())
        };
        Ok(answers.chunks(3).map(found).collect())
    }
}

/// The engines that have revisions for which their repository could say more.
pub fn unplaced_engines(db: &Connection) -> Result<Vec<String>> {
    db.column(
        "SELECT DISTINCT engine FROM revisions WHERE place IS NULL AND name NOT LIKE '%+dirty'",
        [],
    )
}

/// The branch that was last named for this engine.
pub fn followed(db: &Connection, engine: &str) -> Result<Option<String>> {
    Ok(db
        .mark(&format!("branch {engine}"))?
        .filter(|name| !name.is_empty()))
}

/// Whether a repository has ever ordered this engine's revisions.
pub(crate) fn has_learnt(db: &Connection, engine: &str) -> Result<bool> {
    Ok(db.mark(&tip_mark(engine))?.is_some())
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
