//! The changes that one series shows, and what each may be blamed on.

use etalon_model::Event;
use etalon_stats::{Shift, Threshold, find_shifts};
use rusqlite::{Connection, params};

use crate::curve::{Point, Timeline, values};
use crate::environment::Boundary;
use crate::group::size;
use crate::{Cause, ChangeKind, Result, SeriesKind, Sql, record};

/// A change in one of these is no finding of its own if wall time shows it too.
pub(crate) const ECHOES: [Event; 2] = [Event::CPU_NANOSECONDS, Event::CYCLES];

/// A benchmark that has twice begun to fail within this many commits is flaky.
const FLAKY_WITHIN: usize = 20;
/// How many commits in a row a flaky benchmark must fail.
const LASTING_FAILURE: usize = 3;

record! {
    /// A series, as detection sees it.
    pub(crate) struct Watched {
        pub(crate) id: i64,
        pub(crate) kind: SeriesKind,
        pub(crate) engine: String,
        pub(crate) flags: String,
        pub(crate) machine_name: String,
        pub(crate) arch: String,
        pub(crate) benchmark: String,
        pub(crate) phase: String,
        pub(crate) event: String,
        pub(crate) higher_is_better: bool,
        pub(crate) is_stale: bool,
    }
}

pub(crate) struct Finding {
    pub(crate) shift: Shift,
    pub(crate) kind: ChangeKind,
    pub(crate) cause: Option<Cause>,
}

record! {
    struct WallChange {
        low: i64,
        high: i64,
        before: f64,
        after: f64,
    }
}

impl Watched {
    /// The places where something other than the engine may have moved it.
    pub(crate) fn disturbances<'a>(
        &self,
        timeline: &'a Timeline,
        curve: &[Point],
    ) -> Vec<Boundary<'a>> {
        let event = Event::named(&self.event);
        let mut all = timeline.boundaries(curve);
        all.retain(|boundary| boundary.cause.affects(self.kind, &event));
        all
    }

    pub(crate) fn shifts(&self, curve: &[Point], least: Threshold) -> Vec<Shift> {
        if self.kind == SeriesKind::Failures {
            return turns(curve);
        }
        find_shifts(&values(curve), least)
    }

    /// The shifts that are worth reporting.
    pub(crate) fn findings(
        &self,
        db: &Connection,
        timeline: &Timeline,
        curve: &[Point],
        shifts: Vec<Shift>,
    ) -> Result<Vec<Finding>> {
        let is_failures = self.kind == SeriesKind::Failures;
        let disturbances = self.disturbances(timeline, curve);
        let in_wall_time = self.changes_in_wall_time(db)?;
        let finding = |shift: Shift| {
            let range = shift.earliest..=shift.latest;
            let is_step = !shift.is_drift;
            let is_at_seam = is_step && curve[range.clone()].iter().any(|point| point.is_seam);
            if is_at_seam || in_wall_time.iter().any(|wall| wall.is_like(&shift, curve)) {
                return None;
            }
            let within = |boundary: &&Boundary| is_step && range.contains(&boundary.index);
            Some(Finding {
                shift,
                kind: match (is_failures, is_step) {
                    (true, _) => ChangeKind::Failure,
                    (_, true) => ChangeKind::Step,
                    _ => ChangeKind::Drift,
                },
                cause: disturbances
                    .iter()
                    .find(within)
                    .map(|boundary| boundary.cause),
            })
        };
        Ok(shifts.into_iter().filter_map(finding).collect())
    }

    fn changes_in_wall_time(&self, db: &Connection) -> Result<Vec<WallChange>> {
        if !ECHOES.contains(&Event::named(&self.event)) {
            return Ok(Vec::new());
        }
        db.rows(
            "SELECT g.position AS low, b.position AS high, before, after
             FROM series s JOIN series wall USING (benchmark, phase, engine, flags, machine, conditions, builder, digest, kind)
             JOIN changes c ON c.series = wall.id JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad
             WHERE s.id = ? AND wall.event = 'nanoseconds' AND NOT is_withdrawn",
            [self.id],
        )
    }

    /// Notes whether a series of failures ends in one, whatever its cause.
    pub(crate) fn note_failing(&self, db: &Connection, timeline: &Timeline) -> Result<()> {
        let curve = timeline.curve(db, self.id, self.kind)?;
        let last_pass = curve.iter().rposition(|point| point.value == 0.0);
        let failed = &curve[last_pass.map_or(0, |index| index + 1)..];
        db.run("DELETE FROM failing WHERE series = ?", [self.id])?;
        if let Some((first, latest)) = failed.first().zip(failed.last()) {
            let row = params![self.id, latest.run, first.revision, last_pass.is_some()];
            db.run("INSERT INTO failing VALUES (?, ?, ?, ?)", row)?;
        }
        Ok(())
    }
}

impl WallChange {
    /// Threads can move CPU time far more than wall time, and that is a finding of its own.
    fn is_like(&self, shift: &Shift, curve: &[Point]) -> bool {
        let sizes = size(shift.before, shift.after) / size(self.before, self.after);
        curve[shift.earliest - 1].position < self.high
            && self.low < curve[shift.latest].position
            && (shift.after > shift.before) == (self.after > self.before)
            && (0.5..=2.0).contains(&sizes)
    }
}

/// Each place where a benchmark begins or ceases to fail. One failure is enough, unless it is flaky.
fn turns(curve: &[Point]) -> Vec<Shift> {
    let shift = |index: usize| Shift {
        index,
        earliest: index,
        latest: index,
        before: curve[index - 1].value,
        after: curve[index].value,
        is_drift: false,
    };
    let mut shifts = Vec::new();
    let mut starts = Vec::new();
    let mut end = 0;
    for stretch in curve.chunk_by(|a, b| a.value == b.value) {
        let start = end;
        end += stretch.len();
        if stretch[0].value == 0.0 {
            continue;
        }
        let is_flaky = matches!(starts[..], [.., earlier, _] if start - earlier <= FLAKY_WITHIN);
        starts.push(start);
        if !is_flaky || stretch.len() >= LASTING_FAILURE {
            let ends = [start, end].into_iter();
            shifts.extend(
                ends.filter(|index| (1..curve.len()).contains(index))
                    .map(shift),
            );
        }
    }
    shifts
}
