//! Says what differs between two builds: in what came out, and in what went in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use etalon_support::{clip, redacted};
use etalon_workspace::{ChecksumRecord, FileDigest, Input, InputKind, RelativePath, Target};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Session, recorded};

/// More changes than this of one kind share a line.
const LISTED_SINGLY: usize = 4;
const LONGEST_EXCERPT: usize = 300;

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

/// An input that differs from its record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InputChange {
    pub kind: InputKind,
    pub name: String,
    /// Each is absent if the input is.
    pub old: Option<InputValue>,
    pub new: Option<InputValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputValue {
    Version(String),
    /// A variable's value, or the lines of a recipe that the other side lacks.
    Text(String),
    /// Nothing more is known.
    Digest(String),
}

impl fmt::Display for InputValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(text) | Self::Text(text) => f.write_str(text),
            Self::Digest(digest) => write!(f, "digest {digest:.12}"),
        }
    }
}

impl InputChange {
    pub fn subject(&self) -> String {
        format!("{} {}", noun(self.kind), self.name)
    }
}

impl fmt::Display for InputChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use InputValue::{Digest, Text};
        let name = &self.name;
        match (&self.old, &self.new) {
            (None, _) => write!(f, "{name} was added"),
            (_, None) => write!(f, "{name} was removed"),
            (Some(Digest(_)), Some(Digest(_))) => write!(f, "{name} changed"),
            (Some(Text(old)), Some(Text(new))) if old == new => write!(f, "{name} changed"),
            (Some(Text(old)), Some(Text(new))) if old.is_empty() => {
                write!(f, "{name} gained `{new}`")
            }
            (Some(Text(old)), Some(Text(new))) if new.is_empty() => {
                write!(f, "{name} lost `{old}`")
            }
            (Some(old), Some(new)) if has_text(self.kind) => {
                write!(f, "{name} changed from `{old}` to `{new}`")
            }
            (Some(old), Some(new)) => write!(f, "{name} changed from {old} to {new}"),
        }
    }
}

fn has_text(kind: InputKind) -> bool {
    matches!(kind, InputKind::Recipe | InputKind::Setting)
}

/// How a build's inputs differ from its record's. The image has no target.
pub(crate) fn input_changes(
    session: &Session,
    target: Option<&Target>,
    record: &ChecksumRecord,
    inputs: &[Input],
) -> Vec<InputChange> {
    let Some(recorded) = &record.inputs else {
        return Vec::new();
    };
    let changes = changed_inputs(recorded, inputs, &HashMap::new());
    match target {
        Some(target) if changes.iter().any(|change| has_text(change.kind)) => changed_inputs(
            recorded,
            inputs,
            &recorded::texts(session, target, recorded),
        ),
        _ => changes,
    }
}

/// Why a build no longer gives what was recorded, one cause a line.
pub(crate) fn causes(record: &ChecksumRecord, changes: &[InputChange]) -> Vec<String> {
    if record.inputs.is_none() {
        return vec![
            "its inputs were not recorded beside its checksums, so the cause is unknown".into(),
        ];
    }
    if changes.is_empty() {
        return vec![
            "no input changed: the same inputs gave other bytes, so the build depends on something \
             that is not pinned, or its checksums were altered"
                .into(),
        ];
    }
    lines(changes)
}

/// `texts` are by their digests.
pub(crate) fn changed_inputs(
    old: &[Input],
    new: &[Input],
    texts: &HashMap<String, String>,
) -> Vec<InputChange> {
    let mut by_name: BTreeMap<_, [Option<&Input>; 2]> = BTreeMap::new();
    for (side, (these, those)) in [(old, new), (new, old)].into_iter().enumerate() {
        let those: BTreeSet<_> = those.iter().collect();
        for input in these.iter().filter(|input| !those.contains(input)) {
            by_name.entry((input.kind, &input.name)).or_default()[side].get_or_insert(input);
        }
    }
    let value = |input: &Input, other: Option<&Input>| {
        let text = |input: &Input| texts.get(&input.digest).filter(|_| has_text(input.kind));
        let known = match input.kind {
            InputKind::Recipe => (text(input).zip(other.and_then(text)))
                .map(|(ours, theirs)| InputValue::Text(lines_only_in(ours, theirs))),
            InputKind::Setting => text(input).cloned().map(InputValue::Text),
            InputKind::File => None,
            _ => input
                .version
                .clone()
                .filter(|_| other.is_none_or(|other| other.version != input.version))
                .map(InputValue::Version),
        };
        known.unwrap_or_else(|| InputValue::Digest(input.digest.clone()))
    };
    let change =
        |((kind, name), [old, new]): ((InputKind, &String), [Option<&Input>; 2])| InputChange {
            kind,
            name: name.clone(),
            old: old.map(|old| value(old, new)),
            new: new.map(|new| value(new, old)),
        };
    by_name.into_iter().map(change).collect()
}

/// Reports are published, so a password or a token in an address stays out.
fn lines_only_in(recipe: &str, other: &str) -> String {
    let others: BTreeSet<_> = other.lines().collect();
    let lines = recipe.lines().filter(|line| !others.contains(line));
    let words = lines.flat_map(str::split_whitespace).map(redacted);
    clip(&words.collect::<Vec<_>>().join(" "), LONGEST_EXCERPT)
}

pub(crate) fn lines(changes: &[InputChange]) -> Vec<String> {
    let mut lines = Vec::new();
    for alike in changes.chunk_by(|a, b| a.kind == b.kind) {
        let noun = noun(alike[0].kind);
        match alike.len() {
            ..=LISTED_SINGLY => lines.extend(alike.iter().map(|change| format!("{noun} {change}"))),
            count => lines.push(format!(
                "{count} {noun}s differ: {}",
                alike.iter().format(", ")
            )),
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
    fn a_line_that_a_recipe_gained_is_quoted() {
        let recipe = |digest| [Input::new(InputKind::Recipe, "a.yaml", digest)];
        let [old, new] = [recipe("1"), recipe("2")];
        let texts = [(&old, "x: 1"), (&new, "x: 1\ny: 2")]
            .map(|([input], text)| (input.digest.clone(), text.to_owned()));
        let changes = changed_inputs(&old, &new, &texts.into());
        assert_eq!(lines(&changes), ["recipe a.yaml gained `y: 2`"]);
    }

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
            lines(&changed_inputs(&old, &new, &HashMap::new())),
            [
                "file b.c changed",
                "file c.c was removed",
                "file d.c was added",
                "image package clang changed from 21 to 22"
            ]
        );
    }
}
