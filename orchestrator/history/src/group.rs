//! Gathers changes for the worse into regressions, and keeps each regression true to its changes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use crate::state::follow_condition;
use crate::{Cause, ChangeKind, Moment, Result, Sql, note, record, scope};

record! {
    /// A change of a regression. It lies after the position `low`, and no later than `high`.
    #[derive(Default)]
    pub(crate) struct Member {
        id: i64,
        good: i64,
        bad: i64,
        low: i64,
        high: i64,
        is_vague: bool,
        series: i64,
        pub(crate) benchmark: String,
        pub(crate) phase: String,
        pub(crate) event: String,
        pub(crate) kind: ChangeKind,
        pub(crate) cause: Option<Cause>,
        pub(crate) before: f64,
        pub(crate) after: f64,
        pub(crate) is_recovered: bool,
        is_withdrawn: bool,
    }
}

const MEMBERS: &str = "
    SELECT c.id, good, bad, coalesce(g.position, -1) AS low, coalesce(b.position, -1) AS high,
           good != previous OR bad != revision AS is_vague, is_recovered, is_withdrawn, series, before, after,
           benchmark, phase, event, c.kind, cause
    FROM changes c JOIN series s ON s.id = series JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad";

record! {
    struct Range {
        id: i64,
        low: i64,
        high: i64,
        /// The levels around the regression's largest change.
        before: f64,
        after: f64,
        kind: ChangeKind,
        cause: Option<Cause>,
        is_dismissed: bool,
    }
}

/// SQL for whether somebody chose to live with the regression `r`.
pub(crate) const IS_DISMISSED: &str =
    "coalesce(r.left_state, r.state, '') IN ('wont-fix', 'ignored')";

/// The relative size of a change.
pub(crate) fn size(before: f64, after: f64) -> f64 {
    (after - before).abs() / after.abs().max(before.abs()).max(f64::MIN_POSITIVE)
}

/// A decision to live with a change does not cover one of over twice its size.
pub(crate) fn outgrows(size: f64, dismissed_size: f64) -> bool {
    size > 2.0 * dismissed_size
}

/// Only changes of one class are grouped, so that a creep or a new host takes no step's place. The
/// classes are in order of gravity.
fn class(kind: ChangeKind, cause: Option<Cause>) -> (ChangeKind, bool) {
    (kind, cause.is_none())
}

impl Member {
    fn class(&self) -> (ChangeKind, bool) {
        class(self.kind, self.cause)
    }

    fn size(&self) -> f64 {
        size(self.before, self.after)
    }

    /// Whether another digest or builder has taken its series' place, so it can never recover. A series
    /// under other conditions runs beside it, and replaces nothing.
    fn is_superseded(&self, db: &Connection) -> Result<bool> {
        let latest: Option<i64> = db.value(
            "SELECT o.id FROM series s JOIN series o USING (benchmark, phase, event, engine, flags, machine, conditions, is_small, kind)
             JOIN points p ON p.series = o.id JOIN runs ON runs.id = p.run JOIN revisions v ON v.id = runs.revision
             WHERE s.id = ? ORDER BY position DESC, o.id = s.id DESC LIMIT 1",
            [self.series],
        )?;
        Ok(latest.is_some_and(|latest| latest != self.series))
    }

    /// How much it overlaps a range. If noise blurs the change, touching is enough, since one
    /// change in twenty lies outside its range.
    fn overlap(&self, low: i64, high: i64) -> Option<i64> {
        let shared = self.high.min(high) - self.low.max(low);
        (shared > 0 || (shared == 0 && self.is_vague)).then_some(shared)
    }
}

/// The two members whose `low` and `high` bound the range that most of them share.
fn shared_range(members: &[Member]) -> Option<(&Member, &Member)> {
    let mut lows: Vec<_> = members.iter().map(|member| member.low).collect();
    let mut highs: Vec<_> = members.iter().map(|member| member.high).collect();
    lows.sort_unstable();
    highs.sort_unstable();
    let covering = |at: i64| {
        lows.partition_point(|low| *low < at)
            .saturating_sub(highs.partition_point(|high| *high < at))
    };
    let last = members
        .iter()
        .max_by_key(|member| (covering(member.high), -member.high))?;
    let sharing = members
        .iter()
        .filter(|member| member.low < last.high && member.high >= last.high);
    let first = sharing.max_by_key(|member| member.low).unwrap_or(last);
    Some((first, last))
}

/// The regression's changes that detection still finds, or all of them if it finds none. The gravest
/// class comes first.
fn members(db: &Connection, regression: i64) -> Result<Vec<Member>> {
    let mut all: Vec<Member> = db.rows(&format!("{MEMBERS} WHERE regression = ?"), [regression])?;
    let has_found = all.iter().any(|member| !member.is_withdrawn);
    all.retain(|member| !member.is_withdrawn || !has_found);
    all.sort_by_key(|member| Reverse(member.class()));
    Ok(all)
}

/// Those that give a regression its range and its title.
fn gravest(members: &[Member]) -> &[Member] {
    let mut classes = members.chunk_by(|a, b| a.class() == b.class());
    classes.next().unwrap_or_default()
}

