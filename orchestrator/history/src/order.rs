//! The order of an engine's revisions. It never depends on when their results arrived.

use std::collections::{HashSet, VecDeque};

use rusqlite::{Connection, params};

use crate::repository::is_hexadecimal;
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
        /// Only if it is the very commit at that place.
        commit_id: Option<String>,
        is_aside: bool,
        position: Option<i64>,
    }
}

/// The parts of `154331`, `r99` or `v1.2.0-rc.1`. A release follows its previews.
type Number = (Vec<u64>, bool, Vec<(String, u64)>);

pub(crate) fn number(name: &str) -> Option<Number> {
    let name = name.strip_prefix(['v', 'r']).unwrap_or(name);
    let (release, preview) = name.split_once('-').unwrap_or((name, ""));
    let parts: Vec<u64> =
        (release.split('.').map(|part| part.parse().ok())).collect::<Option<_>>()?;
    let tags = preview.split('.').map(|tag| {
        let word = tag.trim_end_matches(|c: char| c.is_ascii_digit());
        (word.to_owned(), tag[word.len()..].parse().unwrap_or(0))
    });
    // A date has a dash too, but no dot before it.
    (preview.is_empty() || parts.len() > 1).then(|| (parts, preview.is_empty(), tags.collect()))
}

/// Those with a place in the repository, those with a number and the rest are each in an order of
/// their own. Dates weave the three together.
fn sorted(all: &[Revision]) -> Vec<&Revision> {
    let [mut placed, mut numbered, mut dated] = [const { Vec::new() }; 3];
    // One short commit id in 27 has only digits.
    let hashes = all.iter().map(|own| &own.name);
    let hashes =
        hashes.filter(|name| name.len() >= 7 && is_hexadecimal(name) && number(name).is_none());
    let lengths = HashSet::<usize>::from_iter(hashes.map(String::len));
    for own in all.iter().filter(|own| !own.is_aside) {
        let is_hash = lengths.contains(&own.name.len()) && is_hexadecimal(&own.name);
        match (own.place, number(&own.name).filter(|_| !is_hash), own.date) {
            (Some(_), ..) => placed.push(own),
            (_, Some(_), _) => numbered.push(own),
            (.., Some(_)) => dated.push(own),
            _ => {}
        }
    }
    placed.sort_by_cached_key(|own| {
        (
            own.place,
            own.commit_id.is_none(),
            number(&own.name),
            &own.name,
        )
    });
    numbered.sort_by_cached_key(|own| (number(&own.name), &own.name));
    dated.sort_by_key(|own| (own.date, &own.name));
    let mut queues = [placed, numbered, dated].map(VecDeque::from);
    let next = || {
        let waiting = queues.iter_mut().filter(|queue| !queue.is_empty());
        waiting.min_by_key(|queue| queue[0].date)?.pop_front()
    };
    std::iter::from_fn(next).collect()
}

/// If revisions that were ordered before have moved, all of the engine's series become stale.
pub(crate) fn renumber(db: &Connection, engine: &str) -> Result<()> {
    let all: Vec<Revision> = db.rows(
        "SELECT r.id, name, coalesce(c.date, r.date) AS date, r.place, is_aside, position,
                iif(c.id = commit_id, c.id, NULL) AS commit_id
         FROM revisions r LEFT JOIN commits c ON (c.engine, c.place) = (r.engine, r.place) WHERE r.engine = ?",
        [engine],
    )?;
    let sorted = sorted(&all);
    let commits = sorted.chunk_by(|a, b| a.commit_id.is_some() && a.commit_id == b.commit_id);
    let mut positions = std::collections::HashMap::new();
    for (position, names) in (0_i64..).zip(commits) {
        positions.extend(names.iter().map(|own| (own.id, position)));
    }
    let mut moves = Vec::from_iter(
        all.iter()
            .map(|own| (own.position, positions.get(&own.id).copied(), own.id)),
    );
    for (_, new, id) in moves.iter().filter(|(old, new, _)| old != new) {
        db.run(
            "UPDATE revisions SET position = ? WHERE id = ?",
            params![new, id],
        )?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn order(revisions: &[(&str, Option<i64>, i64)]) -> String {
        let all = Vec::from_iter(revisions.iter().map(|&(name, place, date)| Revision {
            name: name.into(),
            place,
            date: Some(Moment(date)),
            ..Revision::default()
        }));
        Vec::from_iter(sorted(&all).iter().map(|own| &*own.name)).join(" ")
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
