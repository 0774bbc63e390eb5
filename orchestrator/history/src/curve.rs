//! A series as one value for each commit, in order.

use std::collections::HashMap;

use etalon_stats::median;
use rusqlite::Connection;

use crate::environment::{Boundary, Environment, boundaries};
use crate::{FromRow, Result, SeriesKind, reference};

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) position: i64,
    pub(crate) revision: i64,
    /// The latest of the commit's runs, and how many runs it has.
    pub(crate) run: i64,
    pub(crate) runs: usize,
    /// The median of those runs, or in a series of failures the latest.
    pub(crate) value: f64,
    /// An index into the timeline's environments.
    environment: usize,
    /// Whether two references' ratios were made to meet here, so that a step here means nothing.
    pub(crate) is_seam: bool,
}

impl Point {
    pub(crate) fn with_value(self, value: f64) -> Self {
        Self { value, ..self }
    }
}

/// The runs of an engine that have a position.
pub(crate) struct Timeline {
    /// They are in order of id, and have no values.
    runs: Vec<Point>,
    environments: Vec<Environment>,
}

const POINTS: &str =
    "SELECT run, value FROM points WHERE series = ?1 AND is_watched >= ?2 ORDER BY run";
/// A benchmark passes where it has results and no failure, whatever its digest or its processor.
const OUTCOMES: &str = "
    SELECT run, max(value) FROM (
        SELECT run, 1.0 AS value FROM failures WHERE series = ?1 AND is_watched >= ?2
        UNION ALL
        SELECT run, 0.0 FROM series f JOIN series s USING (benchmark, engine, builder, flags, conditions, is_small)
        JOIN machines a ON a.id = f.machine JOIN machines b ON b.id = s.machine JOIN points ON series = s.id
        WHERE f.id = ?1 AND s.kind = 'measured' AND (a.name, a.arch) = (b.name, b.arch)
    ) GROUP BY run ORDER BY run";

impl Timeline {
    pub(crate) fn load(db: &Connection, engine: &str) -> Result<Self> {
        let mut statement = db.prepare_cached(
            "SELECT runs.id, position, revision, nullif(processor, '') AS processor, system, image, method, reference
             FROM runs JOIN revisions ON revisions.id = revision JOIN machines m ON m.id = machine
             WHERE engine = ? AND position IS NOT NULL ORDER BY 1",
        )?;
        let mut rows = statement.query([engine])?;
        let mut runs = Vec::new();
        let mut environments = Vec::new();
        let mut indices = HashMap::new();
        while let Some(row) = rows.next()? {
            let index = indices.entry(Environment::from_row(row)?);
            let index = index.or_insert_with_key(|new: &Environment| {
                environments.push(new.clone());
                environments.len() - 1
            });
            runs.push(Point {
                run: row.get(0)?,
                position: row.get(1)?,
                revision: row.get(2)?,
                runs: 1,
                value: 0.0,
                environment: *index,
                is_seam: false,
            });
        }
        Ok(Self { runs, environments })
    }

    /// Drops the runs that arrived after this one.
    pub(crate) fn up_to(mut self, run: i64) -> Self {
        self.runs.retain(|entry| entry.run <= run);
        self
    }

    /// One more than the last position.
    pub(crate) fn positions(&self) -> usize {
        let last = self.runs.iter().map(|run| run.position).max();
        last.map_or(0, |position| position as usize + 1)
    }

    pub(crate) fn environment(&self, point: &Point) -> &Environment {
        &self.environments[point.environment]
    }

    pub(crate) fn boundaries(&self, curve: &[Point]) -> Vec<Boundary<'_>> {
        let all: Vec<_> = curve.iter().map(|point| self.environment(point)).collect();
        boundaries(&all)
    }

    pub(crate) fn curve(
        &self,
        db: &Connection,
        series: i64,
        kind: SeriesKind,
    ) -> Result<Vec<Point>> {
        self.read(db, series, kind, false)
    }

    /// Only the points that detection goes by.
    pub(crate) fn watched(
        &self,
        db: &Connection,
        series: i64,
        kind: SeriesKind,
    ) -> Result<Vec<Point>> {
        self.read(db, series, kind, true)
    }

    fn read(
        &self,
        db: &Connection,
        series: i64,
        kind: SeriesKind,
        only_watched: bool,
    ) -> Result<Vec<Point>> {
        let is_failures = kind == SeriesKind::Failures;
        let mut statement = db.prepare_cached(if is_failures { OUTCOMES } else { POINTS })?;
        let mut rows = statement.query((series, only_watched))?;
        let mut points = Vec::new();
        let mut rest = &self.runs[..];
        while let Some(row) = rows.next()? {
            let run = row.get(0)?;
            let value = row.get(1)?;
            // Both lists are in order of run, and mostly have the same ones.
            if rest.first().is_some_and(|entry| entry.run < run) {
                rest = &rest[rest.partition_point(|entry| entry.run < run)..];
            }
            if let [entry, after @ ..] = rest
                && entry.run == run
            {
                points.push(entry.with_value(value));
                rest = after;
            }
        }
        points.sort_by_key(|point| point.position);
        if kind == SeriesKind::Ratio {
            reference::chain(&mut points, self);
        }
        let pool = |same: &[Point]| {
            let latest = same[same.len() - 1];
            let values = same.iter().map(|point| point.value);
            Point {
                runs: same.len(),
                value: match same {
                    [_, _, ..] if !is_failures => median(values).unwrap_or_default(),
                    _ => latest.value,
                },
                is_seam: same.iter().any(|point| point.is_seam),
                ..latest
            }
        };
        let commits = points.chunk_by(|a, b| a.position == b.position);
        Ok(commits.map(pool).collect())
    }
}
