use rusqlite::Connection;
use serde::Serialize;

use super::{FailedBenchmark, Listing, Query, failures, profiles, series};
use crate::{Error, Moment, Result, SeriesKind, Sql, record};

record! {
    #[derive(Serialize)]
    pub struct Run {
        pub id: i64,
        pub machine: String,
        pub engine: String,
        pub engine_flags: Option<String>,
        /// The unusual conditions of measuring, as in `sequential,unpinned`.
        pub conditions: Option<String>,
        pub revision: String,
        /// The commit's page on the repository's site.
        pub url: Option<String>,
        /// The engine that its times are divided by.
        pub reference: Option<String>,
        /// Its revision has no place in the history, so it is in no series.
        pub aside: bool,
        pub subject: Option<String>,
        pub started: Option<Moment>,
        pub points: i64,
        pub failure_count: i64,
        pub file: String,
        pub format: String,
        pub imported: Moment,
        pub actor: String,
        #[serde(skip)]
        pub(super) machine_id: i64,
        #[serde(skip)]
        pub(super) upload: i64,
        #[serde(skip)]
        pub(super) system: Option<String>,
        #[serde(skip)]
        pub(super) image: Option<String>,
    }
}

const SELECT: &str = "
    SELECT runs.id, m.name AS machine, r.engine, nullif(flags, '') AS engine_flags, r.name AS revision,
           position IS NULL AS aside, subject, started, points, u.name AS file, format, imported, actor,
           nullif(conditions, '') AS conditions, m.id AS machine_id, upload, url, reference, system, image,
           (SELECT count(*) FROM failures WHERE run = runs.id AND kind != 'skipped') AS failure_count
    FROM runs JOIN machines m ON m.id = runs.machine JOIN described r ON r.id = runs.revision
    JOIN uploads u ON u.id = upload";

#[derive(Serialize)]
struct Value {
    series: i64,
    series_kind: SeriesKind,
    benchmark: String,
    phase: String,
    event: String,
    median: Option<f64>,
    samples: Vec<f64>,
}

#[derive(Serialize)]
pub struct Contents {
    #[serde(flatten)]
    run: Run,
    /// The run of the same machine, engine, flags and conditions that comes before it in history.
    previous: Option<i64>,
    values: Vec<Value>,
    failures: Vec<FailedBenchmark>,
    profiles: Vec<etalon_report::Hottest>,
}

/// Lists the runs, the latest to arrive first.
pub fn runs(db: &Connection, query: &Query) -> Result<Listing<Run>> {
    let text = "concat_ws(' ', m.name, r.engine, flags, conditions, r.name, subject)";
    query.list(db, &format!("{SELECT} WHERE true"), text, "runs.id DESC")
}

pub fn run(db: &Connection, id: i64) -> Result<Run> {
    let found = db.row(&format!("{SELECT} WHERE runs.id = ?"), [id])?;
    found.ok_or_else(|| Error::Missing(format!("there is no run {id}; see the list of runs")))
}

/// Each of the run's series, with its value in each trial.
pub(crate) fn samples(db: &Connection, run: i64) -> Result<Vec<(i64, Vec<f64>)>> {
    let body: Option<String> = db.value("SELECT body FROM samples WHERE run = ?", [run])?;
    Ok(serde_json::from_str(&body.ok_or_else(|| {
        Error::Missing(format!("there is no run {run}"))
    })?)?)
}

pub fn contents(db: &Connection, id: i64) -> Result<Contents> {
    let run = run(db, id)?;
    let value = |(series, samples): (i64, Vec<f64>)| {
        let found = series::one_series(db, series)?;
        Ok(Value {
            series,
            series_kind: found.kind,
            benchmark: found.benchmark,
            phase: found.phase,
            event: found.event,
            median: etalon_stats::median(samples.iter().copied()),
            samples,
        })
    };
    let previous = db.value(
        "SELECT b.id FROM runs a JOIN revisions p ON p.id = a.revision
         JOIN machines m ON m.id = a.machine JOIN machines n ON (n.name, n.arch) = (m.name, m.arch)
         JOIN runs b ON b.machine = n.id AND b.flags = a.flags AND (n.id = m.id OR a.reference = b.reference)
         JOIN revisions q ON q.id = b.revision AND q.engine = p.engine
         WHERE a.id = ? AND q.position < coalesce(p.position, q.position + 1) AND b.points > 0
           AND coalesce(a.conditions, '') = coalesce(b.conditions, '')
         ORDER BY q.position DESC, b.id DESC LIMIT 1",
        [id],
    )?;
    Ok(Contents {
        run,
        previous,
        values: samples(db, id)?
            .into_iter()
            .map(value)
            .collect::<Result<_>>()?,
        failures: failures::of_run(db, id)?,
        profiles: profiles::of_run(db, id)?,
    })
}
