use etalon_model::Event;
use rusqlite::Connection;
use serde::Serialize;

use super::{Listing, Query};
use crate::findings::ECHOES;
use crate::{Cause, ChangeKind, Result, SeriesKind, Sql, State, record};

record! {
    #[derive(Clone, Serialize)]
    pub struct Change {
        pub id: i64,
        pub kind: ChangeKind,
        /// What changed within its range besides the engine, and may have made it.
        pub cause: Option<Cause>,
        pub series: i64,
        pub series_kind: SeriesKind,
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
        /// Their pages on the repository's site.
        pub good_url: Option<String>,
        pub bad_url: Option<String>,
        pub before: f64,
        pub after: f64,
        pub ratio: Option<f64>,
        /// What a benchmark said when it began to fail.
        pub message: Option<String>,
        pub worse: bool,
        pub recovered: bool,
        pub withdrawn: bool,
        /// A change for the better has none.
        pub regression: Option<i64>,
        pub state: Option<State>,
        #[serde(skip)]
        pub(super) is_small: bool,
        /// Whether it is a failure between known commits that makes `etalon run` exit 1, which a skip
        /// or another tool's does not.
        #[serde(skip)]
        pub(super) fails_run: bool,
    }
}

const SELECT: &str = "
    SELECT c.id, c.series, m.name AS machine, benchmark, phase, event, s.engine, nullif(flags, '') AS engine_flags,
           nullif(conditions, '') AS conditions, c.kind, cause, s.kind AS series_kind, g.url AS good_url, b.url AS bad_url,
           message, coalesce(f.kind != 'skipped' AND g.place + b.place NOT NULL AND (SELECT method NOT NULL FROM runs WHERE id = f.run), false) AS fails_run,
           p.name AS previous_revision, r.name AS revision, g.name AS good, b.name AS bad, before, after,
           iif(before > 0 AND after >= 0 AND c.kind != 'failure', after / before, NULL) AS ratio, is_worse AS worse,
           is_recovered AS recovered, is_withdrawn AS withdrawn, regression, state, is_small
    FROM changes c JOIN series s ON s.id = c.series JOIN machines m ON m.id = s.machine
    JOIN revisions p ON p.id = previous JOIN revisions r ON r.id = c.revision
    JOIN described g ON g.id = c.good JOIN described b ON b.id = c.bad
    LEFT JOIN failures f ON f.series = s.id AND is_worse AND f.run =
        (SELECT max(run) FROM failures JOIN runs ON runs.id = run JOIN revisions v ON v.id = runs.revision
         WHERE series = s.id AND v.position = r.position)
    LEFT JOIN regressions ON regressions.id = regression";

/// Lists the changes in the order of history.
pub fn changes(db: &Connection, query: &Query) -> Result<Listing<Change>> {
    let text = "concat_ws(' ', benchmark, phase, event, s.engine, flags, conditions, m.name)";
    let order = "s.engine, r.position, benchmark, phase, event, flags, conditions, m.name";
    let select = format!("{SELECT} WHERE NOT is_withdrawn");
    query.list(db, &select, text, order)
}

pub(super) fn of_series(db: &Connection, series: i64) -> Result<Vec<Change>> {
    let sql = format!("{SELECT} WHERE c.series = ? AND NOT is_withdrawn ORDER BY r.position");
    db.rows(&sql, [series])
}

/// Lists a regression's changes, the gravest first.
pub(super) fn of_regression(db: &Connection, regression: i64) -> Result<Vec<Change>> {
    let order = "is_withdrawn, is_recovered, c.kind = 'drift', abs(after - before) / max(abs(after), abs(before)) DESC, c.id";
    let sql = format!("{SELECT} WHERE regression = ? ORDER BY {order}");
    let mut all: Vec<Change> = db.rows(&sql, [regression])?;
    // An echo of wall time is withdrawn, though it was not mistaken.
    let has_found = all.iter().any(|change| !change.withdrawn);
    let is_echo =
        |change: &Change| change.withdrawn && ECHOES.contains(&Event::named(&change.event));
    all.retain(|change| !(has_found && is_echo(change)));
    Ok(all)
}
