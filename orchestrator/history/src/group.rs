//! Gathers changes for the worse into regressions, and keeps each regression true to its changes.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use crate::triage::follow;
use crate::{Moment, Result, Sql, note, record};

record! {
    /// It lies after the position `low`, and no later than `high`.
    #[derive(Default)]
    struct Member {
        id: i64,
        good: i64,
        bad: i64,
        low: i64,
        high: i64,
        is_vague: bool,
        series: i64,
        before: f64,
        after: f64,
        is_recovered: bool,
        is_withdrawn: bool,
    }
}

const MEMBERS: &str = "
    SELECT c.id, good, bad, coalesce(g.position, -1) AS low, coalesce(b.position, -1) AS high,
           good != previous OR bad != revision AS is_vague, is_recovered, is_withdrawn, series, before, after
    FROM changes c JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad";

record! {
    struct Range {
        id: i64,
        low: i64,
        high: i64,
        /// Of its largest change.
        before: f64,
        after: f64,
        is_dismissed: bool,
    }
}

/// Of the regression `r`: somebody chose to live with it.
pub(crate) const IS_DISMISSED: &str =
    "coalesce(r.left_state, r.state, '') IN ('wont-fix', 'ignored')";

fn size((before, after): (f64, f64)) -> f64 {
    (after - before).abs() / after.abs().max(before.abs()).max(f64::MIN_POSITIVE)
}

/// A decision to live with a change does not cover one of over twice its size.
pub(crate) fn outgrows(change: (f64, f64), dismissed: (f64, f64)) -> bool {
    size(change) > 2.0 * size(dismissed)
}

impl Member {
    fn levels(&self) -> (f64, f64) {
        (self.before, self.after)
    }

    /// Another digest or builder has taken its series' place, so it can never recover. A series
    /// under other conditions runs beside it, and replaces nothing.
    fn is_superseded(&self, db: &Connection) -> Result<bool> {
        let latest: Option<i64> = db.value(
            "SELECT o.id FROM series s JOIN series o USING (benchmark, phase, event, engine, flags, machine, conditions, is_small)
             JOIN points p ON p.series = o.id JOIN runs ON runs.id = p.run JOIN revisions v ON v.id = runs.revision
             WHERE s.id = ? ORDER BY position DESC, o.id = s.id DESC LIMIT 1",
            [self.series],
        )?;
        Ok(latest.is_some_and(|latest| latest != self.series))
    }

    /// By how much it overlaps a range. Where noise blurs its own, touching is enough, since one
    /// change in twenty lies outside its range.
    fn overlap(&self, low: i64, high: i64) -> Option<i64> {
        let shared = self.high.min(high) - self.low.max(low);
        (shared > 0 || (shared == 0 && self.is_vague)).then_some(shared)
    }
}

/// The two members whose `low` and `high` bound the range that most of them share.
fn core(members: &[Member]) -> Option<(&Member, &Member)> {
    let mut lows = Vec::from_iter(members.iter().map(|own| own.low));
    let mut highs = Vec::from_iter(members.iter().map(|own| own.high));
    lows.sort_unstable();
    highs.sort_unstable();
    let covering = |at: i64| {
        lows.partition_point(|low| *low < at)
            .saturating_sub(highs.partition_point(|high| *high < at))
    };
    let last = members
        .iter()
        .max_by_key(|own| (covering(own.high), -own.high))?;
    let sharing = members
        .iter()
        .filter(|own| own.low < last.high && own.high >= last.high);
    Some((sharing.max_by_key(|own| own.low).unwrap_or(last), last))
}

/// Those that detection still finds, or else all.
fn members(db: &Connection, regression: i64) -> Result<Vec<Member>> {
    let mut all: Vec<Member> = db.rows(&format!("{MEMBERS} WHERE regression = ?"), [regression])?;
    let has_found = all.iter().any(|own| !own.is_withdrawn);
    all.retain(|own| !own.is_withdrawn || !has_found);
    Ok(all)
}

