use rusqlite::Connection;
use serde::Serialize;

use super::{Listing, Query};
use crate::{Result, Sql, State, record};

record! {
    #[derive(Clone, Serialize)]
    pub struct Change {
        pub id: i64,
        pub series: i64,
        pub machine: String,
        pub benchmark: String,
        pub phase: String,
        pub event: String,
        pub engine: String,
        pub engine_flags: Option<String>,
        /// The unusual conditions of measuring, as in `sequential,unpinned`.
        pub conditions: Option<String>,
        /// The two neighbours between which it most likely lies.
        pub previous_revision: String,
        pub revision: String,
        /// The two revisions between which it nearly surely lies.
        pub good: String,
        pub bad: String,
        pub before: f64,
        pub after: f64,
        pub ratio: Option<f64>,
        pub worse: bool,
        pub recovered: bool,
        pub withdrawn: bool,
        /// A change for the better has none.
        pub regression: Option<i64>,
        pub state: Option<State>,
        #[serde(skip)]
        pub(super) is_small: bool,
    }
}

const SELECT: &str = "
    SELECT c.id, series, m.name AS machine, benchmark, phase, event, s.engine, nullif(flags, '') AS engine_flags,
           nullif(conditions, '') AS conditions,
           p.name AS previous_revision, r.name AS revision, g.name AS good, b.name AS bad, before, after,
           iif(before > 0 AND after >= 0, after / before, NULL) AS ratio, is_worse AS worse,
           is_recovered AS recovered, is_withdrawn AS withdrawn, regression, state, is_small
    FROM changes c JOIN series s ON s.id = series JOIN machines m ON m.id = s.machine
    JOIN revisions p ON p.id = previous JOIN revisions r ON r.id = c.revision
    JOIN revisions g ON g.id = c.good JOIN revisions b ON b.id = c.bad
    LEFT JOIN regressions ON regressions.id = regression";

/// Lists the changes in the order of history.
pub fn changes(db: &Connection, query: &Query) -> Result<Listing<Change>> {
    let text = "concat_ws(' ', benchmark, phase, event, s.engine, flags, conditions, m.name)";
    let order = "s.engine, r.position, benchmark, phase, event, flags, conditions, m.name";
    let select = format!("{SELECT} WHERE NOT is_withdrawn");
    query.list(db, &select, text, order)
}

pub(super) fn of_series(db: &Connection, series: i64) -> Result<Vec<Change>> {
    let sql = format!("{SELECT} WHERE series = ? AND NOT is_withdrawn ORDER BY r.position");
    db.rows(&sql, [series])
}

/// Lists a regression's changes, the gravest first.
pub(super) fn of_regression(db: &Connection, regression: i64) -> Result<Vec<Change>> {
    let order =
        "is_withdrawn, is_recovered, abs(after - before) / max(abs(after), abs(before)) DESC, c.id";
    let sql = format!("{SELECT} WHERE regression = ? ORDER BY {order}");
    db.rows(&sql, [regression])
}
