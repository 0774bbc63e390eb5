//! Finds the changes of stale series. One that was found before keeps its row, and so its regression.

use std::collections::BTreeSet;

use etalon_model::Event;
use etalon_stats::{Scatter, Shift, Threshold};
use rusqlite::{Connection, params};

use crate::curve::{Point, Timeline, values};
use crate::findings::{ECHOES, Finding, Watched};
use crate::geomean::Family;
use crate::group::{self, IS_DISMISSED, outgrows, size};
use crate::suites::stored_suites;
use crate::{Database, Result, SeriesKind, Sql, record};

/// These events follow the state of the host more than the engine.
const UNWATCHED: [Event; 2] = [Event::CONTEXT_SWITCHES, Event::PAGE_FAULTS];
/// More results may move a change by this many points, and it is still the same one.
const NEAR: usize = 5;
/// The smallest change to report, in percent, until another is given.
const LEAST: f64 = 0.5;

record! {
    struct KnownChange {
        id: i64,
        position: Option<i64>,
        good: Option<i64>,
        bad: Option<i64>,
        before: f64,
        after: f64,
        is_dismissed: bool,
        is_worse: bool,
        is_withdrawn: bool,
        regression: Option<i64>,
    }
}

impl Database {
    /// The id of the latest run to arrive, or 0.
    pub fn latest_run(&mut self) -> Result<i64> {
        self.read(|db| db.number("SELECT coalesce(max(id), 0) FROM runs", []))
    }

    /// Gives how many series it looked at. `least` is the smallest change to report; it is remembered,
    /// so that a command run far from `etalon.yaml` does not undo the server's findings.
    ///
    /// `place_revisions` first asks the repositories where the revisions stand. A run that arrives meanwhile
    /// stands by its date, which could show a change where there is none, so it waits for the next call.
    pub fn detect(
        &mut self,
        least: Option<Threshold>,
        is_full: bool,
        place_revisions: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        let ordered = self.latest_run()?;
        place_revisions(self)?;
        let last = self.read(|db| db.mark("detection"))?;
        let last = last.and_then(|mark| mark.rsplit(' ').next()?.parse().ok());
        let least = least.unwrap_or_else(|| last.unwrap_or(LEAST).try_into().unwrap_or_default());
        let method = format!("{} {}", env!("CARGO_PKG_VERSION"), least.percent());
        let is_outdated = |db: &Connection| {
            Result::<_>::Ok(is_full || db.mark("detection")?.as_ref() != Some(&method))
        };
        let has_stale = "SELECT EXISTS (SELECT 1 FROM series WHERE is_stale)";
        if !self.read(|db| Ok(is_outdated(db)? || db.number(has_stale, [])? == 1))? {
            return Ok(0);
        }
        self.write(|db| {
            db.run(
                "UPDATE series AS s SET is_stale = 1 WHERE kind != 'geomean' AND (? OR kind = 'failures'
                 AND EXISTS (SELECT 1 FROM series WHERE (benchmark, engine) = (s.benchmark, s.engine) AND is_stale))",
                [is_outdated(db)?],
            )?;
            let count = db.number("SELECT count(*) FROM series WHERE is_stale", [])?;
            let sql = "SELECT DISTINCT engine FROM series WHERE is_stale ORDER BY 1";
            for engine in db.column::<String>(sql, [])? {
                let timeline = Timeline::load(db, &engine)?.up_to(ordered);
                update_engine(db, &engine, &timeline, least)?;
            }
            db.run(
                "UPDATE series SET is_stale = 0 WHERE is_stale
                 AND NOT EXISTS (SELECT 1 FROM points WHERE series = series.id AND run > ?1)
                 AND NOT EXISTS (SELECT 1 FROM failures WHERE series = series.id AND run > ?1)",
                [ordered],
            )?;
            db.set_mark("detection", &method)?;
            Ok(count as usize)
        })
    }
}

fn update_engine(
    db: &Connection,
    engine: &str,
    timeline: &Timeline,
    least: Threshold,
) -> Result<()> {
    let mut all: Vec<Watched> = db.rows(
        "SELECT s.*, m.name AS machine_name, arch FROM series s JOIN machines m ON m.id = machine
         WHERE engine = ? AND kind != 'geomean' ORDER BY s.id",
        [engine],
    )?;
    all.retain(|series| !UNWATCHED.contains(&Event::named(&series.event)));
    // An echo is known by the changes in wall time, so those are found first.
    all.sort_by_cached_key(|series| ECHOES.contains(&Event::named(&series.event)));
    let mut touched = BTreeSet::new();
    let suites = stored_suites(db)?;
    let mut families = Family::stale(&all, &suites, timeline);
    for series in &all {
        let family = families.iter_mut().find(|family| family.has(series));
        if family.is_none() && !series.is_stale {
            continue;
        }
        let curve = timeline.watched(db, series.id, series.kind)?;
        if series.is_stale {
            touched.extend(update_series(db, series, timeline, &curve, least)?);
        }
        if let Some(family) = family {
            family.add(series, timeline, curve);
        }
    }
    group::regroup(db, engine, touched)?;
    families.iter().try_for_each(|family| family.store(db))
}

