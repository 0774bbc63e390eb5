//! The suites that have geomeans.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use crate::{Database, Result, Sql};

/// Each suite's name, and the benchmarks or recipes that it lists.
pub type Suites = BTreeMap<String, Vec<String>>;

const SUITES: &str = "suites";
/// The suite of whatever was measured.
const ALL: &str = "all";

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

pub(crate) fn stored_suites(db: &Connection) -> Result<Suites> {
    Ok(serde_json::from_str(
        &db.mark(SUITES)?.unwrap_or("{}".into()),
    )?)
}

/// The suites of which half or more is among the benchmarks, each with those that it has.
pub(crate) fn measured_suites<'a>(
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
