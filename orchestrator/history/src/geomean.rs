//! Each suite's geomean over time, for each machine, engine and set of flags.
//!
//! A series gives a geomean only its changes from one commit to the next. So a benchmark that joins,
//! leaves or is rebuilt moves nothing, and nor does a new host.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use etalon_model::Event;
use etalon_stats::{ChainedIndex, Noise, Precision};
use itertools::Itertools;
use rusqlite::{Connection, params};

use crate::curve::{Point, Timeline, values};
use crate::findings::Watched;
use crate::import::upsert_machine;
use crate::suites::{Suites, measured_suites};
use crate::{Moment, Result, SeriesKind, Sql};

const MONTH: Duration = Duration::from_secs(30 * 24 * 3600);
/// How many commits give a level.
const LEVEL: usize = 3;

/// One suite's geomean, as its series are added.
struct Geomean<'a> {
    suite: &'a str,
    benchmarks: BTreeSet<&'a str>,
    index: ChainedIndex,
    /// The latest run at each position.
    points: Vec<Option<Point>>,
}

impl Geomean<'_> {
    fn add(&mut self, curve: &[Point], changes: &[Option<f64>]) {
        for (pair, change) in curve.windows(2).zip(changes) {
            if let Some(change) = change {
                self.index.add(
                    pair[0].position as usize,
                    pair[1].position as usize,
                    *change,
                );
            }
        }
        for point in curve {
            let latest = &mut self.points[point.position as usize];
            if latest.is_none_or(|known| known.run < point.run) {
                *latest = Some(*point);
            }
        }
    }

    fn curve(&self) -> Vec<Point> {
        let all = self.points.iter().zip(self.index.levels());
        all.filter_map(|(point, level)| Some(point.as_ref()?.with_value(level)))
            .collect()
    }
}

/// The logarithm of each change from one point to the next, where that is the engine's. A host or an
/// image that comes back goes on from where it was.
fn changes(series: &Watched, timeline: &Timeline, curve: &[Point]) -> Vec<Option<f64>> {
    let disturbances = series.disturbances(timeline, curve).into_iter();
    let disturbed: BTreeSet<_> = disturbances.map(|boundary| boundary.index).collect();
    // What each environment adds to the logarithm of a value.
    let mut offsets = HashMap::new();
    let mut offset = 0.0;
    let mut changes = Vec::new();
    for (index, (before, after)) in (1..).zip(curve.iter().tuple_windows()) {
        let mut change = Some(after.value.ln() - before.value.ln());
        if disturbed.contains(&index) {
            offsets.insert(before.environment, offset);
            let known = offsets.get(&after.environment).map(|known| known - offset);
            offset += known.or(change).unwrap_or_default();
            change = change.zip(known).map(|(whole, known)| whole - known);
        }
        changes.push(if after.is_seam { None } else { change });
    }
    changes
}

/// The geomeans of one machine, engine, set of flags and phase. Their series differ in their benchmarks,
/// and in how those were built and measured.
pub(crate) struct Family<'a> {
    /// Any of its series.
    model: &'a Watched,
    series: HashSet<i64>,
    geomeans: Vec<Geomean<'a>>,
    /// Each benchmark's last position.
    latest: HashMap<&'a str, i64>,
}

/// A geomean is of wall time, or else of the event that comes nearest to it.
fn rank(event: &str) -> usize {
    let order = [
        Event::NANOSECONDS,
        Event::CALLGRIND_INSTRUCTIONS,
        Event::CPU_NANOSECONDS,
    ];
    let position = order.iter().position(|known| known.name() == event);
    position.unwrap_or(order.len())
}

impl<'a> Family<'a> {
    /// Those of one engine's families that have a stale series. Each needs all of its series added.
    pub(crate) fn stale(all: &'a [Watched], suites: &'a Suites, timeline: &Timeline) -> Vec<Self> {
        let measured = all
            .iter()
            .filter(|series| series.kind != SeriesKind::Failures);
        let families = measured.into_group_map_by(|series| {
            (
                &series.machine_name,
                &series.arch,
                &series.flags,
                &series.phase,
            )
        });
        let families = families.into_iter().sorted_by_key(|(key, _)| *key);
        families
            .filter(|(_, family)| family.iter().any(|series| series.is_stale))
            .filter_map(|(_, family)| Self::of(family, suites, timeline.positions()))
            .collect()
    }

    fn of(mut all: Vec<&'a Watched>, suites: &'a Suites, positions: usize) -> Option<Self> {
        let model = *all
            .iter()
            .min_by_key(|series| (rank(&series.event), &series.event))?;
        all.retain(|series| series.event == model.event);
        let benchmarks = all.iter().map(|series| &*series.benchmark).collect();
        let geomean = |(suite, benchmarks)| Geomean {
            suite,
            benchmarks,
            index: ChainedIndex::new(positions),
            points: vec![None; positions],
        };
        Some(Self {
            model,
            series: all.iter().map(|series| series.id).collect(),
            geomeans: measured_suites(suites, benchmarks)
                .into_iter()
                .map(geomean)
                .collect(),
            latest: HashMap::new(),
        })
    }

