use std::time::Duration;

use etalon_model::Event;
use etalon_support::short_rev;
use itertools::Itertools;
use rusqlite::Connection;
use serde::Serialize;
use strum::VariantArray;

use super::profiles::{self, ProfileComparison};
use super::{Change, Listing, Query, changes};
use crate::branch::has_been_ordered;
use crate::revision::{Name, is_surely_id};
use crate::{Cause, ChangeKind, Error, Moment, Result, Sql, State, record, site};

const MOST_SUSPECTS: usize = 100;
const MOST_PROFILES: usize = 3;
/// How long a repository that is behind or out of reach is given to place a commit.
const TIME_TO_PLACE: Duration = Duration::from_secs(3600);

record! {
    #[derive(Serialize)]
    pub struct Regression {
        pub id: i64,
        pub title: String,
        /// Those of its gravest changes.
        pub kind: ChangeKind,
        pub cause: Option<Cause>,
        pub engine: String,
        pub state: State,
        /// What its series show: `open`, `recovered` or `withdrawn`.
        pub condition: String,
        pub assignee: Option<String>,
        pub merged_into: Option<i64>,
        /// The range that most of its changes share.
        pub good: String,
        pub bad: String,
        /// Their pages on the repository's site.
        pub good_url: Option<String>,
        pub bad_url: Option<String>,
        /// The date of the bad revision.
        pub date: Option<Moment>,
        pub created: Moment,
        pub series_count: i64,
        pub benchmark_count: i64,
        /// The series and the ratio of its largest change.
        pub series: i64,
        pub ratio: Option<f64>,
    }
}

const SELECT: &str = "
    SELECT r.id, r.engine, state, condition, assignee, merged_into, g.name AS good, b.name AS bad, created, series,
           coalesce(r.title, scope) AS title, kind, cause, g.url AS good_url, b.url AS bad_url,
           coalesce(commits.date, b.date) AS date, iif(before > 0 AND after >= 0, after / before, NULL) AS ratio,
           (SELECT count(*) FROM changes WHERE regression = r.id AND NOT is_withdrawn) AS series_count,
           (SELECT count(DISTINCT benchmark) FROM changes JOIN series s ON s.id = series
            WHERE regression = r.id AND NOT is_withdrawn) AS benchmark_count
    FROM regressions r JOIN described g ON g.id = r.good JOIN described b ON b.id = r.bad JOIN changes c ON c.id = largest
    LEFT JOIN commits ON (commits.engine, commits.place) = (b.engine, b.place)";

record! {
    #[derive(Serialize)]
    pub struct Commit {
        pub id: String,
        pub url: Option<String>,
        pub date: Moment,
        pub author: String,
        /// Anyone may read the pages, so it is only for mail.
        #[serde(skip)]
        pub email: String,
        pub subject: String,
    }
}

impl Commit {
    /// Its row in a table of suspects.
    pub fn cells(&self) -> [String; 3] {
        [short_rev(&self.id), &self.author, &self.subject].map(String::from)
    }
}

record! {
    #[derive(Serialize)]
    pub struct Entry {
        pub regression: i64,
        pub time: Moment,
        /// `None` is Etalon itself.
        pub actor: Option<String>,
        pub kind: String,
        pub text: String,
    }
}

/// All that is known of a regression.
#[derive(Serialize)]
pub struct RegressionDetails {
    #[serde(flatten)]
    pub regression: Regression,
    pub changes: Vec<Change>,
    /// The latest of the commits in its range, and how many there are. There are none unless the
    /// repository is known, and a commit may be to blame.
    pub suspects: Vec<Commit>,
    pub suspect_count: i64,
    /// `None` where the revisions are only dates, or where no run would show a failure.
    pub bisect: Option<String>,
    pub profiles: Vec<ProfileComparison>,
    pub links: Vec<String>,
    pub log: Vec<Entry>,
}

/// Lists the regressions, the latest first.
pub fn regressions(db: &Connection, query: &Query) -> Result<Listing<Regression>> {
    list(db, query, "r.id DESC")
}

/// Lists failures first, and then the largest and broadest regressions.
pub fn gravest(db: &Connection, query: &Query) -> Result<Listing<Regression>> {
    list(db, query, "weight DESC, r.id DESC")
}

fn list(db: &Connection, query: &Query, order: &str) -> Result<Listing<Regression>> {
    let states: Vec<State> = match &*query.state {
        "" | "all" => State::VARIANTS.to_vec(),
        "open" => vec![State::Detected, State::Active, State::ToVerify],
        names => names
            .split(',')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(Error::input)?,
    };
    let mut quoted = states.iter().map(|state| format!("'{}'", state.name()));
    let states = quoted.join(", ");
    let select = format!("{SELECT} WHERE merged_into IS NULL AND state IN ({states})");
    let text = "concat_ws(' ', r.title, scope, r.engine, assignee, b.name, commits.author,
        (SELECT group_concat(benchmark, ' ') FROM changes JOIN series ON series.id = series WHERE regression = r.id))";
    query.list(db, &select, text, order)
}

pub fn regression(db: &Connection, id: i64) -> Result<Regression> {
    let found = db.row(&format!("{SELECT} WHERE r.id = ?"), [id])?;
    found.ok_or_else(|| {
        Error::Missing(format!(
            "there is no regression {id}; see the list of regressions"
        ))
    })
}

