//! What a user asks for by `name@rev`, what a build says it is, and when the two agree.

use std::fmt;

use etalon_model::{Builder, Digest, Features, Lineage, short_rev};
use etalon_workspace::{Kind, Pinned, Target};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::repository::Repository;

/// Which of a repository's possible libraries to build.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub package: Option<String>,
    pub adapter: bool,
    pub features: Features,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Point {
    Release(String),
    Commit(String),
}

impl Point {
    pub(crate) fn rev(&self) -> &str {
        let (Self::Release(rev) | Self::Commit(rev)) = self;
        rev
    }
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub(crate) name: String,
    pub(crate) point: Point,
    pub(crate) choice: Choice,
    /// The engine's folder, if the name is catalogued.
    pub(crate) recipe: Option<Target>,
    /// As the user gave it, now or earlier.
    pub(crate) repository: Option<Repository>,
    /// Whether the release that was published from this commit will do.
    pub(crate) takes_release: bool,
}

/// What an engine's provenance says that it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) lineage: Lineage,
    /// Whether this library is the one built when neither `--package` nor `--adapter` is given.
    pub(crate) usual: bool,
}

impl Choice {
    /// What follows the commit in a store's key.
    fn suffix(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let fields = json!([self.package, self.adapter, self.features.arguments()]);
        format!("-{}", Digest::of(fields.to_string()).short())
    }
}

impl Revision {
    /// Its name among the engine's checksums, and in a store.
    pub(crate) fn id(&self) -> String {
        format!("{}{}", self.point.rev(), self.choice.suffix())
    }

    /// The ids under which a store may have it, the best first.
    pub(crate) fn store_ids(&self) -> Vec<String> {
        let release = self.takes_release.then(|| release_id(self.point.rev()));
        release.into_iter().chain([self.id()]).collect()
    }

    pub(crate) fn pinned(&self) -> Pinned {
        Pinned {
            kind: Kind::Engine,
            name: format!("{}@{}", self.name, self.id()),
            embedded: false,
        }
    }

    pub(crate) fn is_met_by(
        &self,
        Identity {
            name,
            lineage,
            usual,
        }: &Identity,
    ) -> bool {
        let is_chosen = match (&self.choice.package, self.choice.adapter) {
            (Some(package), _) => lineage.package.as_ref() == Some(package),
            (None, true) => lineage.builder == Builder::Adapter,
            (None, false) => *usual,
        };
        let is_at_point = match &self.point {
            Point::Release(version) => lineage.release.as_ref() == Some(version),
            Point::Commit(commit) => {
                lineage.commit.as_ref() == Some(commit)
                    && (lineage.release.is_none() || self.takes_release)
            }
        };
        *name == self.name
            && lineage.hermetic
            && lineage.features == self.choice.features
            && is_chosen
            && is_at_point
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, short_rev(self.point.rev()))
    }
}

fn release_id(commit: &str) -> String {
    format!("{commit}-release")
}

impl Identity {
    /// Every id that someone could ask a store for and be content with this engine.
    pub(crate) fn store_ids(&self) -> Vec<String> {
        let Lineage {
            release, commit, ..
        } = &self.lineage;
        if let Some(release) = release {
            return [release.clone()]
                .into_iter()
                .chain(commit.as_deref().map(release_id))
                .collect();
        }
        let usual = Choice {
            features: self.lineage.features.clone(),
            ..Choice::default()
        };
        let explicit = Choice {
            package: self.lineage.package.clone(),
            adapter: self.lineage.builder == Builder::Adapter,
            ..usual.clone()
        };
        let mut choices = Vec::from_iter(self.usual.then_some(usual).into_iter().chain([explicit]));
        choices.dedup();
        let id = |choice: &Choice| Some(format!("{}{}", commit.as_ref()?, choice.suffix()));
        choices.iter().filter_map(id).collect()
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rev, details) = (self.lineage.rev(), self.lineage.details());
        write!(f, "{}@{}", self.name, rev.unwrap_or("?"))?;
        match details.is_empty() {
            true => Ok(()),
            false => write!(f, " ({})", details.join(", ")),
        }
    }
}
