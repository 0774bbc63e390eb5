//! What a comparison found. Every string here has been through `printable`.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::printable;
use crate::role::Role;

/// A table lists this many changes and only counts the rest.
const LISTED: usize = 200;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Findings {
    pub(crate) causes: Vec<Cause>,
    /// Why a cause is suspected, where its example does not show that.
    pub(crate) reasoning: Option<String>,
    pub(crate) sections: Table,
    pub(crate) functions: Table,
    /// Wasm data segments, or ELF data symbols.
    pub(crate) data: Table,
    /// ELF symbols that have another name, in files whose code and data are the same.
    pub(crate) renamed: Table,
    pub(crate) first_difference: Option<Position>,
    pub(crate) excerpt: Option<Excerpt>,
    /// The roles of all differing sections, listed or not.
    #[serde(skip)]
    pub(crate) roles: BTreeSet<Role>,
    /// Code differs, and some of it has no symbol by which to tell a change from a move.
    #[serde(skip)]
    pub(crate) unexamined_code: bool,
    /// Differing sections, until `rank` puts them in their table.
    #[serde(skip)]
    unranked: Vec<(Role, Change)>,
}

impl Findings {
    /// Keeps the first example of each suspect.
    pub(crate) fn suspect(
        &mut self,
        kind: Suspect,
        place: &str,
        a: impl AsRef<[u8]>,
        b: impl AsRef<[u8]>,
    ) {
        if !self.suspects(kind) {
            let (a, b) = printable::contrast(a.as_ref(), b.as_ref(), 90);
            self.causes.push(Cause {
                kind,
                place: printable::text(place),
                a,
                b,
            });
        }
    }

    pub(crate) fn suspects(&self, kind: Suspect) -> bool {
        self.causes.iter().any(|cause| cause.kind == kind)
    }

    pub(crate) fn section(
        &mut self,
        role: Role,
        name: String,
        a_size: Option<u64>,
        b_size: Option<u64>,
    ) {
        self.roles.insert(role);
        let change = Change {
            name,
            a_size,
            b_size,
        };
        self.unranked.push((role, change));
    }

    /// Puts first the causes that explain most, and the sections that matter to measurements.
    pub(crate) fn rank(&mut self) {
        self.causes.sort_by_key(|cause| cause.kind);
        self.unranked.sort_by_key(|(role, _)| *role);
        for (_, change) in self.unranked.drain(..) {
            self.sections
                .add(|| change.name, change.a_size, change.b_size);
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Cause {
    pub(crate) kind: Suspect,
    pub(crate) place: String,
    pub(crate) a: String,
    pub(crate) b: String,
}

/// A likely cause of a difference. Those that explain most come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Suspect {
    #[display("another architecture")]
    Architecture,
    #[display("another compiler version")]
    Compiler,
    #[display("an embedded date")]
    Date,
    #[display("an embedded time")]
    Time,
    #[display("an embedded path")]
    Path,
    #[display("reordered functions")]
    Order,
    #[display("the output file's own name")]
    OutputName,
    #[display("a changed string")]
    String,
    #[display("signs of a hash map's order")]
    HashOrder,
    #[display("another Rust symbol hash")]
    SymbolHash,
    #[display("a renamed function")]
    Name,
    #[display("another build id")]
    BuildId,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Table {
    /// How many differ in content, or exist on one side only.
    pub(crate) differing: usize,
    /// How many more differ only in the indices and addresses of things that moved.
    pub(crate) shifted: usize,
    pub(crate) changes: Vec<Change>,
}

impl Table {
    /// `name` is called only for a change that is listed, since demangling is slow.
    pub(crate) fn add(
        &mut self,
        name: impl FnOnce() -> String,
        a_size: Option<u64>,
        b_size: Option<u64>,
    ) {
        self.differing += 1;
        if self.changes.len() < LISTED {
            self.changes.push(Change {
                name: printable::text(&name()),
                a_size,
                b_size,
            });
        }
    }
}

/// A size is `None` on the side that lacks the thing.
#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub(crate) name: String,
    pub(crate) a_size: Option<u64>,
    pub(crate) b_size: Option<u64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Position {
    pub(crate) offset: usize,
    pub(crate) line: Option<usize>,
}

/// Lines start with `-` for A, `+` for B, or a space for both.
#[derive(Debug, Serialize)]
pub(crate) struct Excerpt {
    pub(crate) title: String,
    pub(crate) lines: Vec<String>,
}
