//! The order of an engine's revisions. It never depends on when their results arrived.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use rusqlite::{Connection, params};

use crate::revision::{Name, Version, is_surely_id};
use crate::{Moment, Result, Sql, record};

/// The position of a revision that has not been given one yet.
const NEW: i64 = -1;

record! {
    #[derive(Default)]
    struct Revision {
        id: i64,
        name: String,
        date: Option<Moment>,
        place: Option<i64>,
        /// This is set only if the revision is the very commit at that place.
        commit_id: Option<String>,
        is_aside: bool,
        position: Option<i64>,
    }
}

/// Revisions that can be ordered among themselves.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Line<'a> {
    Repository,
    /// Numbers and versions with this prefix, and the commits that are described from them.
    Versions(&'a str),
    /// A tag that is no version, and the commits that are described from it.
    Tag(&'a str),
    Dates,
}

/// The tags from which commits are described. One with two commits at one distance has moved, as
/// `nightly` does, and is left out.
fn fixed_tags<'a>(names: &[Name<'a>]) -> HashSet<&'a str> {
    let mut commits = HashMap::new();
    let mut moved = HashSet::new();
    for name in names {
        if let Some((distance, commit)) = name.distance.zip(name.commit) {
            let first = *commits.entry((name.tag, distance)).or_insert(commit);
            if !first.starts_with(commit) && !commit.starts_with(first) {
                moved.insert(name.tag);
            }
        }
    }
    let tags = commits.into_keys().map(|(tag, _)| tag);
    tags.filter(|tag| !moved.contains(tag)).collect()
}

