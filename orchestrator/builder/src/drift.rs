//! Says what differs between two builds: in what came out, and in what went in.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use etalon_workspace::{ChecksumRecord, FileDigest, Input, InputKind, RelativePath};
use serde::Serialize;

/// More changes than this of one kind share a line.
const LISTED_SINGLY: usize = 4;

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub path: RelativePath,
    pub old: Option<FileDigest>,
    pub new: Option<FileDigest>,
}

impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => {
                write!(f, "{} is {}, not {}", self.path, new.sha256, old.sha256)
            }
            (None, _) => write!(f, "{} is new", self.path),
            (_, None) => write!(f, "{} is missing", self.path),
        }
    }
}

pub(crate) fn changed_files(old: &[FileDigest], new: &[FileDigest]) -> Vec<FileChange> {
    let old: BTreeMap<_, _> = old.iter().map(|file| (&file.path, file)).collect();
    let new: BTreeMap<_, _> = new.iter().map(|file| (&file.path, file)).collect();
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).copied().collect();
    let changes = paths.into_iter().map(|path| FileChange {
        path: path.clone(),
        old: old.get(path).copied().cloned(),
        new: new.get(path).copied().cloned(),
    });
    let digest = |file: &Option<FileDigest>| file.as_ref().map(|file| file.sha256);
    changes
        .filter(|change| digest(&change.old) != digest(&change.new))
        .collect()
}

pub(crate) fn same_files(a: &[FileDigest], b: &[FileDigest]) -> bool {
    changed_files(a, b).is_empty()
}

/// Why a build no longer gives what was recorded, one cause a line.
pub(crate) fn causes(record: &ChecksumRecord, inputs: &[Input]) -> Vec<String> {
    let Some(recorded) = &record.inputs else {
        return vec![
            "its inputs were not recorded beside its checksums, so the cause is unknown".into(),
        ];
    };
    let causes = changed_inputs(recorded, inputs);
    if causes.is_empty() {
        return vec![
            "no input changed: the same inputs gave other bytes, so the build depends on something \
             that is not pinned, or its checksums were altered"
                .into(),
        ];
    }
    causes
}

pub(crate) fn changed_inputs(old: &[Input], new: &[Input]) -> Vec<String> {
    let mut by_name: BTreeMap<_, [Vec<&Input>; 2]> = BTreeMap::new();
    for (side, (these, those)) in [(old, new), (new, old)].into_iter().enumerate() {
        let those: BTreeSet<_> = those.iter().collect();
        for input in these.iter().filter(|input| !those.contains(input)) {
            by_name.entry((input.kind, &input.name)).or_default()[side].push(input);
        }
    }
    let mut by_kind: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for ((kind, name), [old, new]) in by_name {
        let what = match (old.first(), new.first()) {
            (None, _) => "was added".to_owned(),
            (_, None) => "was removed".to_owned(),
            (Some(old), Some(new)) => match (&old.version, &new.version) {
                (Some(old), Some(new)) if old != new => format!("changed from {old} to {new}"),
                _ => "changed".to_owned(),
            },
        };
        by_kind
            .entry(kind)
            .or_default()
            .push(format!("{name} {what}"));
    }
    let mut lines = Vec::new();
    for (kind, changes) in by_kind {
        let noun = noun(kind);
        match changes.len() {
            ..=LISTED_SINGLY => {
                lines.extend(changes.iter().map(|change| format!("{noun} {change}")))
            }
            count => lines.push(format!("{count} {noun}s differ: {}", changes.join(", "))),
        }
    }
    lines
}

fn noun(kind: InputKind) -> &'static str {
    match kind {
        InputKind::Recipe => "recipe",
        InputKind::File => "file",
        InputKind::Source => "source",
        InputKind::Crate => "crate",
        InputKind::Package => "image package",
        InputKind::Setting => "build setting",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_inputs_that_changed_are_named() {
        let package = |name, version| Input::new(InputKind::Package, name, version).at(version);
        let file = |name, digest| Input::new(InputKind::File, name, digest);
        let old = [
            file("a.c", "1"),
            file("b.c", "1"),
            file("c.c", "1"),
            package("clang", "21"),
            package("make", "4"),
        ];
        let new = [
            file("a.c", "1"),
            file("b.c", "2"),
            file("d.c", "1"),
            package("clang", "22"),
            package("make", "4"),
        ];
        assert_eq!(
            changed_inputs(&old, &new),
            [
                "file b.c changed",
                "file c.c was removed",
                "file d.c was added",
                "image package clang changed from 21 to 22"
            ]
        );
    }
}
