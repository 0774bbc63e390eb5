//! Searching and paging through a list.

use rusqlite::{Connection, ToSql};
use serde::{Deserialize, Serialize};

use crate::{Error, FromRow, Result, Sql};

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
    /// The number of rows on all pages.
    pub total: i64,
}

impl Query {
    /// `select` has a `WHERE`, and `text` is an expression over its tables to look for words in.
    pub fn list<T: FromRow>(
        &self,
        db: &Connection,
        select: &str,
        text: &str,
        order: &str,
    ) -> Result<Listing<T>> {
        let words: Vec<_> = self.q.split_whitespace().collect();
        if words.len() > MOST_WORDS {
            return Err(Error::input(format!(
                "a search has at most {MOST_WORDS} words; leave some out"
            )));
        }
        let tests: String = words
            .iter()
            .map(|_| format!(" AND instr(lower({text}), lower(?))"))
            .collect();
        let words: Vec<_> = words.iter().map(|word| word as &dyn ToSql).collect();
        let limit = self.limit.map_or(-1, i64::from);
        let offset = self.offset;
        Ok(Listing {
            items: db.rows(
                &format!("{select}{tests} ORDER BY {order} LIMIT {limit} OFFSET {offset}"),
                &*words,
            )?,
            total: db.number(&format!("SELECT count(*) FROM ({select}{tests})"), &*words)?,
        })
    }
}
