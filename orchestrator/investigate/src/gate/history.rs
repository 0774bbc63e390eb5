//! A line of first parents with its notes and declarations, read with two calls of git.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::NonZeroUsize;

use etalon_model::{Warning, short_rev};
use etalon_stats::lower_median;
use etalon_workspace::Result;

use super::declaration::Direction;
use super::{Key, Message, Notes, note};

pub(super) struct Commit {
    pub(super) id: String,
    parents: Vec<String>,
    pub(super) subject: String,
    pub(super) note: String,
    /// With the declarations of the commits that it merged.
    pub(super) message: Message,
}

#[derive(Default)]
pub struct History {
    /// The oldest first.
    pub(super) commits: Vec<Commit>,
    /// Whether the clone ends before the depth that was asked for, though the history goes on.
    pub(super) is_cut: bool,
}

/// One commit's values in one series.
#[derive(Clone)]
pub(super) struct Point {
    /// The commit's place in the history.
    pub(super) at: usize,
    pub(super) digest: Option<u64>,
    pub(super) values: Vec<f64>,
}

pub(super) type Series<'a> = BTreeMap<Key<&'a str>, Vec<Point>>;

/// The newest first.
pub(super) fn log(notes: &Notes, has_notes: bool, revisions: &[&str]) -> Result<Vec<Commit>> {
    // A note may hold any byte.
    let mark = format!("{:032x}", fastrand::u128(..));
    let (note, option) = match has_notes {
        true => ("%N", format!("--notes={}", notes.reference())),
        false => ("", "--no-notes".into()),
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
    /// Of `depth` commits, of which `tip` is the last.
    pub fn read(notes: &Notes, tip: &str, depth: NonZeroUsize) -> Result<Self> {
        let count = format!("--max-count={}", depth.get().min(i32::MAX as usize));
        let mut commits = log(notes, true, &["--first-parent", &count, tip])?;
        commits.reverse();
        let mut history = Self {
            commits,
            is_cut: false,
        };
        if let Some(oldest) = history.commits.first() {
            history.is_cut = history.commits.len() < depth.get() && is_grafted(notes, &oldest.id)?;
            if history
                .commits
                .iter()
                .any(|commit| commit.parents.len() > 1)
            {
                let all = log(notes, false, &[tip, &format!("^{}", oldest.id)])?;
                history.pool_merged(all);
            }
        }
        Ok(history)
    }

    /// Gives each commit's declarations to the merge that brought it onto the line.
    fn pool_merged(&mut self, all: Vec<Commit>) {
        let line: HashSet<String> = self.commits.iter().map(|own| own.id.clone()).collect();
        let aside = all.into_iter().filter(|own| !line.contains(&own.id));
        let mut aside: HashMap<_, _> = aside.map(|own| (own.id.clone(), own)).collect();
        for commit in &mut self.commits {
            let mut open = commit.parents.clone();
            while let Some(id) = open.pop() {
                if let Some(merged) = aside.remove(&id) {
                    open.extend(merged.parents);
                    commit
                        .message
                        .declarations
                        .extend(merged.message.declarations);
                }
            }
        }
    }

    /// In order, by place.
    pub(super) fn declared(&self, key: Key<&str>) -> Vec<(usize, Direction)> {
        let all = self.commits.iter().enumerate().flat_map(|(at, commit)| {
            let own = commit.message.declarations.iter();
            own.filter(|own| own.covers(key))
                .map(move |own| (at, own.direction))
        });
        all.collect()
    }

    pub(super) fn series(&self) -> (Series<'_>, Option<Warning>) {
        series(&self.commits)
    }
}

/// Whether a shallow clone hides this commit's parents.
pub(super) fn is_grafted(notes: &Notes, commit: &str) -> Result<bool> {
    let raw = notes.git().checked_text(&["cat-file", "commit", commit])?;
    let has_parent = raw
        .lines()
        .nth(1)
        .is_some_and(|line| line.starts_with("parent "));
    Ok(has_parent && notes.git().commit(&format!("{commit}^"))?.is_none())
}

/// With a warning of lines that cannot be read.
pub(super) fn series(commits: &[Commit]) -> (Series<'_>, Option<Warning>) {
    let (mut series, mut damaged) = (HashMap::<_, Vec<Point>>::new(), Vec::new());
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
            String::from_iter(text.chars().take(80)),
            short_rev(commit)
        );
        Warning::new("damaged-note", message)
    });
    (series.into_iter().collect(), warning)
}

impl Point {
    pub(super) fn value(&self) -> f64 {
        lower_median(&self.values).unwrap_or_default()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.digest.zip(other.digest).is_none_or(|(a, b)| a == b)
    }
}
