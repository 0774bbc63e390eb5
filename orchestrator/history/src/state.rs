//! A regression's state, how it follows its series, and its log.

use std::str::FromStr;

use itertools::Itertools;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::sql::stored_by_name;
use crate::{Moment, Result, Sql, record};

/// `Display` spells it as people read it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    derive_more::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(into = "&str", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
#[display(rename_all = "lowercase")]
pub enum State {
    Detected,
    Active,
    #[display("to verify")]
    ToVerify,
    Fixed,
    #[display("won't fix")]
    WontFix,
    Ignored,
}

impl State {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = Self::VARIANTS.iter().copied();
        let names = all.clone().map(Self::name).join(", ");
        all.find(|state| state.name() == text || state.to_string() == text)
            .ok_or_else(|| format!("{text:.40?} is no state; give one of {names}"))
    }
}

impl TryFrom<String> for State {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

stored_by_name!(State);

/// Adds to a regression's log. No actor means Etalon. Except in a comment, `text` follows the actor's name.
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

record! {
    struct StateRow {
        state: State,
        left_state: Option<State>,
        condition: String,
    }
}

/// Moves the state only when the condition changes, so a person who moves it back has the last word.
pub(crate) fn follow_condition(db: &Connection, id: i64, condition: &str) -> Result<()> {
    let sql = "SELECT * FROM regressions WHERE id = ? AND condition != ? AND merged_into IS NULL";
    let Some(current) = db.row::<StateRow>(sql, params![id, condition])? else {
        return Ok(());
    };
    let chosen = current.left_state.unwrap_or(current.state);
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
    let news = match (condition, &*current.condition) {
        ("recovered", _) => "saw its series recover",
        ("withdrawn", _) => "no longer finds it",
        (_, "recovered") => "saw that not all of its series have recovered",
        _ => "finds it again",
    };
    let text = if state == current.state {
        news.to_owned()
    } else {
        format!("{news}, and moved it from {} to {state}", current.state)
    };
    note(db, id, None, condition, &text)
}
