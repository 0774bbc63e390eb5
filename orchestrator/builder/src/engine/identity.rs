//! What a built engine says that it is, and the ids under which a store holds it.

use std::fmt;

use etalon_model::{Builder, Digest, Features, Lineage};
use etalon_workspace::{Kind, Target};
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::image::BaseImage;

/// Which of a repository's possible libraries to build.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub package: Option<String>,
    pub adapter: bool,
    pub features: Features,
}

/// What an engine's provenance says that it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BuiltEngine {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) lineage: Lineage,
    /// Whether this library is the one built when neither `--package` nor `--adapter` is given.
    pub(crate) usual: bool,
}

impl Choice {
    /// What follows the commit in a store's key.
    pub(super) fn suffix(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let fields = json!([self.package, self.adapter, self.features.arguments()]);
        format!("-{}", Digest::of(fields.to_string()).short())
    }
}

/// The lineage of an engine that its recipe describes in full. Other targets have none.
pub(super) fn lineage_of(target: &Target) -> Option<Lineage> {
    let builder = match target.recipe.crate_name {
        Some(_) => Builder::Adapter,
        None if target.recipe.prebuilt => Builder::Prebuilt,
        None => Builder::Recipe,
    };
    (target.kind == Kind::Engine).then(|| Lineage {
        release: target.recipe.release.clone(),
        commit: target.commit().map(String::from),
        ..Lineage::new(builder)
    })
}

pub(super) fn release_id(commit: &str) -> String {
    format!("{commit}-release")
}

impl BuiltEngine {
    /// Describes the build of an engine's recipe, and returns `None` for any other target.
    pub(crate) fn of_recipe(base: &BaseImage, target: &Target) -> Option<Self> {
        let lineage = Lineage {
            image: Some(base.key),
            ..lineage_of(target)?
        };
        Some(Self {
            name: target.name.clone(),
            lineage,
            usual: true,
        })
    }

    /// Every id that someone could ask a store for and be content with this engine.
    pub(crate) fn store_ids(&self) -> Vec<String> {
        let commit = &self.lineage.commit;
        if let Some(release) = &self.lineage.release {
            return chain!([release.clone()], commit.as_deref().map(release_id)).collect();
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
        let choices = chain!(self.usual.then_some(usual), [explicit]).dedup();
        let id = |choice: Choice| Some(format!("{}{}", commit.as_ref()?, choice.suffix()));
        choices.filter_map(id).collect()
    }
}

impl fmt::Display for BuiltEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rev = self.lineage.rev();
        let details = self.lineage.details();
        write!(f, "{}@{}", self.name, rev.unwrap_or("?"))?;
        if !details.is_empty() {
            write!(f, " ({})", details.join(", "))?;
        }
        Ok(())
    }
}