    pub(crate) fn has(&self, series: &Watched) -> bool {
        self.series.contains(&series.id)
    }

    pub(crate) fn add(&mut self, series: &'a Watched, timeline: &Timeline, mut curve: Vec<Point>) {
        curve.retain(|point| point.value > 0.0);
        let changes = changes(series, timeline, &curve);
        for geomean in &mut self.geomeans {
            if geomean.benchmarks.contains(&*series.benchmark) {
                geomean.add(&curve, &changes);
            }
        }
        if let Some(last) = curve.last() {
            let latest = self.latest.entry(&series.benchmark).or_default();
            *latest = last.position.max(*latest);
        }
    }

    pub(crate) fn store(&self, db: &Connection) -> Result<()> {
        let model = self.model;
        let machine = upsert_machine(db, &model.machine_name, &model.arch, "")?;
        let mut former: Vec<i64> = db.column(
            "SELECT id FROM series WHERE kind = 'geomean' AND (machine, engine, flags, phase) = (?, ?, ?, ?)",
            params![machine, model.engine, model.flags, model.phase],
        )?;
        for geomean in &self.geomeans {
            let id = db.number(
                "INSERT INTO series (machine, engine, flags, phase, benchmark, event, higher_is_better,
                                     builder, digest, conditions, is_small, is_stale, kind)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, '', '', '', 0, 0, 'geomean')
                 ON CONFLICT DO UPDATE SET higher_is_better = ?7 RETURNING id",
                params![machine, model.engine, model.flags, model.phase, geomean.suite, model.event, model.higher_is_better],
            )?;
            former.retain(|other| *other != id);
            let curve = geomean.curve();
            let last_positions = geomean
                .benchmarks
                .iter()
                .filter_map(|name| self.latest.get(name));
            store_points(db, id, &curve)?;
            store_trend(db, id, &curve, last_positions.copied())?;
        }
        // Their rows stay, so that an address of one never comes to mean another series.
        for id in former {
            db.run("DELETE FROM trends WHERE series = ?", [id])?;
            db.run("DELETE FROM points WHERE series = ?", [id])?;
        }
        Ok(())
    }
}

/// A new commit changes little of a long curve, so only what differs is written.
fn store_points(db: &Connection, series: i64, curve: &[Point]) -> Result<()> {
    let mut statement = db.prepare_cached("SELECT run, value FROM points WHERE series = ?")?;
    let rows = statement.query_map([series], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut stored: HashMap<i64, f64> = rows.collect::<rusqlite::Result<_>>()?;
    for point in curve {
        if stored.remove(&point.run) != Some(point.value) {
            let sql = "REPLACE INTO points (series, run, value) VALUES (?, ?, ?)";
            db.run(sql, params![series, point.run, point.value])?;
        }
    }
    for run in stored.into_keys() {
        db.run(
            "DELETE FROM points WHERE series = ? AND run = ?",
            [series, run],
        )?;
    }
    Ok(())
}

/// `last_positions` has that of each of the suite's benchmarks.
fn store_trend(
    db: &Connection,
    series: i64,
    curve: &[Point],
    last_positions: impl Iterator<Item = i64>,
) -> Result<()> {
    db.run("DELETE FROM trends WHERE series = ?", [series])?;
    let Some(latest) = curve.last() else {
        return Ok(());
    };
    let date = |point: &Point| {
        let sql = "SELECT date FROM described WHERE id = ? AND date NOT NULL";
        db.value::<Moment>(sql, [point.revision])
    };
    let end = date(latest)?;
    let mut start = curve.len() - 1;
    while start > 0
        && date(&curve[start])?
            .zip(end)
            .is_none_or(|(date, end)| date + MONTH > end)
    {
        start -= 1;
    }
    let width = LEVEL.min((curve.len() - start).div_ceil(2));
    let values = values(curve);
    let steps: Vec<_> = values
        .windows(2)
        .map(|pair| [&pair[..1], &pair[1..]])
        .collect();
    let noise = Noise::of(&[], &steps, Precision::Steps(0.0));
    let estimate = noise.compare(&values[start..][..width], &values[values.len() - width..]);
    let is_change = estimate
        .interval
        .is_some_and(|interval| interval.low > 1.0 || interval.high < 1.0);
    let benchmarks = last_positions.filter(|last| *last >= curve[start].position);
    let row = params![
        series,
        benchmarks.count(),
        estimate.ratio,
        is_change,
        curve[start].revision,
        latest.revision
    ];
    db.run("INSERT INTO trends VALUES (?, ?, ?, ?, ?, ?)", row)
        .map(drop)
}
