//! One thing that a command wants built.

use std::fmt;

use etalon_model::{Builder, Lineage};
use etalon_workspace::{Kind, Pinned, Target};

use crate::engine::{Checkout, Identity, Revision};
use crate::image::BaseImage;

#[derive(Clone, Debug)]
pub enum Goal {
    /// A benchmark, or an engine at a catalogued release.
    Recipe(Box<Target>),
    /// An engine at a commit, or at a release that is not catalogued.
    Revision(Box<Revision>),
    Checkout(Box<Checkout>),
}

impl From<Target> for Goal {
    fn from(target: Target) -> Self {
        Self::Recipe(Box::new(target))
    }
}

impl Goal {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Recipe(target) => target.kind,
            _ => Kind::Engine,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Recipe(target) => &target.name,
            Self::Revision(revision) => &revision.name,
            Self::Checkout(checkout) => &checkout.name,
        }
    }

    /// A release or a full commit.
    pub fn rev(&self) -> Option<&str> {
        match self {
            Self::Recipe(target) => target.recipe.release.as_deref(),
            Self::Revision(revision) => Some(revision.point.rev()),
            Self::Checkout(checkout) => checkout.lineage.commit.as_deref(),
        }
    }

    /// Whether both stand for one build.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Recipe(a), Self::Recipe(b)) => a.is(b),
            (Self::Revision(a), Self::Revision(b)) => (&a.name, a.id()) == (&b.name, b.id()),
            (Self::Checkout(a), Self::Checkout(b)) => a.root == b.root,
            _ => false,
        }
    }

    /// Unless it is there already.
    pub fn add_to(self, goals: &mut Vec<Self>) {
        if !goals.iter().any(|other| other.is(&self)) {
            goals.push(self);
        }
    }

    /// A working tree has no checksums.
    pub(crate) fn pinned(&self) -> Option<Pinned> {
        match self {
            Self::Recipe(target) => Some((&**target).into()),
            Self::Revision(revision) => Some(revision.pinned()),
            Self::Checkout(_) => None,
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recipe(target) => target.fmt(f),
            Self::Revision(revision) => revision.fmt(f),
            Self::Checkout(checkout) => checkout.fmt(f),
        }
    }
}

/// Of an engine that its recipe describes in full.
pub(crate) fn lineage_of(target: &Target) -> Option<Lineage> {
    let builder = match target.recipe.crate_name {
        Some(_) => Builder::Adapter,
        None => Builder::Recipe,
    };
    (target.kind == Kind::Engine).then(|| Lineage {
        release: target.recipe.release.clone(),
        commit: target.commit().map(String::from),
        ..Lineage::new(builder)
    })
}

pub(crate) fn identity_of(base: &BaseImage, target: &Target) -> Option<Identity> {
    let lineage = Lineage {
        image: Some(base.key),
        ..lineage_of(target)?
    };
    Some(Identity {
        name: target.name.clone(),
        lineage,
        usual: true,
    })
}
