//! The engine that a user asks for by `name@rev`, and which builds meet that request.

use etalon_model::Builder;
use etalon_support::short_rev;
use etalon_workspace::{ChecksumKey, Kind, Target};

use super::identity::{BuiltEngine, Choice, release_id};
use super::repository::Repository;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Rev {
    Release(String),
    Commit(String),
}

impl Rev {
    pub(crate) fn as_str(&self) -> &str {
        let (Self::Release(rev) | Self::Commit(rev)) = self;
        rev
    }
}

/// An engine's name, with where its source is and what of it to build. No revision is chosen yet.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) choice: Choice,
    /// The engine's recipe, if the name is catalogued.
    pub(crate) recipe: Option<Target>,
    /// The repository from the command line or the settings.
    pub(crate) repository: Option<Repository>,
}

/// An engine resolved to a release that is not catalogued, or to a full commit.
#[derive(Clone, Debug, derive_more::Display)]
#[display("{}@{}", source.name, short_rev(rev.as_str()))]
pub struct Revision {
    pub(crate) source: Source,
    pub(crate) rev: Rev,
    /// Whether the release that was published from this commit will do.
    pub(crate) takes_release: bool,
}

impl Revision {
    /// Its name among the engine's checksums, and in a store.
    pub(crate) fn id(&self) -> String {
        format!("{}{}", self.rev.as_str(), self.source.choice.suffix())
    }

    /// The ids under which a store may have it, the best first.
    pub(crate) fn store_ids(&self) -> Vec<String> {
        let release = self.takes_release.then(|| release_id(self.rev.as_str()));
        release.into_iter().chain([self.id()]).collect()
    }

    pub(crate) fn pinned(&self) -> ChecksumKey {
        ChecksumKey {
            kind: Kind::Engine,
            name: format!("{}@{}", self.source.name, self.id()),
            embedded: false,
        }
    }

    pub(crate) fn is_met_by(&self, built: &BuiltEngine) -> bool {
        let Source { name, choice, .. } = &self.source;
        let lineage = &built.lineage;
        let is_chosen = match (&choice.package, choice.adapter) {
            (Some(package), _) => lineage.package.as_ref() == Some(package),
            (None, true) => lineage.builder == Builder::Adapter,
            (None, false) => built.usual,
        };
        let is_at_point = match &self.rev {
            Rev::Release(version) => lineage.release.as_ref() == Some(version),
            Rev::Commit(commit) => {
                lineage.commit.as_ref() == Some(commit)
                    && (lineage.release.is_none() || self.takes_release)
            }
        };
        built.name == *name
            && lineage.hermetic
            && lineage.features == choice.features
            && is_chosen
            && is_at_point
    }
}
