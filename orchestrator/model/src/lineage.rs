//! Which code an engine's library was built from, and how.

use std::collections::BTreeSet;

use etalon_support::short_rev;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// Whose code stands between the ABI and the runtime. Their timings differ, so they are never one
/// series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
pub enum Builder {
    /// Our adapter crate.
    #[display("Etalon's adapter")]
    Adapter,
    /// A package of the runtime's own repository.
    #[display("the repository's own library")]
    Repository,
    /// Whatever a recipe's own lines build.
    #[display("its recipe's library")]
    Recipe,
    /// Someone else's build of the runtime, which a recipe pins and wraps.
    #[display("a pinned build")]
    Prebuilt,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features {
    pub features: BTreeSet<String>,
    pub no_default_features: bool,
}

impl Features {
    /// The arguments that ask cargo for these features.
    pub fn arguments(&self) -> Vec<String> {
        let list = self.features.iter().join(",");
        let named = (!list.is_empty()).then(|| format!("--features={list}"));
        let bare = self
            .no_default_features
            .then(|| "--no-default-features".into());
        bare.into_iter().chain(named).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    /// The version of the published crate, if that is what was built.
    pub release: Option<String>,
    pub commit: Option<String>,
    pub builder: Builder,
    pub package: Option<String>,
    #[serde(flatten)]
    pub features: Features,
    /// Whether a working tree had changes on top of its commit.
    pub dirty: bool,
    /// False for a working tree, which nobody else can rebuild.
    pub hermetic: bool,
    /// The input key of the image that built it.
    pub image: Option<Digest>,
}

impl Lineage {
    /// The lineage of a hermetic build of which nothing more is known yet.
    pub fn new(builder: Builder) -> Self {
        Self {
            release: None,
            commit: None,
            builder,
            package: None,
            features: Features::default(),
            dirty: false,
            hermetic: true,
            image: None,
        }
    }

    /// The release, or else the full commit.
    pub fn rev(&self) -> Option<&str> {
        self.release.as_deref().or(self.commit.as_deref())
    }

    /// `name@rev` in short, with a mark for a working tree.
    pub fn label(&self, name: &str) -> String {
        let rev = self.rev().map(|rev| format!("@{}", short_rev(rev)));
        let mark = match (self.dirty, self.hermetic) {
            (true, _) => "+dirty",
            (_, false) => "+local",
            _ => "",
        };
        format!("{name}{}{mark}", rev.unwrap_or_default())
    }

    /// What its name and revision leave unsaid.
    pub fn details(&self) -> Vec<String> {
        let commit = self.release.as_ref().and(self.commit.as_deref());
        let library = match (&self.package, self.builder) {
            (Some(package), _) => Some(package.as_str()),
            (None, Builder::Adapter) => Some("adapter"),
            (None, Builder::Prebuilt) => Some("pinned, not built here"),
            (None, _) => None,
        };
        let marks = [
            commit.map(short_rev),
            library,
            self.dirty.then_some("dirty"),
            (!self.hermetic).then_some("non-hermetic"),
        ];
        let marks = marks.into_iter().flatten().map(String::from);
        marks.chain(self.features.arguments()).collect()
    }
}
