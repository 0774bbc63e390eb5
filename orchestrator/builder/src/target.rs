//! One thing that a command wants built.

use etalon_workspace::{ChecksumKey, Kind, Target};

use crate::engine::{Checkout, Revision};

#[derive(Clone, Debug, derive_more::Display)]
pub enum BuildTarget {
    /// A benchmark, or an engine at a catalogued release.
    Recipe(Box<Target>),
    /// An engine at a commit, or at a release that is not catalogued.
    Revision(Box<Revision>),
    Checkout(Box<Checkout>),
}

impl From<Target> for BuildTarget {
    fn from(target: Target) -> Self {
        Self::Recipe(Box::new(target))
    }
}

impl BuildTarget {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Recipe(target) => target.kind,
            _ => Kind::Engine,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Recipe(target) => &target.name,
            Self::Revision(revision) => &revision.source.name,
            Self::Checkout(checkout) => &checkout.name,
        }
    }

    pub fn recipe(&self) -> Option<&Target> {
        match self {
            Self::Recipe(target) => Some(target),
            _ => None,
        }
    }

    /// A release or a full commit.
    pub fn rev(&self) -> Option<&str> {
        match self {
            Self::Recipe(target) => target.recipe.release.as_deref(),
            Self::Revision(revision) => Some(revision.rev.as_str()),
            Self::Checkout(checkout) => checkout.lineage.commit.as_deref(),
        }
    }

    /// Whether both stand for one build.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Recipe(a), Self::Recipe(b)) => a.is(b),
            (Self::Revision(a), Self::Revision(b)) => {
                a.source.name == b.source.name && a.id() == b.id()
            }
            (Self::Checkout(a), Self::Checkout(b)) => a.root == b.root,
            _ => false,
        }
    }

    /// Adds this target to the list, unless it is there already.
    pub fn add_to(self, targets: &mut Vec<Self>) {
        if !targets.iter().any(|other| other.is(&self)) {
            targets.push(self);
        }
    }

    /// A working tree has no checksums.
    pub(crate) fn pinned(&self) -> Option<ChecksumKey> {
        match self {
            Self::Recipe(target) => Some((&**target).into()),
            Self::Revision(revision) => Some(revision.pinned()),
            Self::Checkout(_) => None,
        }
    }
}
