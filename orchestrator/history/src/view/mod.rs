//! What the history says. These types are the JSON of the commands and of the API.

use rusqlite::{Connection, ToSql};
use serde::{Deserialize, Serialize};

use crate::{Error, FromRow, Result, Sql};

mod changes;
mod comparison;
mod profiles;
mod regressions;
mod runs;
mod series;

pub use changes::{Change, changes};
pub use comparison::compare;
pub use regressions::{
    Case, Entry, Regression, activity, case, counts, is_provisional, regression, regressions,
};
pub use runs::{Run, contents, machines, run, runs};
pub use series::{graph, series};

const MOST_WORDS: usize = 20;

/// Which rows of a list to give. An empty text is the same as none.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    /// Words that must all be in a row.
    pub q: String,
    /// For regressions: states with commas between them, or `open`.
    pub state: String,
    pub limit: Option<u32>,
    pub offset: u32,
}

#[derive(Serialize)]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// Of all pages.
    pub total: i64,
}

impl Query {
    /// `select` has a `WHERE`, and `text` is an expression over its tables to look for words in.
    pub fn list<T: FromRow>(
        &self,
        db: &Connection,
        [select, text, order]: [&str; 3],
    ) -> Result<Listing<T>> {
        let words = Vec::from_iter(self.q.split_whitespace());
        if words.len() > MOST_WORDS {
            return Err(Error::input(format!(
                "a search has at most {MOST_WORDS} words; leave some out"
            )));
        }
        let tests = String::from_iter(
            words
                .iter()
                .map(|_| format!(" AND instr(lower({text}), lower(?))")),
        );
        let words = Vec::from_iter(words.iter().map(|word| word as &dyn ToSql));
        let (limit, offset) = (self.limit.map_or(-1, i64::from), self.offset);
        Ok(Listing {
            items: db.rows(
                &format!("{select}{tests} ORDER BY {order} LIMIT {limit} OFFSET {offset}"),
                &*words,
            )?,
            total: db.number(&format!("SELECT count(*) FROM ({select}{tests})"), &*words)?,
        })
    }
}
