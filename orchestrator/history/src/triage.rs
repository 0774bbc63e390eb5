//! What people can do to a regression. Every action is logged.

use rusqlite::{Connection, params};
use serde::Deserialize;

use crate::upload::check_length;
use crate::{Error, Moment, Result, Sql, State, check_text, group, note, view};

const LONGEST_COMMENT: usize = 10_000;

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
pub enum Action {
    State {
        state: State,
    },
    Comment {
        text: String,
    },
    /// An absent or empty name unassigns the regression.
    Assign {
        assignee: Option<String>,
    },
    Rename {
        title: String,
    },
    Link {
        url: String,
    },
    Unlink {
        url: String,
    },
    Merge {
        into: i64,
    },
    /// Moves these changes to a new regression.
    Split {
        changes: Vec<i64>,
    },
}

impl Action {
    /// Gives the regression to look at next: the new one after a split, and the other after a merge.
    pub fn apply(&self, db: &Connection, id: i64, actor: &str) -> Result<i64> {
        let regression = unmerged(db, id)?;
        let log = |kind, text: &str| note(db, id, Some(actor), kind, text);
        match self {
            Action::State { state } => {
                let sql = "UPDATE regressions SET state = ?, left_state = NULL WHERE id = ?";
                db.run(sql, params![state, id])?;
                let old = regression.state;
                log("state", &format!("moved it from {old} to {state}"))?;
            }
            Action::Comment { text } => log("comment", &comment(text)?)?,
            Action::Assign { assignee } => {
                let name = assignee
                    .as_deref()
                    .map(str::trim)
                    .filter(|name| !name.is_empty());
                name.map_or(Ok(()), |name| check_text("the assignee", name, 100))?;
                let sql = "UPDATE regressions SET assignee = ? WHERE id = ?";
                db.run(sql, params![name, id])?;
                let name = name.unwrap_or("nobody");
                log("assigned", &format!("assigned it to {name}"))?;
            }
            Action::Rename { title } => {
                check_text("the title", title, 200)?;
                let sql = "UPDATE regressions SET title = ? WHERE id = ?";
                db.run(sql, params![title.trim(), id])?;
                log("renamed", &format!("renamed it to {}", title.trim()))?;
            }
            Action::Link { url } => {
                let url = address(url)?;
                let sql = "INSERT OR IGNORE INTO links VALUES (?, ?)";
                db.run(sql, params![id, url])?;
                log("linked", &format!("linked {url}"))?;
            }
            Action::Unlink { url } => {
                let url = address(url)?;
                let sql = "DELETE FROM links WHERE regression = ? AND url = ?";
                if db.run(sql, params![id, url])? == 0 {
                    return Err(Error::input(format!(
                        "regression {id} has no link to {url}; check the address"
                    )));
                }
                log("unlinked", &format!("unlinked {url}"))?;
            }
            Action::Merge { into } => return merge(db, actor, &regression, *into),
            Action::Split { changes } => return split(db, actor, id, changes),
        }
        Ok(id)
    }
}

fn unmerged(db: &Connection, id: i64) -> Result<view::Regression> {
    let regression = view::regression(db, id)?;
    match regression.merged_into {
        Some(other) => Err(Error::input(format!(
            "regression {id} was merged into {other}; use that one"
        ))),
        None => Ok(regression),
    }
}

fn comment(text: &str) -> Result<String> {
    let text = text.trim().replace("\r\n", "\n");
    let flat = text.replace(['\n', '\t'], " ");
    check_length("the comment", &flat, "a text", LONGEST_COMMENT)?;
    Ok(text)
}

/// Accepts only HTTP and HTTPS, since any other could run code from a page.
fn address(text: &str) -> Result<String> {
    check_text("the link", text, 2000)?;
    let url = url::Url::parse(text.trim()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(String::from).ok_or_else(|| {
        Error::input(format!(
            "{text:.80?} is no link; begin it with https:// or http://"
        ))
    })
}

/// The regression `into` keeps its state, and shows both logs.
fn merge(db: &Connection, actor: &str, regression: &view::Regression, into: i64) -> Result<i64> {
    let id = regression.id;
    let other = unmerged(db, into)?;
    if id == into || regression.engine != other.engine {
        return Err(Error::input(format!(
            "regression {id} can be merged only into another one of {}; give its number",
            regression.engine
        )));
    }
    for sql in [
        "UPDATE changes SET regression = ?2 WHERE regression = ?1",
        "INSERT OR IGNORE INTO links SELECT ?2, url FROM links WHERE regression = ?1",
        "UPDATE regressions SET merged_into = ?2 WHERE id = ?1 OR merged_into = ?1",
        "UPDATE regressions SET assignee = coalesce(assignee, (SELECT assignee FROM regressions WHERE id = ?1)) WHERE id = ?2",
    ] {
        db.run(sql, [id, into])?;
    }
    let log = |id, text: String| note(db, id, Some(actor), "merged", &text);
    log(id, format!("merged it into #{into}"))?;
    log(into, format!("merged #{id} into it"))?;
    group::refresh(db, into).map(|()| into)
}

fn split(db: &Connection, actor: &str, id: i64, changes: &[i64]) -> Result<i64> {
    let all: Vec<i64> = db.column("SELECT id FROM changes WHERE regression = ?", [id])?;
    if let Some(stray) = changes.iter().find(|change| !all.contains(change)) {
        return Err(Error::input(format!(
            "regression {id} has no change {stray}; choose among its own"
        )));
    }
    if changes.is_empty() || all.iter().all(|change| changes.contains(change)) {
        return Err(Error::input(format!(
            "a split takes some of regression {id}'s changes and leaves some; choose those to take"
        )));
    }
    let new = db.number(
        "INSERT INTO regressions (engine, state, condition, left_state, is_split_off, created)
         SELECT engine, state, condition, left_state, 1, ? FROM regressions WHERE id = ? RETURNING id",
        params![Moment::now(), id],
    )?;
    for &change in changes {
        group::assign(db, Some(new), change)?;
    }
    let log = |id, text: String| note(db, id, Some(actor), "split", &text);
    log(id, format!("split #{new} off it"))?;
    log(new, format!("split it off #{id}"))?;
    group::refresh(db, id)?;
    group::refresh(db, new).map(|()| new)
}
