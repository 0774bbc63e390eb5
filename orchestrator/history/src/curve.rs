//! A series as one value for each commit, in order.

use etalon_stats::median;
use rusqlite::Connection;

use crate::Result;

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) position: i64,
    pub(crate) revision: i64,
    /// The latest of the commit's runs, and how many runs it has.
    pub(crate) run: i64,
    pub(crate) runs: usize,
    /// The median of those runs.
    pub(crate) value: f64,
}

/// The id, position and revision of each run that has a position, by id.
pub(crate) struct Timeline(Vec<[i64; 3]>);

impl Timeline {
    pub(crate) fn load(db: &Connection, engine: &str) -> Result<Self> {
        let mut statement = db.prepare_cached(
            "SELECT runs.id, position, revision FROM runs JOIN revisions ON revisions.id = revision
             WHERE engine = ? AND position IS NOT NULL ORDER BY 1",
        )?;
        let runs =
            statement.query_map([engine], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
        Ok(Self(runs.collect::<rusqlite::Result<_>>()?))
    }

    /// Drops the runs that arrived after this one.
    pub(crate) fn up_to(mut self, run: i64) -> Self {
        self.0.retain(|entry| entry[0] <= run);
        self
    }

    pub(crate) fn curve(&self, db: &Connection, series: i64) -> Result<Vec<Point>> {
        let mut statement =
            db.prepare_cached("SELECT run, value FROM points WHERE series = ? ORDER BY run")?;
        let mut rows = statement.query([series])?;
        let mut points = Vec::new();
        let mut rest = &self.0[..];
        while let Some(row) = rows.next()? {
            let run = row.get(0)?;
            let value = row.get(1)?;
            // Both lists are in order of run, and mostly have the same ones.
            if rest.first().is_some_and(|entry| entry[0] < run) {
                rest = &rest[rest.partition_point(|entry| entry[0] < run)..];
            }
            if let [[id, position, revision], after @ ..] = rest
                && *id == run
            {
                points.push(Point {
                    position: *position,
                    revision: *revision,
                    run,
                    runs: 1,
                    value,
                });
                rest = after;
            }
        }
        points.sort_by_key(|point| point.position);
        let pool = |same: &[Point]| match same {
            [only] => *only,
            _ => Point {
                runs: same.len(),
                value: median(same.iter().map(|point| point.value)).unwrap_or_default(),
                ..same[same.len() - 1]
            },
        };
        Ok(points
            .chunk_by(|a, b| a.position == b.position)
            .map(pool)
            .collect())
    }
}
