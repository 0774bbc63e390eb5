use std::collections::HashMap;

use rusqlite::Connection;
use serde::Serialize;

use super::{Change, Listing, Query, changes};
use crate::curve::Timeline;
use crate::{Error, Moment, Result, Sql, record};

record! {
    #[derive(Serialize)]
    pub struct Series {
        pub(super) id: i64,
        machine: String,
        processor: Option<String>,
        engine: String,
        builder: Option<String>,
        engine_flags: Option<String>,
        conditions: Option<String>,
        pub(super) benchmark: String,
        pub(super) digest: Option<String>,
        workload: String,
        pub(super) phase: String,
        pub(super) event: String,
        pub(super) higher_is_better: bool,
    }
}

const SELECT: &str = "
    SELECT s.id, m.name AS machine, nullif(processor, '') AS processor, engine, nullif(builder, '') AS builder,
           nullif(flags, '') AS engine_flags, benchmark, nullif(digest, '') AS digest, phase, event,
           iif(is_small, 'small', 'default') AS workload, nullif(conditions, '') AS conditions, higher_is_better
    FROM series s JOIN machines m ON m.id = machine";

record! {
    #[derive(Clone, Serialize)]
    struct Revision {
        #[serde(skip)]
        id: i64,
        revision: String,
        date: Option<Moment>,
        author: Option<String>,
        subject: Option<String>,
    }
}

#[derive(Serialize)]
struct Point {
    #[serde(flatten)]
    revision: Revision,
    value: f64,
    /// The latest of the commit's runs, and how many it has.
    run: i64,
    runs: usize,
}

#[derive(Serialize)]
pub struct Graph {
    #[serde(flatten)]
    series: Series,
    points: Vec<Point>,
    changes: Vec<Change>,
}

pub fn series(db: &Connection, query: &Query) -> Result<Listing<Series>> {
    let select = format!("{SELECT} WHERE EXISTS (SELECT 1 FROM points WHERE series = s.id)");
    let text = "concat_ws(' ', benchmark, phase, event, engine, flags, conditions, m.name)";
    let order = "benchmark, phase, event, engine, flags, s.id";
    query.list(db, &select, text, order)
}

pub(super) fn one(db: &Connection, id: i64) -> Result<Series> {
    let found = db.row(&format!("{SELECT} WHERE s.id = ?"), [id])?;
    found.ok_or_else(|| Error::Missing(format!("there is no series {id}; see the list of series")))
}

/// Gives a series with at most `limit` points: those `around` a revision, or else the latest.
pub fn graph(db: &Connection, id: i64, around: Option<&str>, limit: usize) -> Result<Graph> {
    let series = one(db, id)?;
    let curve = Timeline::load(db, &series.engine)?.curve(db, id)?;
    let sql = "SELECT position FROM revisions WHERE engine = ? AND name = ? AND position NOT NULL";
    let middle: Option<i64> = db.value(sql, (&series.engine, around))?;
    let middle = curve.partition_point(|point| middle.is_none_or(|middle| point.position < middle));
    let start = middle
        .saturating_sub(limit / 2)
        .min(curve.len().saturating_sub(limit));
    let curve = &curve[start..curve.len().min(start.saturating_add(limit))];
    let ends = [curve.first(), curve.last()].map(|point| point.map(|point| point.position));
    let revisions: Vec<Revision> = db.rows(
        "SELECT r.id, name AS revision, coalesce(c.date, r.date) AS date, author, subject
         FROM revisions r LEFT JOIN commits c ON (c.engine, c.id) = (r.engine, commit_id)
         WHERE r.engine = ? AND position BETWEEN ? AND ?",
        (&series.engine, ends[0], ends[1]),
    )?;
    let mut revisions: HashMap<_, _> = revisions.into_iter().map(|row| (row.id, row)).collect();
    let points = curve.iter().filter_map(|point| {
        Some(Point {
            revision: revisions.remove(&point.revision)?,
            value: point.value,
            run: point.run,
            runs: point.runs,
        })
    });
    Ok(Graph {
        points: points.collect(),
        changes: changes::of_series(db, id)?,
        series,
    })
}
