//! Each suite's geomean over time, for each machine, engine and set of flags.
//!
//! It is a chained index. From one commit to the next it moves by the mean change of the series that
//! exist on both sides. So a benchmark that joins, leaves or is rebuilt moves nothing, and nor does a
//! new host.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use etalon_model::Event;
use etalon_stats::median;
use itertools::{Itertools, chain};
use rusqlite::{Connection, params};

use crate::curve::{Point, Timeline};
use crate::findings::Watched;
use crate::import::upsert_machine;
use crate::{Database, Moment, Result, SeriesKind, Sql};

/// Each suite's name, and the benchmarks or recipes that it lists.
pub type Suites = BTreeMap<String, Vec<String>>;

const SUITES: &str = "suites";
/// The suite of whatever was measured.
const ALL: &str = "all";
const MONTH: Duration = Duration::from_secs(30 * 24 * 3600);
/// How many commits give a level.
const LEVEL: usize = 3;

impl Database {
    /// Remembers the suites, so that detection gives the same geomeans wherever it is run from.
    pub fn set_suites(&mut self, suites: &Suites) -> Result<()> {
        let text = serde_json::to_string(suites)?;
        self.write(|db| {
            if db.mark(SUITES)?.as_ref() != Some(&text) {
                db.run("UPDATE series SET is_stale = kind != 'geomean'", [])?;
                db.set_mark(SUITES, &text)?;
            }
            Ok(())
        })
    }
}

/// One suite's changes, by position.
struct Index {
    /// The sum of the logarithms of its series' changes.
    sums: Vec<f64>,
    /// How many series begin to count, less those that cease to.
    joins: Vec<i64>,
    /// The latest run.
    points: Vec<Option<Point>>,
}

impl Index {
    fn new(positions: usize) -> Self {
        Self {
            sums: vec![0.0; positions],
            joins: vec![0; positions + 1],
            points: vec![None; positions],
        }
    }

    /// A series counts from just after its first point to its last, also where it has gaps.
    fn add(&mut self, curve: &[Point], changes: &[f64]) {
        let Some((first, last)) = curve.first().zip(curve.last()) else {
            return;
        };
        self.joins[first.position as usize + 1] += 1;
        self.joins[last.position as usize + 1] -= 1;
        for (point, change) in curve.iter().zip(changes) {
            let position = point.position as usize;
            self.sums[position] += change;
            if self.points[position].is_none_or(|known| known.run < point.run) {
                self.points[position] = Some(*point);
            }
        }
    }

    fn curve(self) -> Vec<Point> {
        let mut count = 0;
        let mut level = 0.0;
        let mut curve = Vec::new();
        for (position, point) in self.points.into_iter().enumerate() {
            count += self.joins[position];
            level += self.sums[position] / count.max(1) as f64;
            curve.extend(point.map(|point| point.with_value(level.exp())));
        }
        curve
    }
}

/// Works out again the geomeans that have a stale series. `all` are one engine's.
pub(crate) fn update(db: &Connection, timeline: &Timeline, all: &[Watched]) -> Result<()> {
    let suites: Suites = serde_json::from_str(&db.mark(SUITES)?.unwrap_or("{}".into()))?;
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
    for (_, mut family) in families.into_iter().sorted_by_key(|(key, _)| *key) {
        if family.iter().any(|series| series.is_stale) {
            let events = family.iter().map(|series| &series.event);
            let headline = events.min_by_key(|event| (rank(event), *event)).cloned();
            family.retain(|series| Some(&series.event) == headline.as_ref());
            update_family(db, timeline, &family, &suites)?;
        }
    }
    Ok(())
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

/// The series of a family differ in their benchmarks, and in how those were built and measured.
fn update_family(
    db: &Connection,
    timeline: &Timeline,
    family: &[&Watched],
    suites: &Suites,
) -> Result<()> {
    let benchmarks = family.iter().map(|series| &*series.benchmark).collect();
    let suites = measured_suites(suites, benchmarks);
    let positions = timeline.positions();
    let mut indices: Vec<_> = suites.iter().map(|_| Index::new(positions)).collect();
    let mut latest = HashMap::new();
    for series in family {
        let mut curve = timeline.watched(db, series.id, series.kind)?;
        curve.retain(|point| point.value > 0.0);
        let steps = curve
            .windows(2)
            .map(|pair| (pair[1].value / pair[0].value).ln());
        let mut changes: Vec<_> = chain!([0.0], steps).collect();
        for boundary in series.disturbances(timeline, &curve) {
            changes[boundary.index] = 0.0;
        }
        for ((_, members), index) in suites.iter().zip(&mut indices) {
            if members.contains(&*series.benchmark) {
                index.add(&curve, &changes);
            }
        }
        let known = latest.entry(&*series.benchmark).or_default();
        *known = curve.last().map(|point| point.position).max(*known);
    }
    let model = family[0];
    let machine = upsert_machine(db, &model.machine_name, &model.arch, "")?;
    let key = params![machine, model.engine, model.flags, model.phase];
    let mut former: Vec<i64> = db.column(
        "SELECT id FROM series WHERE kind = 'geomean' AND (machine, engine, flags, phase) = (?, ?, ?, ?)",
        key,
    )?;
    for ((name, members), index) in suites.iter().zip(indices) {
        let curve = index.curve();
        let id = db.number(
            "INSERT INTO series (machine, engine, flags, phase, benchmark, event, higher_is_better,
                                 builder, digest, conditions, is_small, is_stale, kind)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, '', '', '', 0, 0, 'geomean')
             ON CONFLICT DO UPDATE SET higher_is_better = ?7 RETURNING id",
            [key, params![name, model.event, model.higher_is_better]]
                .concat()
                .as_slice(),
        )?;
        former.retain(|other| *other != id);
        store_points(db, id, &curve)?;
        store_trend(
            db,
            id,
            &curve,
            members.iter().filter_map(|name| latest[name]),
        )?;
    }
    // Their rows stay, so that an address of one never comes to mean another series.
    for id in former {
        db.run("DELETE FROM trends WHERE series = ?", [id])?;
        db.run("DELETE FROM points WHERE series = ?", [id])?;
    }
    Ok(())
}

/// The suites of which half or more is among the benchmarks, each with those that it has.
fn measured_suites<'a>(
    suites: &'a Suites,
    benchmarks: BTreeSet<&'a str>,
) -> Vec<(&'a str, BTreeSet<&'a str>)> {
    let mut found = Vec::new();
    for (name, listed) in suites.iter().filter(|(name, _)| *name != ALL) {
        let modules = |entry: &String| -> Vec<&str> {
            let is_part = |name: &&str| {
                let rest = name.strip_prefix(entry.as_str());
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            benchmarks.iter().copied().filter(is_part).collect()
        };
        let present: Vec<_> = listed
            .iter()
            .map(modules)
            .filter(|all| !all.is_empty())
            .collect();
        if !present.is_empty() && 2 * present.len() >= listed.len() {
            found.push((name.as_str(), present.into_iter().flatten().collect()));
        }
    }
    if found.iter().all(|(_, members)| *members != benchmarks) {
        found.push((ALL, benchmarks));
    }
    found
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
    let level = |from: usize| median(curve[from..from + width].iter().map(|point| point.value));
    let levels = level(curve.len() - width).zip(level(start));
    let benchmarks = last_positions.filter(|last| *last >= curve[start].position);
    let row = params![
        series,
        benchmarks.count(),
        levels.map(|(now, then)| now / then),
        curve[start].revision,
        latest.revision
    ];
    db.run("INSERT INTO trends VALUES (?, ?, ?, ?, ?)", row)
        .map(drop)
}