/// Whether a regression may be no more than the effect of an order that is about to change: its
/// series wait for detection, or its range has a commit that the repository has yet to place.
pub fn is_provisional(
    db: &Connection,
    id: i64,
    has_repository: impl Fn(&str) -> bool,
) -> Result<bool> {
    let regression = regression(db, id)?;
    let stale = "SELECT count(*) FROM changes JOIN series s ON s.id = series WHERE regression = ? AND is_stale";
    if db.number(stale, [id])? > 0 {
        return Ok(true);
    }
    let is_tracked =
        has_repository(&regression.engine) || has_been_ordered(db, &regression.engine)?;
    if !is_tracked || regression.created + TIME_TO_PLACE < Moment::now() {
        return Ok(false);
    }
    let unplaced: Vec<String> = db.column(
        "SELECT v.name FROM regressions r JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad
         JOIN revisions v ON v.engine = r.engine AND v.position BETWEEN g.position AND b.position
         WHERE r.id = ? AND v.place IS NULL",
        [id],
    )?;
    Ok(unplaced
        .iter()
        .any(|name| is_surely_id(Name::parse(name).clean)))
}

pub fn counts(db: &Connection) -> Result<Vec<(State, i64)>> {
    let sql = "SELECT count(*) FROM regressions WHERE state = ? AND merged_into IS NULL";
    State::VARIANTS
        .iter()
        .map(|&state| Ok((state, db.number(sql, [state])?)))
        .collect()
}

/// The latest entries of all logs.
pub fn activity(db: &Connection, limit: usize) -> Result<Vec<Entry>> {
    db.rows(
        "SELECT * FROM log WHERE kind != 'detected' ORDER BY id DESC LIMIT ?",
        [limit],
    )
}

pub fn case(db: &Connection, id: i64) -> Result<RegressionDetails> {
    let regression = regression(db, id)?;
    let changes = changes::of_regression(db, id)?;
    let suspects = "FROM regressions r JOIN revisions g ON g.id = good JOIN revisions b ON b.id = bad
        JOIN commits c ON c.engine = r.engine AND c.place > g.place AND c.place <= b.place WHERE r.id = ?1 AND ?2";
    let is_blamable = regression.kind != ChangeKind::Drift && regression.cause.is_none();
    let pages = db.mark(&site::mark(&regression.engine))?;
    let distinct = changes
        .iter()
        .unique_by(|change| (&change.benchmark, &change.phase));
    let profiles = distinct
        .take(20)
        .filter_map(|change| profiles::across(db, change).transpose());
    Ok(RegressionDetails {
        suspects: db.rows(&format!("SELECT c.*, ?3 || c.id AS url {suspects} ORDER BY c.place DESC LIMIT {MOST_SUSPECTS}"), (id, is_blamable, pages))?,
        suspect_count: db.number(&format!("SELECT count(*) {suspects}"), (id, is_blamable))?,
        bisect: changes.first().and_then(bisect_command),
        profiles: profiles.take(MOST_PROFILES).collect::<Result<_>>()?,
        links: db.column("SELECT url FROM links WHERE regression = ? ORDER BY rowid", [id])?,
        log: db.rows(
            "SELECT * FROM log WHERE regression IN (SELECT id FROM regressions WHERE ?1 IN (id, merged_into)) ORDER BY id",
            [id],
        )?,
        regression,
        changes,
    })
}

fn bisect_command(change: &Change) -> Option<String> {
    let is_date = |name: &str| name.contains('-') && name.parse::<Moment>().is_ok();
    if is_date(&change.good) || is_date(&change.bad) {
        return None;
    }
    let good = Name::parse(&change.good).clean;
    let bad = Name::parse(&change.bad).clean;
    let subject = shlex::try_join(subject_words(change)).ok()?;
    if change.kind != ChangeKind::Failure {
        let words = [
            "-e",
            &change.engine,
            "--good",
            good,
            "--bad",
            bad,
            "--phase",
            &change.phase,
        ];
        return Some(format!(
            "etalon bisect {} {subject}",
            shlex::try_join(words).ok()?
        ));
    }
    // A failure needs no statistics, and `etalon bisect` would pass over the commits that have it.
    // git skips a commit at 125, and gives up at 128.
    let test = format!(
        "etalon engine build . || exit 125; etalon run -e . --processes 1 {subject} || exit $(($? == 1 ? 1 : 128))"
    );
    let ends = shlex::try_join([bad, good]).ok()?;
    let test = shlex::try_quote(&test).ok()?;
    change
        .fails_run
        .then(|| format!("git bisect start {ends} && git bisect run sh -c {test}"))
}

/// The options and the benchmark that measure a change's series.
fn subject_words(change: &Change) -> Vec<&str> {
    let mut words = Vec::new();
    if let Some(flags) = &change.engine_flags {
        words.extend(["--engine-flags", flags]);
    }
    if Event::KNOWN[1..].contains(&Event::named(&change.event)) {
        words.extend(["--measure", &change.event]);
    }
    if change.is_small {
        words.push("--small-workload");
    }
    let conditions = change.conditions.iter().flat_map(|list| list.split(','));
    words.extend(conditions.flat_map(options_for));
    if change.benchmark.starts_with('-') {
        words.push("--");
    }
    words.push(&change.benchmark);
    words
}

/// The options that measure under this condition. Which CPUs to pin to is the user's choice, and
/// `bisect` measures each phase alone, so it has no use for `--recompile`.
fn options_for(condition: &str) -> Vec<&str> {
    match (condition, condition.strip_prefix("iterations-")) {
        ("sequential", _) => vec!["--schedule", "sequential"],
        ("unpinned", _) => vec!["--no-pin"],
        (_, Some(count)) => vec!["--iterations-per-process", count],
        _ => Vec::new(),
    }
}
