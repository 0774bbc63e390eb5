use itertools::Itertools;
use rusqlite::Connection;
use serde::Serialize;

use crate::{Moment, Result, Sql, record};

record! {
    /// One phase's geomean, against its level a month before its latest commit.
    #[derive(Serialize)]
    pub struct Trend {
        series: i64,
        suite: String,
        machine: String,
        #[serde(skip)]
        machine_id: i64,
        engine: String,
        engine_flags: Option<String>,
        phase: String,
        event: String,
        higher_is_better: bool,
        benchmarks: i64,
        ratio: f64,
        is_change: bool,
        since: Option<Moment>,
    }
}

/// Each suite's phases. What was measured last comes first, and there the default suite.
pub fn trends(db: &Connection) -> Result<Vec<Vec<Trend>>> {
    let all: Vec<Trend> = db.rows(
        "SELECT series, benchmark AS suite, m.name AS machine, m.id AS machine_id, s.engine, nullif(flags, '') AS engine_flags,
                phase, event, higher_is_better, benchmarks, ratio, is_change, a.date AS since,
                max(b.date) OVER (PARTITION BY m.id, s.engine, flags) / (7 * 24 * 3600 * 1000) AS week
         FROM trends JOIN series s ON s.id = series JOIN machines m ON m.id = s.machine
         JOIN described a ON a.id = trends.since JOIN described b ON b.id = latest
         ORDER BY suite NOT IN ('default', 'all'), week DESC, suite != 'default', s.engine, flags, m.id, suite,
                  phase != 'compilation', phase != 'instantiation', phase",
        [],
    )?;
    let suites = all.into_iter().chunk_by(|trend| {
        let Trend {
            machine_id,
            engine,
            engine_flags,
            suite,
            ..
        } = trend;
        (
            *machine_id,
            engine.clone(),
            engine_flags.clone(),
            suite.clone(),
        )
    });
    Ok(suites
        .into_iter()
        .map(|(_, phases)| phases.collect())
        .collect())
}
