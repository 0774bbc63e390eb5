use rusqlite::Connection;
use serde::Serialize;

use super::{Listing, Query};
use crate::{Result, Sql, record};

/// A benchmark that has not been run for this long, while others have, has left its suite. It is
/// listed only while its regression is open.
const RETIRED_MILLISECONDS: i64 = 7 * 24 * 3600 * 1000;

record! {
    #[derive(Serialize)]
    pub(super) struct FailedBenchmark {
        pub(super) benchmark: String,
        /// As in a report, or `skipped`.
        kind: String,
        message: String,
    }
}

record! {
    /// A benchmark whose latest run failed.
    #[derive(Serialize)]
    pub struct Failing {
        benchmark: String,
        machine: String,
        engine: String,
        engine_flags: Option<String>,
        conditions: Option<String>,
        kind: String,
        message: String,
        run: i64,
        /// The first revision since it last passed.
        since: String,
        since_url: Option<String>,
        /// There is none if it never passed, or if no commit could be the cause.
        regression: Option<i64>,
    }
}

pub(super) fn of_run(db: &Connection, run: i64) -> Result<Vec<FailedBenchmark>> {
    db.rows(
        "SELECT benchmark, f.kind, message FROM failures f JOIN series s ON s.id = series WHERE run = ? ORDER BY 1",
        [run],
    )
}

/// Leaves out a benchmark that an engine has always skipped.
pub fn failing(db: &Connection, query: &Query) -> Result<Listing<Failing>> {
    let select = format!(
        "WITH newest AS MATERIALIZED (
             SELECT m.name, engine, flags, coalesce(conditions, '') AS conditions, max(started) AS started
             FROM runs JOIN machines m ON m.id = machine JOIN revisions v ON v.id = revision GROUP BY 1, 2, 3, 4)
         SELECT benchmark, m.name AS machine, s.engine, nullif(s.flags, '') AS engine_flags, f.kind, message, run,
                nullif(s.conditions, '') AS conditions, v.name AS since, v.url AS since_url, r.id AS regression
         FROM failing JOIN failures f USING (series, run) JOIN series s ON s.id = failing.series JOIN runs ON runs.id = run
         JOIN machines m ON m.id = s.machine JOIN described v ON v.id = failing.since
         JOIN newest n ON (n.name, n.engine, n.flags, n.conditions) = (m.name, s.engine, s.flags, s.conditions)
         LEFT JOIN regressions r ON r.id =
             (SELECT regression FROM changes WHERE series = s.id AND is_worse AND NOT is_recovered AND NOT is_withdrawn)
         WHERE (has_passed OR f.kind != 'skipped')
           AND (coalesce(n.started - runs.started, 0) < {RETIRED_MILLISECONDS} OR r.state IN ('detected', 'active'))"
    );
    let text = "concat_ws(' ', benchmark, s.engine, s.flags, m.name, f.kind)";
    query.list(db, &select, text, "v.date DESC, benchmark, s.id")
}
