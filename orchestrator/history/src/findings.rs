//! The changes that one series shows, and what each may be blamed on.

use etalon_model::Event;
use etalon_stats::{Scatter, Shift, Threshold, find_shifts};
use rusqlite::{Connection, params};

use crate::curve::{Point, Timeline};
use crate::environment::Boundary;
use crate::group::size;
use crate::{Cause, ChangeKind, Result, SeriesKind, Sql, record};

/// A change in one of these is no finding of its own if wall time shows it too.
pub(crate) const ECHOES: [Event; 2] = [Event::CPU_NANOSECONDS, Event::CYCLES];

record! {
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

    /// Also stores how much the series scatters.
    pub(crate) fn findings(
        &self,
        db: &Connection,
        timeline: &Timeline,
        curve: &[Point],
        least: Threshold,
    ) -> Result<Vec<Finding>> {
        let is_failures = self.kind == SeriesKind::Failures;
        let shifts = if is_failures {
            turns(curve)
        } else {
            let values: Vec<_> = curve.iter().map(|point| point.value).collect();
            let shifts = find_shifts(&values, least);
            let scatter = Scatter::of(&values, &shifts);
            let (deviation, freedom) = scatter.map(|it| (it.deviation, it.freedom)).unzip();
            let sql = "UPDATE series SET deviation = ?, freedom = ? WHERE id = ?";
            db.run(sql, params![deviation, freedom, self.id])?;
            shifts
        };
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
        curve[shift.earliest - 1].position <= self.high
            && self.low <= curve[shift.latest].position
            && (shift.after > shift.before) == (self.after > self.before)
            && (0.5..=2.0).contains(&sizes)
    }
}

/// Each place where a benchmark begins or ceases to fail. One failure is enough.
fn turns(curve: &[Point]) -> Vec<Shift> {
    let indices = (1..curve.len()).filter(|&index| curve[index - 1].value != curve[index].value);
    let shift = |index: usize| Shift {
        index,
        earliest: index,
        latest: index,
        before: curve[index - 1].value,
        after: curve[index].value,
        is_drift: false,
    };
    indices.map(shift).collect()
}
