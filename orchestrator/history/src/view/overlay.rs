//! Several series along one axis of commits.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use rusqlite::Connection;

use super::series::{self, Revision, Series};
use super::{Change, changes};
use crate::curve::{Point, Timeline};
use crate::{Cause, Result};

pub struct Overlay {
    /// Each commit that any of the series has. Different engines' commits are merged by date.
    pub columns: Vec<Revision>,
    pub lines: Vec<Line>,
    /// They are in order of column.
    pub boundaries: Vec<Boundary>,
}

pub struct Line {
    pub series: Series,
    pub points: Vec<LinePoint>,
    pub changes: Vec<Change>,
}

pub struct LinePoint {
    pub column: usize,
    pub value: f64,
    /// The latest of the commit's runs, and how many it has.
    pub run: i64,
    pub runs: usize,
}

/// A change of host, image, method or reference, just before a column.
#[derive(PartialEq)]
pub struct Boundary {
    pub column: usize,
    pub cause: Cause,
    pub old: String,
    pub new: String,
}

/// Each series gives at most `limit` points: those `around` a revision, or else the latest.
pub fn overlay(
    db: &Connection,
    ids: &[i64],
    around: Option<&str>,
    limit: usize,
) -> Result<Overlay> {
    let mut timelines = HashMap::new();
    let mut curves = Vec::new();
    for &id in ids {
        let series = series::one_series(db, id)?;
        let timeline = match timelines.entry(series.engine.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Timeline::load(db, &series.engine)?),
        };
        let curve = timeline.curve(db, id, series.kind)?;
        let shown = series::window(db, &series.engine, &curve, around, limit)?;
        curves.push((series, curve[shown].to_vec()));
    }
    let (places, columns): (Vec<_>, Vec<_>) = columns(db, &curves)?.into_iter().unzip();
    let places: HashMap<_, _> = places.into_iter().zip(0..).collect();
    let mut lines = Vec::new();
    let mut boundaries = Vec::new();
    for (series, curve) in &curves {
        let column = |point: &Point| places[&(&*series.engine, point.position)];
        let found = timelines[&series.engine].boundaries(curve).into_iter();
        boundaries.extend(
            found
                .filter(|boundary| boundary.is_news)
                .map(|boundary| Boundary {
                    column: column(&curve[boundary.index]),
                    cause: boundary.cause,
                    old: boundary.old.into(),
                    new: boundary.new.into(),
                }),
        );
        let points = curve.iter().map(|point| LinePoint {
            column: column(point),
            value: point.value,
            run: point.run,
            runs: point.runs,
        });
        lines.push(Line {
            series: series.clone(),
            points: points.collect(),
            changes: changes::of_series(db, series.id)?,
        });
    }
    boundaries.sort_by_cached_key(|boundary| (boundary.column, boundary.new.clone()));
    boundaries.dedup();
    Ok(Overlay {
        columns,
        lines,
        boundaries,
    })
}

/// An engine, and a position among its revisions.
type Place<'a> = (&'a str, i64);

fn columns<'a>(
    db: &Connection,
    curves: &'a [(Series, Vec<Point>)],
) -> Result<Vec<(Place<'a>, Revision)>> {
    let mut by_engine = BTreeMap::<&str, Vec<Point>>::new();
    for (series, curve) in curves {
        by_engine.entry(&series.engine).or_default().extend(curve);
    }
    let mut axes = Vec::new();
    for (engine, mut points) in by_engine {
        points.sort_by_key(|point| point.position);
        points.dedup_by_key(|point| point.position);
        let mut revisions = series::revisions(db, engine, &points)?;
        let column =
            |point: &Point| Some(((engine, point.position), revisions.remove(&point.revision)?));
        axes.push(points.iter().filter_map(column).collect::<Vec<_>>());
    }
    Ok(axes
        .into_iter()
        .kmerge_by(|a, b| a.1.date < b.1.date)
        .collect())
}