/// Sorts each line separately, and then merges the lines by date.
fn sorted(all: &[Revision]) -> Vec<&Revision> {
    let names: Vec<Name> = all
        .iter()
        .map(|revision| Name::parse(&revision.name))
        .collect();
    let fixed_tags = fixed_tags(&names);
    // One short commit id in 27 has only digits. Such a word is an id if a known id is as long.
    let words = names.iter().flat_map(|name| name.tag.split(['-', '.']));
    let lengths: HashSet<usize> = words
        .filter(|word| is_surely_id(word))
        .map(str::len)
        .collect();
    let is_id = |word: &str| {
        is_surely_id(word)
            || (lengths.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let mut lines = BTreeMap::<Line, Vec<_>>::new();
    for (revision, name) in all
        .iter()
        .zip(&names)
        .filter(|(revision, _)| !revision.is_aside)
    {
        let version = Version::parse(name.tag, is_id);
        let line = match &version {
            _ if revision.place.is_some() => Line::Repository,
            Some(version) => Line::Versions(version.prefix),
            None if fixed_tags.contains(name.tag) => Line::Tag(name.tag),
            None if revision.date.is_some() => Line::Dates,
            None => continue,
        };
        let by_name =
            (line != Line::Dates).then(|| (version, name.distance.unwrap_or(0), name.is_dirty));
        let key = (
            revision.place,
            revision.commit_id.is_none(),
            by_name,
            revision.date,
            &revision.name,
        );
        lines.entry(line).or_default().push((key, revision));
    }
    let mut queues: Vec<VecDeque<&Revision>> = Vec::new();
    for mut line in lines.into_values() {
        line.sort_by(|a, b| a.0.cmp(&b.0));
        queues.push(line.into_iter().map(|(_, revision)| revision).collect());
    }
    let next = || {
        let waiting = queues.iter_mut().filter(|queue| !queue.is_empty());
        waiting.min_by_key(|queue| queue[0].date)?.pop_front()
    };
    std::iter::from_fn(next).collect()
}

/// If revisions that were ordered before have moved, all of the engine's series become stale.
pub(crate) fn renumber(db: &Connection, engine: &str) -> Result<()> {
    let mut all: Vec<Revision> = db.rows(
        "SELECT r.id, name, coalesce(c.date, r.date) AS date, r.place, is_aside, position,
                iif(c.id = commit_id, c.id, NULL) AS commit_id
         FROM revisions r LEFT JOIN commits c ON (c.engine, c.place) = (r.engine, r.place) WHERE r.engine = ?",
        [engine],
    )?;
    // A tree with changes stands after its commit, and is never pooled with it.
    for revision in &mut all {
        revision
            .commit_id
            .take_if(|_| Name::parse(&revision.name).is_dirty);
    }
    let sorted = sorted(&all);
    let commits = sorted.chunk_by(|a, b| a.commit_id.is_some() && a.commit_id == b.commit_id);
    let mut positions = HashMap::new();
    for (position, names) in (0_i64..).zip(commits) {
        positions.extend(names.iter().map(|revision| (revision.id, position)));
    }
    let mut moves: Vec<_> = all
        .iter()
        .map(|old| (old.position, positions.get(&old.id).copied(), old.id))
        .collect();
    for (_, new, id) in moves.iter().filter(|(old, new, _)| old != new) {
        let sql = "UPDATE revisions SET position = ? WHERE id = ?";
        db.run(sql, params![new, id])?;
    }
    moves.retain(|(old, ..)| *old != Some(NEW));
    moves.sort_unstable();
    let has_moved = moves
        .iter()
        .any(|(old, new, _)| old.is_some() != new.is_some())
        || (moves.windows(2)).any(|pair| pair[0].0.cmp(&pair[1].0) != pair[0].1.cmp(&pair[1].1));
    if has_moved {
        db.run("UPDATE series SET is_stale = 1 WHERE engine = ?", [engine])?;
    }
    Ok(())
}

pub(crate) fn renumber_all(db: &Connection) -> Result<()> {
    let engines: Vec<String> = db.column("SELECT DISTINCT engine FROM revisions", [])?;
    engines.iter().try_for_each(|engine| renumber(db, engine))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn order(revisions: &[(&str, Option<i64>, i64)]) -> String {
        let all: Vec<_> = revisions
            .iter()
            .map(|&(name, place, date)| Revision {
                name: name.into(),
                place,
                date: Some(Moment(date)),
                ..Revision::default()
            })
            .collect();
        sorted(&all)
            .iter()
            .map(|revision| &*revision.name)
            .join(" ")
    }

    #[test]
    fn numbers_beat_dates_and_the_repository_beats_both() {
        let versions =
            ["1.10.0", "v1.9.0", "1.10.0-rc10", "1.10.0-rc2"].map(|name| (name, None, 0));
        assert_eq!(order(&versions), "v1.9.0 1.10.0-rc2 1.10.0-rc10 1.10.0");
        assert_eq!(order(&[("100", None, 1), ("r99", None, 2)]), "r99 100");
        assert_eq!(order(&[("1", Some(1), 1), ("2", Some(0), 2)]), "2 1");
        assert_eq!(
            order(&[("2026-02-01", None, 2), ("2026-10-01", None, 1)]),
            "2026-10-01 2026-02-01"
        );
    }

    /// The names are in their true order, and their dates run the other way.
    #[track_caller]
    fn assert_ordered_by_name(names: &str) {
        let all: Vec<_> = (names.rsplit(' ').zip(0..))
            .map(|(name, date)| (name, None, date))
            .collect();
        assert_eq!(order(&all), names);
    }

    #[track_caller]
    fn assert_ordered_by_date(names: &str) {
        let mut all: Vec<_> = (names.split(' ').zip(0..))
            .map(|(name, date)| (name, None, date))
            .collect();
        all.reverse();
        assert_eq!(order(&all), names);
    }

    #[test]
    fn descriptions_follow_their_tag_by_their_distance() {
        for names in [
            "v1.2.0 v1.2.0-2-gf00dfed v1.2.0-9-g1234567 v1.2.0-10-gabc1234 v1.10.0-0-g0a0a",
            "v2.0.0-Beta.2-3-gabc1234 v2.0.0-rc.2 v2.0.0-rc.2-11-gabc1235 v2.0.0-rc.10-1-gabc1236 v2.0.0",
            "v1.0 v1.0-dirty v1.0-9-gabc1234 v1.0-9-gabc1234-dirty v1.0-10-gabc1235-dirty v1.1",
            "v9-9-gabc1234 v9-10-gabc1235 v10",
            "jq-1.9 jq-1.9-9-gabc1234 jq-1.9-10-gabc1235 jq-1.10-1-gabc1236",
            "llvmorg-18-init llvmorg-18-init-9-gabc1234 llvmorg-18-init-10-gabc1235",
        ] {
            assert_ordered_by_name(names);
        }
    }

    #[test]
    fn dates_decide_where_names_cannot() {
        for names in [
            "1.2.0-dev-fff1234 1.2.0-dev-9000000 1.2.0-dev-aaa1234",
            "1.2.0-gfff1234 1.2.0+bbb1234 1.2.0-gaaa1234",
            "fff1234-dirty 9000000-dirty 1000000 aaa1234",
            "zulu-9-gabc1234 zulu-10-gabc1235 alpha-1-gabc1236",
            "old-9.0 new-1.0",
            "nightly-1-gaaa1234 nightly-2-gbbb1234 nightly-1-gccc1234",
        ] {
            assert_ordered_by_date(names);
        }
    }

    #[test]
    fn a_commit_id_of_only_digits_is_no_number() {
        let all = [
            ("9000000", None, 1),
            ("abc1234", None, 2),
            ("1000000", None, 3),
        ];
        assert_eq!(order(&all), "9000000 abc1234 1000000");
    }

    #[test]
    fn a_commit_that_the_repository_lacks_goes_by_its_date() {
        let all = [("c", Some(1), 30), ("b", None, 20), ("a", Some(0), 10)];
        assert_eq!(order(&all), "a b c");
    }
}