/// Gives the regressions that the series has a part in.
fn update_series(
    db: &Connection,
    series: &Watched,
    timeline: &Timeline,
    curve: &[Point],
    least: Threshold,
) -> Result<Vec<i64>> {
    let shifts = series.shifts(curve, least);
    let scatter = Scatter::of(&values(curve), &shifts);
    let (deviation, freedom) = scatter.map(|it| (it.deviation, it.freedom)).unzip();
    let sql = "UPDATE series SET deviation = ?, freedom = ? WHERE id = ?";
    db.run(sql, params![deviation, freedom, series.id])?;
    if series.kind == SeriesKind::Failures {
        series.note_failing(db, timeline)?;
    }
    let findings = series.findings(db, timeline, curve, shifts)?;
    store(db, series, curve, &findings, least)
}

/// Gives the regressions that its earlier changes were in.
fn store(
    db: &Connection,
    series: &Watched,
    curve: &[Point],
    findings: &[Finding],
    least: Threshold,
) -> Result<Vec<i64>> {
    let shifts: Vec<_> = findings.iter().map(|finding| finding.shift).collect();
    let known: Vec<KnownChange> = db.rows(
        &format!("SELECT c.id, v.position, g.position AS good, b.position AS bad, before, after,
                is_worse, is_withdrawn, regression, {IS_DISMISSED} AS is_dismissed
         FROM changes c JOIN revisions v ON v.id = c.revision LEFT JOIN regressions r ON r.id = regression
         JOIN revisions g ON g.id = c.good JOIN revisions b ON b.id = c.bad WHERE series = ?"),
        [series.id],
    )?;
    let is_worse = |shift: &Shift| (shift.after > shift.before) != series.higher_is_better;
    // No noise moves a failure, so one that is nearby is another.
    let near = if series.kind == SeriesKind::Failures {
        0
    } else {
        NEAR
    };
    let ids = pair(&shifts, &known, curve, near, is_worse);
    for (index, Finding { shift, kind, cause }) in findings.iter().enumerate() {
        let is_undone = |later: &Shift| shift.is_undone_by(later.after, least);

        db.run(
            "INSERT INTO changes (id, series, previous, revision, good, bad, before, after, is_worse, is_recovered, kind, cause)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
             ON CONFLICT DO UPDATE SET previous = ?3, revision = ?4, good = ?5, bad = ?6, before = ?7, after = ?8,
                                       is_recovered = ?10, kind = ?11, cause = ?12, is_withdrawn = 0",
            params![
                ids[index],
                series.id,
                curve[shift.index - 1].revision,
                curve[shift.index].revision,
                curve[shift.earliest - 1].revision,
                curve[shift.latest].revision,
                shift.before,
                shift.after,
                is_worse(shift),
                shifts[index + 1..].iter().any(is_undone),
                kind,
                cause
            ],
        )?;
    }
    let is_lost = |change: &&KnownChange| !ids.contains(&Some(change.id));
    for lost in known.iter().filter(is_lost) {
        let sql = match lost.regression {
            Some(_) => "UPDATE changes SET is_withdrawn = 1 WHERE id = ?",
            None => "DELETE FROM changes WHERE id = ?",
        };
        db.run(sql, [lost.id])?;
    }
    Ok(known
        .iter()
        .filter_map(|change| change.regression)
        .collect())
}

/// Gives the id of the known change that each shift matches. The nearest pairs are made first.
fn pair(
    shifts: &[Shift],
    known: &[KnownChange],
    curve: &[Point],
    near: usize,
    is_worse: impl Fn(&Shift) -> bool,
) -> Vec<Option<i64>> {
    let index = |position: Option<i64>| {
        position.map(|at| curve.partition_point(|point| point.position < at))
    };
    let mut pairs = Vec::new();
    for old in known {
        let Some(at) = index(old.position) else {
            continue;
        };
        let good = index(old.good).unwrap_or(at);
        let bad = index(old.bad).unwrap_or(at);
        for (place, new) in shifts.iter().enumerate() {
            let distance = new.index.abs_diff(at);
            let is_near = distance <= near || (good < new.latest && new.earliest <= bad);
            let is_alike = old.is_worse == is_worse(new)
                && (old.after > old.before) == (new.after > new.before);
            let is_outgrown = old.is_dismissed
                && outgrows(size(new.before, new.after), size(old.before, old.after));
            if is_near && is_alike && !is_outgrown {
                pairs.push((distance, old.is_withdrawn, old.id, place));
            }
        }
    }
    pairs.sort_unstable();
    let mut ids = vec![None; shifts.len()];
    for (.., id, place) in pairs {
        if ids[place].is_none() && !ids.contains(&Some(id)) {
            ids[place] = Some(id);
        }
    }
    ids
}
