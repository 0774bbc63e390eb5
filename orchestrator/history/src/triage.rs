//! What people decide about a regression, and how it moves on by itself. All of it is logged.

use std::fmt;
use std::str::FromStr;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{Error, Moment, Result, Sql, check_text, group, record, view};

const LONGEST_COMMENT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum State {
    Detected,
    Active,
    ToVerify,
    Fixed,
    WontFix,
    Ignored,
}

impl State {
    pub const ALL: [Self; 6] = [
        Self::Detected,
        Self::Active,
        Self::ToVerify,
        Self::Fixed,
        Self::WontFix,
        Self::Ignored,
    ];

    pub fn name(self) -> &'static str {
        [
            "detected",
            "active",
            "to-verify",
            "fixed",
            "wont-fix",
            "ignored",
        ][self as usize]
    }
}

/// For people.
impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ToVerify => "to verify",
            Self::WontFix => "won't fix",
            other => other.name(),
        })
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL
            .into_iter()
            .find(|own| own.name() == text || own.to_string() == text);
        found.ok_or_else(|| {
            format!(
                "{text:.40?} is no state; give one of {}",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }
}

impl TryFrom<String> for State {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        state.name()
    }
}

impl ToSql for State {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.name().to_sql(slot)
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value
            .as_str()?
            .parse()
            .map_err(|_| FromSqlError::InvalidType)
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
pub enum Action {
    State {
        state: State,
    },
    Comment {
        text: String,
    },
    /// Nobody, if it is absent or empty.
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
    /// These go to a new regression.
    Split {
        changes: Vec<i64>,
    },
}

/// With no actor, it is Etalon's own doing. The text follows the actor's name, but for a comment.
pub fn note(
    db: &Connection,
    regression: i64,
    actor: Option<&str>,
    kind: &str,
    text: &str,
) -> Result<()> {
    let sql = "INSERT INTO log (regression, time, actor, kind, text) VALUES (?, ?, ?, ?, ?)";
    db.run(sql, params![regression, Moment::now(), actor, kind, text])
        .map(drop)
}

impl Action {
    /// Gives the regression to look at next: the new one after a split, and the other after a merge.
    pub fn apply(&self, db: &Connection, id: i64, actor: &str) -> Result<i64> {
        let own = unmerged(db, id)?;
        let log = |kind, text: &str| note(db, id, Some(actor), kind, text);
        match self {
            Action::State { state } => {
                db.run(
                    "UPDATE regressions SET state = ?, left_state = NULL WHERE id = ?",
                    params![state, id],
                )?;
                log("state", &format!("moved it from {} to {state}", own.state))?;
            }
            Action::Comment { text } => log("comment", &comment(text)?)?,
            Action::Assign { assignee } => {
                let name = assignee
                    .as_deref()
                    .map(str::trim)
                    .filter(|name| !name.is_empty());
                name.map_or(Ok(()), |name| check_text("the assignee", name, 100))?;
                db.run(
                    "UPDATE regressions SET assignee = ? WHERE id = ?",
                    params![name, id],
                )?;
                log(
                    "assigned",
                    &format!("assigned it to {}", name.unwrap_or("nobody")),
                )?;
            }
            Action::Rename { title } => {
                check_text("the title", title, 200)?;
                db.run(
                    "UPDATE regressions SET title = ? WHERE id = ?",
                    params![title.trim(), id],
                )?;
                log("renamed", &format!("renamed it to {}", title.trim()))?;
            }
            Action::Link { url } => {
                let url = address(url)?;
                db.run(
                    "INSERT OR IGNORE INTO links VALUES (?, ?)",
                    params![id, url],
                )?;
                log("linked", &format!("linked {url}"))?;
            }
            Action::Unlink { url } => {
                let url = address(url)?;
                if db.run(
                    "DELETE FROM links WHERE regression = ? AND url = ?",
                    params![id, url],
                )? == 0
                {
                    return Err(Error::input(format!(
                        "regression {id} has no link to {url}; check the address"
                    )));
                }
                log("unlinked", &format!("unlinked {url}"))?;
            }
            Action::Merge { into } => return merge(db, actor, &own, *into),
            Action::Split { changes } => return split(db, actor, id, changes),
        }
        Ok(id)
    }
}

fn unmerged(db: &Connection, id: i64) -> Result<view::Regression> {
    let own = view::regression(db, id)?;
    match own.merged_into {
        Some(other) => Err(Error::input(format!(
            "regression {id} was merged into {other}; use that one"
        ))),
        None => Ok(own),
    }
}

fn comment(text: &str) -> Result<String> {
    let text = text.trim().replace("\r\n", "\n");
    let flat = text.replace(['\n', '\t'], " ");
    check_text("the comment", &flat, LONGEST_COMMENT)
        .map_err(|failure| Error::input(failure.message.replace("one line", "a text")))?;
    Ok(text)
}

/// Only the web's schemes, since any other could run code from a page.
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

/// The other keeps its state, and shows this one's log beside its own.
fn merge(db: &Connection, actor: &str, own: &view::Regression, into: i64) -> Result<i64> {
    let (id, other) = (own.id, unmerged(db, into)?);
    if id == into || own.engine != other.engine {
        return Err(Error::input(format!(
            "regression {id} can be merged only into another one of {}; give its number",
            own.engine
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
    note(
        db,
        id,
        Some(actor),
        "merged",
        &format!("merged it into #{into}"),
    )?;
    note(
        db,
        into,
        Some(actor),
        "merged",
        &format!("merged #{id} into it"),
    )?;
    group::settle(db, into).map(|()| into)
}

fn split(db: &Connection, actor: &str, id: i64, changes: &[i64]) -> Result<i64> {
    let all: Vec<i64> = db.column("SELECT id FROM changes WHERE regression = ?", [id])?;
    if let Some(stray) = changes.iter().find(|own| !all.contains(own)) {
        return Err(Error::input(format!(
            "regression {id} has no change {stray}; choose among its own"
        )));
    }
    if changes.is_empty() || all.iter().all(|own| changes.contains(own)) {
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
        db.run(
            "UPDATE changes SET regression = ? WHERE id = ?",
            [new, change],
        )?;
    }
    note(
        db,
        id,
        Some(actor),
        "split",
        &format!("split #{new} off it"),
    )?;
    note(
        db,
        new,
        Some(actor),
        "split",
        &format!("split it off #{id}"),
    )?;
    group::settle(db, id)?;
    group::settle(db, new).map(|()| new)
}

record! {
    struct Standing {
        state: State,
        left_state: Option<State>,
        condition: String,
    }
}

/// Acts only when the condition changes, so a person who moves it back has the last word.
pub(crate) fn follow(db: &Connection, id: i64, condition: &str) -> Result<()> {
    let sql = "SELECT * FROM regressions WHERE id = ? AND condition != ? AND merged_into IS NULL";
    let Some(own) = db.row::<Standing>(sql, params![id, condition])? else {
        return Ok(());
    };
    let chosen = own.left_state.unwrap_or(own.state);
    let state = match (condition, chosen) {
        ("recovered", State::Detected | State::Active) => State::ToVerify,
        // Somebody said that it was mended, and the series agree.
        ("recovered", State::ToVerify) => State::Fixed,
        ("withdrawn", State::Detected) => State::Ignored,
        ("open", State::Fixed) => State::Detected,
        _ => chosen,
    };
    db.run(
        "UPDATE regressions SET state = ?, left_state = ?, condition = ? WHERE id = ?",
        params![state, (state != chosen).then_some(chosen), condition, id],
    )?;
    let news = match (condition, &*own.condition) {
        ("recovered", _) => "saw its series recover",
        ("withdrawn", _) => "no longer finds it",
        (_, "recovered") => "saw that not all of its series have recovered",
        _ => "finds it again",
    };
    let text = match state == own.state {
        true => news.to_owned(),
        false => format!("{news}, and moved it from {} to {state}", own.state),
    };
    note(db, id, None, condition, &text)
}
