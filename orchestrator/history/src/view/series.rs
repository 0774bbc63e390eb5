use std::collections::HashMap;
use std::ops::Range;

use rusqlite::Connection;
use serde::Serialize;

use super::{Change, Listing, Query, changes};
use crate::curve::{self, Timeline};
use crate::{Error, Moment, Result, SeriesKind, Sql, record};

record! {
    #[derive(Clone, Serialize)]
    pub struct Series {
        pub id: i64,
        pub kind: SeriesKind,
        machine: String,
        processor: Option<String>,
        pub(super) engine: String,
        builder: Option<String>,
        engine_flags: Option<String>,
        conditions: Option<String>,
        pub benchmark: String,
        pub(super) digest: Option<String>,
        workload: String,
        pub(super) phase: String,
        pub event: String,
        pub(super) higher_is_better: bool,
        /// How much its commits scatter, once it has enough.
        #[serde(skip)]
        pub(super) deviation: Option<f64>,
        #[serde(skip)]
        pub(super) freedom: Option<usize>,
    }
}

const SELECT: &str = "
    SELECT s.id, m.name AS machine, nullif(processor, '') AS processor, engine, nullif(builder, '') AS builder,
           nullif(flags, '') AS engine_flags, benchmark, nullif(digest, '') AS digest, phase, event,
           iif(is_small, 'small', 'default') AS workload, nullif(conditions, '') AS conditions, higher_is_better,
           kind, deviation, freedom
    FROM series s JOIN machines m ON m.id = machine";

record! {
    #[derive(Clone, Serialize)]
    pub struct Revision {
        #[serde(skip)]
        pub(super) id: i64,
        pub revision: String,
        /// The commit's page on the repository's site.
        url: Option<String>,
        pub date: Option<Moment>,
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
    let select = format!(
        "{SELECT} WHERE kind IN ('measured', 'ratio') AND EXISTS (SELECT 1 FROM points WHERE series = s.id)"
    );
    let text = "concat_ws(' ', benchmark, phase, event, engine, flags, conditions, m.name, nullif(kind, 'measured'))";
    let order = "benchmark, phase, event, engine, flags, s.id";
    query.list(db, &select, text, order)
}

pub fn one_series(db: &Connection, id: i64) -> Result<Series> {
    let found = db.row(&format!("{SELECT} WHERE s.id = ?"), [id])?;
    found.ok_or_else(|| Error::Missing(format!("there is no series {id}; see the list of series")))
}

/// Gives a series with at most `limit` points: those `around` a revision, or else the latest.
pub fn graph(db: &Connection, id: i64, around: Option<&str>, limit: usize) -> Result<Graph> {
    let series = one_series(db, id)?;
    let curve = Timeline::load(db, &series.engine)?.curve(db, id, series.kind)?;
    let curve = &curve[window(db, &series.engine, &curve, around, limit)?];
    let mut revisions = revisions(db, &series.engine, curve)?;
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

/// At most `limit` of a curve's points: those `around` a revision, or else the latest.
pub(super) fn window(
    db: &Connection,
    engine: &str,
    curve: &[curve::Point],
    around: Option<&str>,
    limit: usize,
) -> Result<Range<usize>> {
    let sql = "SELECT position FROM revisions WHERE engine = ? AND name = ? AND position NOT NULL";
    let middle: Option<i64> = db.value(sql, (engine, around))?;
    let middle = curve.partition_point(|point| middle.is_none_or(|middle| point.position < middle));
    let start = middle
        .saturating_sub(limit / 2)
        .min(curve.len().saturating_sub(limit));
    Ok(start..curve.len().min(start.saturating_add(limit)))
}

/// The revisions from the first of these points to the last, by id.
pub(super) fn revisions(
    db: &Connection,
    engine: &str,
    points: &[curve::Point],
) -> Result<HashMap<i64, Revision>> {
    let ends = [points.first(), points.last()].map(|point| point.map(|point| point.position));
    let all: Vec<Revision> = db.rows(
        "SELECT *, name AS revision FROM described WHERE engine = ? AND position BETWEEN ? AND ?",
        (engine, ends[0], ends[1]),
    )?;
    Ok(all.into_iter().map(|row| (row.id, row)).collect())
}