pub(crate) fn regroup(db: &Connection, engine: &str, mut touched: BTreeSet<i64>) -> Result<()> {
    let mut released = BTreeSet::new();
    for &regression in &touched {
        released.extend(release_strays(db, regression)?);
        summarise(db, regression)?;
    }
    let mut loose: Vec<Member> = db.rows(
        &format!("{MEMBERS} WHERE regression IS NULL AND is_worse AND g.engine = ?"),
        [engine],
    )?;
    let ranges: Vec<Range> = db.rows(
        &format!("SELECT r.id, g.position AS low, b.position AS high, c.before, c.after, first.kind, first.cause, {IS_DISMISSED} AS is_dismissed
         FROM regressions part JOIN regressions r ON r.id = coalesce(part.merged_into, part.id) JOIN changes c ON c.id = r.largest
         JOIN changes first ON first.id = part.largest JOIN revisions g ON g.id = part.good JOIN revisions b ON b.id = part.bad
         WHERE r.engine = ? AND low NOT NULL AND high NOT NULL"),
        [engine],
    )?;
    let home = |member: &Member| {
        let overlaps = ranges
            .iter()
            .filter(|range| class(range.kind, range.cause) == member.class())
            .filter(|range| {
                !(range.is_dismissed && outgrows(member.size(), size(range.before, range.after)))
            })
            .filter_map(|range| Some((member.overlap(range.low, range.high)? > 0, -range.id)));
        overlaps.max().map(|(_, id)| -id)
    };
    let mut joins = std::collections::BTreeMap::<i64, Vec<Member>>::new();
    for member in std::mem::take(&mut loose) {
        match home(&member) {
            Some(regression) => joins.entry(regression).or_default().push(member),
            None => loose.push(member),
        }
    }
    for (regression, joining) in joins {
        for member in &joining {
            assign(db, Some(regression), member.id)?;
        }
        let text = format!("found it in {} more series", joining.len());
        note(db, regression, None, "joined", &text)?;
        touched.insert(regression);
    }
    let mut groups = Vec::new();
    loose.sort_by_key(|member| Reverse(member.class()));
    while let Some((first, last)) = shared_range(gravest(&loose)) {
        let low = first.low;
        let Member { id, high, .. } = *last;
        let class = last.class();
        let belongs = |member: &mut Member| {
            member.id == id || (member.class() == class && member.overlap(low, high).is_some())
        };
        groups.push((low, loose.extract_if(.., belongs).collect::<Vec<_>>()));
    }
    groups.sort_by_key(|(low, _)| *low);
    for (_, group) in groups {
        // A drift that was taken for part of a step has been announced, and concerns nobody new.
        let is_known =
            |member: &Member| member.kind == ChangeKind::Drift && released.contains(&member.id);
        let sql =
            "INSERT INTO regressions (engine, created, is_split_off) VALUES (?, ?, ?) RETURNING id";
        let regression = db.number(
            sql,
            params![engine, Moment::now(), group.iter().all(is_known)],
        )?;
        for member in &group {
            assign(db, Some(regression), member.id)?;
        }
        let text = format!("found it in {} series", group.len());
        note(db, regression, None, "detected", &text)?;
        touched.insert(regression);
    }
    touched
        .into_iter()
        .try_for_each(|regression| refresh(db, regression))
}

/// Moves a change into a regression, or out of any.
pub(crate) fn assign(db: &Connection, regression: Option<i64>, change: i64) -> Result<()> {
    let sql = "UPDATE changes SET regression = ? WHERE id = ?";
    db.run(sql, (regression, change)).map(drop)
}

/// Late results can show that a change lies elsewhere. What a person has looked at stays together.
/// Gives the changes that left.
fn release_strays(db: &Connection, regression: i64) -> Result<Vec<i64>> {
    let mut released = Vec::new();
    let sql = "SELECT count(actor) FROM log WHERE regression = ?";
    let members = members(db, regression)?;
    if let Some((first, last)) = shared_range(gravest(&members))
        && db.number(sql, [regression])? == 0
    {
        let is_stray = |member: &&Member| {
            !member.is_withdrawn
                && member.id != last.id
                && (member.class() != last.class()
                    || member.overlap(first.low, last.high).is_none())
        };
        for member in members.iter().filter(is_stray) {
            assign(db, None, member.id)?;
            let text = format!("found that change {} lies elsewhere", member.id);
            note(db, regression, None, "left", &text)?;
            released.push(member.id);
        }
    }
    Ok(released)
}

/// Updates the regression's range, largest change and scope, and gives its condition.
fn summarise(db: &Connection, regression: i64) -> Result<&'static str> {
    let members = members(db, regression)?;
    let leading = gravest(&members);
    // A change that has not recovered is preferred.
    let largest = leading.iter().max_by(|a, b| {
        b.is_recovered
            .cmp(&a.is_recovered)
            .then(a.size().total_cmp(&b.size()))
    });
    if let Some(((first, last), largest)) = shared_range(leading).zip(largest) {
        db.run(
            "UPDATE regressions SET good = ?, bad = ?, largest = ?, scope = ?, weight = ? WHERE id = ?",
            params![first.good, last.bad, largest.id, scope::title(leading), scope::weight(&members), regression],
        )?;
    }
    let mut is_over = members.iter().any(|member| member.is_recovered);
    for member in members.iter().filter(|member| !member.is_recovered) {
        is_over = is_over && member.is_superseded(db)?;
    }
    Ok(match largest {
        Some(member) if !member.is_withdrawn && is_over => "recovered",
        Some(member) if !member.is_withdrawn => "open",
        _ => "withdrawn",
    })
}

/// Brings a regression up to date with its changes.
pub(crate) fn refresh(db: &Connection, regression: i64) -> Result<()> {
    follow_condition(db, regression, summarise(db, regression)?)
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
        let (first, last) = shared_range(&members).unwrap();
        assert_eq!((first.low, last.high), (9, 10));
        assert_eq!(
            members
                .each_ref()
                .map(|member| member.overlap(9, 10).is_some()),
            [true, true, true, false]
        );
    }
}
