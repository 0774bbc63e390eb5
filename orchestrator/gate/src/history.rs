//! A line of first parents with its notes and declarations, read with two calls of git.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::NonZeroUsize;

use etalon_model::Warning;
use etalon_stats::lower_median;
use etalon_support::{Result, short_rev};

use crate::declaration::{Direction, Message};
use crate::note::{self, Key};
use crate::notes::Notes;

pub(crate) struct Commit {
    pub(crate) id: String,
    parents: Vec<String>,
    pub(crate) subject: String,
    pub(crate) note: String,
    /// This includes the declarations of the commits that it merged.
    pub(crate) message: Message,
}

#[derive(Default)]
pub(crate) struct History {
    /// The oldest commit comes first.
    pub(crate) commits: Vec<Commit>,
    /// Whether the clone ends before the depth that was asked for, though the history goes on.
    pub(crate) is_cut: bool,
}

/// One commit's values in one series.
#[derive(Clone)]
pub(crate) struct Point {
    /// The commit's place in the history.
    pub(crate) at: usize,
    pub(crate) digest: Option<u64>,
    pub(crate) values: Vec<f64>,
}

pub(crate) type Series<'a> = BTreeMap<Key<&'a str>, Vec<Point>>;

/// Reads commits with `git log`, the newest first.
pub(crate) fn log(notes: &Notes, has_notes: bool, revisions: &[&str]) -> Result<Vec<Commit>> {
    // A note may hold any byte.
    let mark = format!("{:032x}", fastrand::u128(..));
    let (note, option) = if has_notes {
        ("%N", format!("--notes={}", notes.reference()))
    } else {
        ("", "--no-notes".into())
    };
    let format = format!("--format={mark}%H %P%x00%B%x00{note}");
    let options = [
        "log",
        "--no-show-signature",
        "--encoding=UTF-8",
        &option,
        &format,
    ];
    let printed = notes
        .git()
        .checked(&[&options[..], revisions, &["--"]].concat())?;
    let printed = String::from_utf8_lossy(&printed);
    let commits = printed.split(&mark).filter_map(|entry| {
        let mut parts = entry.splitn(3, '\0');
        let mut ids = parts.next()?.split_whitespace().map(String::from);
        let text = parts.next()?;
        Some(Commit {
            id: ids.next()?,
            parents: ids.collect(),
            subject: text.lines().next().unwrap_or_default().to_owned(),
            message: Message::parse(text),
            note: parts.next()?.to_owned(),
        })
    });
    Ok(commits.collect())
}

impl History {
    /// Reads `depth` commits, of which `tip` is the last.
    pub(crate) fn read(notes: &Notes, tip: &str, depth: NonZeroUsize) -> Result<Self> {
        let count = format!("--max-count={}", depth.get().min(i32::MAX as usize));
        let mut commits = log(notes, true, &["--first-parent", &count, tip])?;
        commits.reverse();
        let mut history = Self {
            commits,
            is_cut: false,
        };
        if let Some(oldest) = history.commits.first() {
            history.is_cut = history.commits.len() < depth.get() && is_grafted(notes, &oldest.id)?;
            let is_merge = |commit: &Commit| commit.parents.len() > 1;
            if history.commits.iter().any(is_merge) {
                let all = log(notes, false, &[tip, &format!("^{}", oldest.id)])?;
                history.pool_merged(all);
            }
        }
        Ok(history)
    }

    /// Gives each commit's declarations to the merge that brought it onto the line.
    fn pool_merged(&mut self, all: Vec<Commit>) {
        let line: HashSet<String> = self
            .commits
            .iter()
            .map(|commit| commit.id.clone())
            .collect();
        let aside = all.into_iter().filter(|commit| !line.contains(&commit.id));
        let mut aside: HashMap<_, _> = aside.map(|commit| (commit.id.clone(), commit)).collect();
        for commit in &mut self.commits {
            let mut open = commit.parents.clone();
            while let Some(id) = open.pop() {
                if let Some(merged) = aside.remove(&id) {
                    open.extend(merged.parents);
                    let declarations = merged.message.declarations;
                    commit.message.declarations.extend(declarations);
                }
            }
        }
    }

    /// The declarations that cover a series, each with its commit's place, in order.
    pub(crate) fn declared(&self, key: Key<&str>) -> Vec<(usize, Direction)> {
        let all = self.commits.iter().enumerate().flat_map(|(at, commit)| {
            let declarations = commit.message.declarations.iter();
            let covering = declarations.filter(|declaration| declaration.covers(key));
            covering.map(move |declaration| (at, declaration.direction))
        });
        all.collect()
    }
}

/// Whether a shallow clone hides this commit's parents.
pub(crate) fn is_grafted(notes: &Notes, commit: &str) -> Result<bool> {
    let raw = notes.git().checked_text(&["cat-file", "commit", commit])?;
    let has_parent = raw
        .lines()
        .nth(1)
        .is_some_and(|line| line.starts_with("parent "));
    Ok(has_parent && notes.git().commit(&format!("{commit}^"))?.is_none())
}

/// Gives the series in these commits' notes, and a warning of lines that cannot be read.
pub(crate) fn series(commits: &[Commit]) -> (Series<'_>, Option<Warning>) {
    let mut series = HashMap::<_, Vec<Point>>::new();
    let mut damaged = Vec::new();
    for (at, commit) in commits.iter().enumerate() {
        for line in note::lines(&commit.note) {
            let note::Line { key, value, digest } = match line {
                Ok(line) => line,
                Err(text) => {
                    damaged.push((&commit.id, text));
                    continue;
                }
            };
            let points = series.entry(key).or_default();
            // Recording a commit again with another build of the benchmark replaces its values.
            let repeat = points
                .pop_if(|last| last.at == at)
                .filter(|last| last.digest == digest);
            let mut values = repeat.map_or_else(Vec::new, |last| last.values);
            values.push(value);
            points.push(Point { at, digest, values });
        }
    }
    let warning = damaged.last().map(|(commit, text)| {
        let message = format!(
            "{} lines of notes are left out, such as {:?} on {}; a line needs five fields between tabs, the last a number",
            damaged.len(),
            text.chars().take(80).collect::<String>(),
            short_rev(commit)
        );
        Warning::new("damaged-note", message)
    });
    (series.into_iter().collect(), warning)
}

impl Point {
    pub(crate) fn value(&self) -> f64 {
        lower_median(&self.values).unwrap_or_default()
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.digest.zip(other.digest).is_none_or(|(a, b)| a == b)
    }
}
