//! A series as one value for each commit, in order.

use std::collections::HashMap;

use etalon_stats::median;
use itertools::Itertools;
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
    /// The median of those runs, or in a series of failures the latest. Runs in another environment
    /// than the latest's are left out.
    pub(crate) value: f64,
    /// An index into the timeline's environments.
    pub(crate) environment: usize,
    /// Whether a step here means nothing: two references' ratios were made to meet, or the commits
    /// before are watched as ratios.
    pub(crate) is_seam: bool,
}

impl Point {
    pub(crate) fn with_value(self, value: f64) -> Self {
        Self { value, ..self }
    }
}

pub(crate) fn values(curve: &[Point]) -> Vec<f64> {
    curve.iter().map(|point| point.value).collect()
}

/// The runs of an engine that have a position.
pub(crate) struct Timeline {
    /// They are in order of id, and have no values.
    runs: Vec<Point>,
    environments: Vec<Environment>,
    /// For each environment, whether it has a reference that enough runs share to show a step.
    has_lasting_reference: Vec<bool>,
}

/// How many runs make a reference lasting.
const LASTING: usize = 3;

const POINTS: &str = "SELECT run, value, is_watched FROM points WHERE series = ?1 ORDER BY run";
/// A benchmark passes where it has results and no failure, whatever its digest or its processor.
const OUTCOMES: &str = "
    SELECT run, max(value), min(is_watched) FROM (
        SELECT run, 1.0 AS value, is_watched FROM failures WHERE series = ?1
        UNION ALL
        SELECT run, 0.0, true FROM series f JOIN series s USING (benchmark, engine, builder, flags, conditions, is_small)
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
        let references = runs
            .iter()
            .filter_map(|run| environments[run.environment].reference.as_ref());
        let counts = references.counts();
        let is_lasting = |name| counts[name] >= LASTING;
        let lasting = environments
            .iter()
            .map(|each| each.reference.as_ref().is_some_and(is_lasting));
        Ok(Self {
            has_lasting_reference: lasting.collect(),
            runs,
            environments,
        })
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
        let runs = self.read(db, series, kind)?.into_iter();
        Ok(self.pool(runs.map(|(point, _)| point).collect(), kind))
    }

    /// Only the points that detection goes by. A time gives way to its ratio, unless the reference
    /// keeps changing.
    pub(crate) fn watched(
        &self,
        db: &Connection,
        series: i64,
        kind: SeriesKind,
    ) -> Result<Vec<Point>> {
        let mut points = Vec::new();
        let mut has_passed_over = false;
        for (point, is_watched) in self.read(db, series, kind)? {
            let is_lasting = self.has_lasting_reference[point.environment];
            let is_kept = match kind {
                SeriesKind::Measured => is_watched || !is_lasting,
                SeriesKind::Ratio => is_lasting,
                SeriesKind::Failures | SeriesKind::Geomean => is_watched,
            };
            if is_kept {
                let is_seam = has_passed_over && kind == SeriesKind::Measured;
                points.push(Point { is_seam, ..point });
            }
            has_passed_over = !is_kept;
        }
        Ok(self.pool(points, kind))
    }

    /// Each run's point, in order, and whether it was stored as watched.
    fn read(&self, db: &Connection, series: i64, kind: SeriesKind) -> Result<Vec<(Point, bool)>> {
        let sql = if kind == SeriesKind::Failures {
            OUTCOMES
        } else {
            POINTS
        };
        let mut statement = db.prepare_cached(sql)?;
        let mut rows = statement.query([series])?;
        let mut points = Vec::new();
        let mut rest = &self.runs[..];
        while let Some(row) = rows.next()? {
            let run = row.get(0)?;
            // Both lists are in order of run, and mostly have the same ones.
            if rest.first().is_some_and(|entry| entry.run < run) {
                rest = &rest[rest.partition_point(|entry| entry.run < run)..];
            }
            if let [entry, after @ ..] = rest
                && entry.run == run
            {
                points.push((entry.with_value(row.get(1)?), row.get(2)?));
                rest = after;
            }
        }
        points.sort_by_key(|(point, _)| point.position);
        Ok(points)
    }

    /// Makes one point of each commit's runs.
    fn pool(&self, mut points: Vec<Point>, kind: SeriesKind) -> Vec<Point> {
        if kind == SeriesKind::Ratio {
            reference::chain(&mut points, self);
        }
        let pool = |same: &[Point]| {
            let latest = same[same.len() - 1];
            if same.len() == 1 || kind == SeriesKind::Failures {
                return latest;
            }
            let is_alike = |point: &&Point| {
                !self
                    .environment(point)
                    .differs_from(self.environment(&latest))
            };
            let values: Vec<_> = same
                .iter()
                .filter(is_alike)
                .map(|point| point.value)
                .collect();
            Point {
                runs: values.len(),
                value: median(values).unwrap_or_default(),
                is_seam: same.iter().any(|point| point.is_seam),
                ..latest
            }
        };
        points
            .chunk_by(|a, b| a.position == b.position)
            .map(pool)
            .collect()
    }
}