pub(crate) fn regroup(db: &Connection, engine: &str, mut touched: BTreeSet<i64>) -> Result<()> {
    for &regression in &touched {
        release_strays(db, regression)?;
        summarise(db, regression)?;
    }
    let mut loose: Vec<Member> = db.rows(
        &format!("{MEMBERS} WHERE regression IS NULL AND is_worse AND g.engine = ?"),
        [engine],
    )?;
    let ranges: Vec<Range> = db.rows(
        &format!("SELECT r.id, g.position AS low, b.position AS high, before, after, {IS_DISMISSED} AS is_dismissed
         FROM regressions own JOIN regressions r ON r.id = coalesce(own.merged_into, own.id) JOIN changes c ON c.id = r.largest
         JOIN revisions g ON g.id = own.good JOIN revisions b ON b.id = own.bad
         WHERE r.engine = ? AND low NOT NULL AND high NOT NULL"),
        [engine],
    )?;
    let home = |own: &Member| {
        let overlaps = ranges
            .iter()
            .filter(|range| {
                !(range.is_dismissed && outgrows(own.levels(), (range.before, range.after)))
            })
            .filter_map(|range| Some((own.overlap(range.low, range.high)? > 0, -range.id)));
        overlaps.max().map(|(_, id)| -id)
    };
    let mut joins = std::collections::BTreeMap::<i64, Vec<Member>>::new();
    for own in std::mem::take(&mut loose) {
        match home(&own) {
            Some(regression) => joins.entry(regression).or_default().push(own),
            None => loose.push(own),
        }
    }
    for (regression, joining) in joins {
        adopt(db, regression, &joining, "joined")?;
        touched.insert(regression);
    }
    let mut groups = Vec::new();
    while let Some((low, last)) =
        core(&loose).map(|(first, last)| (first.low, (last.high, last.id)))
    {
        let belongs = |own: &mut Member| own.id == last.1 || own.overlap(low, last.0).is_some();
        groups.push((low, Vec::from_iter(loose.extract_if(.., belongs))));
    }
    groups.sort_by_key(|(low, _)| *low);
    for (_, group) in groups {
        let sql = "INSERT INTO regressions (engine, created) VALUES (?, ?) RETURNING id";
        let regression = db.number(sql, params![engine, Moment::now()])?;
        adopt(db, regression, &group, "detected")?;
        touched.insert(regression);
    }
    touched
        .into_iter()
        .try_for_each(|regression| settle(db, regression))
}

fn adopt(db: &Connection, regression: i64, members: &[Member], kind: &str) -> Result<()> {
    for own in members {
        db.run(
            "UPDATE changes SET regression = ? WHERE id = ?",
            [regression, own.id],
        )?;
    }
    let text = match kind {
        "detected" => format!("found it in {} series", members.len()),
        _ => format!("found it in {} more series", members.len()),
    };
    note(db, regression, None, kind, &text)
}

/// Late results can show that a change lies elsewhere. What a person has looked at stays together.
fn release_strays(db: &Connection, regression: i64) -> Result<()> {
    let sql = "SELECT count(actor) FROM log WHERE regression = ?";
    let members = members(db, regression)?;
    if let Some((first, last)) = core(&members)
        && db.number(sql, [regression])? == 0
    {
        let is_stray = |own: &&Member| {
            !own.is_withdrawn && own.id != last.id && own.overlap(first.low, last.high).is_none()
        };
        for own in members.iter().filter(is_stray) {
            db.run(
                "UPDATE changes SET regression = NULL WHERE id = ?",
                [own.id],
            )?;
            note(
                db,
                regression,
                None,
                "left",
                &format!("found that change {} lies elsewhere", own.id),
            )?;
        }
    }
    Ok(())
}

/// Gives its condition.
fn summarise(db: &Connection, regression: i64) -> Result<&'static str> {
    let members = members(db, regression)?;
    // One that has not recovered, if there is any.
    let largest = (members.iter()).max_by(|a, b| {
        b.is_recovered
            .cmp(&a.is_recovered)
            .then(size(a.levels()).total_cmp(&size(b.levels())))
    });
    if let Some(((first, last), largest)) = core(&members).zip(largest) {
        db.run(
            "UPDATE regressions SET good = ?, bad = ?, largest = ? WHERE id = ?",
            [first.good, last.bad, largest.id, regression],
        )?;
    }
    let mut is_over = members.iter().any(|own| own.is_recovered);
    for own in members.iter().filter(|own| !own.is_recovered) {
        is_over = is_over && own.is_superseded(db)?;
    }
    Ok(match largest {
        Some(own) if !own.is_withdrawn && is_over => "recovered",
        Some(own) if !own.is_withdrawn => "open",
        _ => "withdrawn",
    })
}

/// After its changes have changed.
pub(crate) fn settle(db: &Connection, regression: i64) -> Result<()> {
    follow(db, regression, summarise(db, regression)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_range_does_not_chain_two_narrow_ones() {
        let members = [(0, 100), (9, 10), (8, 11), (50, 51)].map(|(low, high)| Member {
            low,
            high,
            ..Member::default()
        });
        let (first, last) = core(&members).unwrap();
        assert_eq!((first.low, last.high), (9, 10));
        assert_eq!(
            members.each_ref().map(|own| own.overlap(9, 10).is_some()),
            [true, true, true, false]
        );
    }
}
