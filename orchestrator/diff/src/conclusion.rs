//! From findings to a verdict and its one line.

use serde::Serialize;

use crate::findings::{Findings, Suspect, Table};
use crate::printable::{self, WIDTH, count};
use crate::role::Role;
use crate::side::Side;

/// How deep a difference goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Extent {
    Identical,
    Metadata,
    /// The same functions and data, in other places.
    Layout,
    Data,
    Code,
    /// Other sections, or the bytes between sections.
    Structure,
    /// Files that are neither Wasm nor ELF.
    Content,
    Kind,
}

impl Extent {
    pub(crate) fn of(a: &Side, b: &Side, findings: &Findings) -> Self {
        let Findings {
            roles,
            functions,
            data,
            ..
        } = findings;
        let shifted = functions.shifted + data.shifted > 0;
        if a.sha256 == b.sha256 {
            Self::Identical
        } else if findings.first_difference.is_some() {
            Self::Content
        } else if a.kind != b.kind {
            Self::Kind
        } else if !roles.is_empty() && roles.iter().all(|role| role.is_metadata()) {
            Self::Metadata
        } else if functions.differing > 0 || findings.unexamined_code {
            Self::Code
        } else if findings.suspects(Suspect::Order) && data.differing == 0 {
            Self::Layout
        } else if roles.contains(&Role::Code)
            && functions.shifted == 0
            && !findings.suspects(Suspect::Order)
        {
            Self::Code
        } else if data.differing > 0 || roles.contains(&Role::Data) {
            Self::Data
        } else if shifted && !roles.contains(&Role::Other) {
            Self::Layout
        } else {
            Self::Structure
        }
    }
}

pub(crate) fn summary(extent: Extent, a: &Side, b: &Side, findings: &Findings) -> String {
    let finding = match extent {
        Extent::Identical => "The files are identical".into(),
        Extent::Kind => format!("Different kinds of file: A is {}, B is {}", a.kind, b.kind),
        Extent::Metadata => metadata(findings),
        Extent::Layout => "The layout differs".into(),
        Extent::Data => format!("Data differs{}", location(&findings.data, "place")),
        Extent::Code => format!("Code differs{}", location(&findings.functions, "function")),
        Extent::Structure if findings.roles.is_empty() => {
            "Every section is the same, but their order, headers or padding differ".into()
        }
        Extent::Structure => format!(
            "The files differ{}",
            location(&findings.sections, "section")
        ),
        Extent::Content => content(a, b, findings),
    };
    let suspects: Vec<_> = findings
        .causes
        .iter()
        .map(|cause| cause.kind.to_string())
        .collect();
    (1..=suspects.len())
        .rev()
        .map(|shown| format!("{finding}: {}", suspects[..shown].join(", ")))
        .find(|line| line.chars().count() <= WIDTH)
        .unwrap_or_else(|| printable::clip(&finding, WIDTH))
}

fn metadata(findings: &Findings) -> String {
    let mut parts: Vec<_> = findings
        .roles
        .iter()
        .filter_map(|role| role.metadata_name())
        .collect();
    let last = parts.pop().unwrap_or_default();
    match parts.as_slice() {
        [] if last.ends_with('s') => format!("Only {last} differ"),
        [] => format!("Only {last} differs"),
        _ => format!("Only {} and {last} differ", parts.join(", ")),
    }
}

fn location(table: &Table, noun: &str) -> String {
    match table.changes.as_slice() {
        [] => String::new(),
        [only] => format!(" in `{}`", printable::clip(&only.name, 48)),
        _ => format!(" in {}", count(table.differing, noun)),
    }
}

fn content(a: &Side, b: &Side, findings: &Findings) -> String {
    let Some(position) = &findings.first_difference else {
        return "The files differ".into();
    };
    let (shorter, longer) = if a.size < b.size {
        ("A", "B")
    } else {
        ("B", "A")
    };
    match position.line {
        _ if position.offset == a.size.min(b.size) => format!(
            "{shorter} ends after {}, and {longer} goes on for {} more",
            count(position.offset, "byte"),
            a.size.abs_diff(b.size)
        ),
        Some(line) => format!("The text differs from line {line}"),
        None => format!("The bytes differ from offset {0} ({0:#x})", position.offset),
    }
}
