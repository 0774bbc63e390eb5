//! An engine's catalogued releases: `releases/index.yaml` in its folder, and a `VERSION.lock` beside
//! it for each but the default. They are no input of any build, so adding one rebuilds nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Result, is_commit};
use serde::{Deserialize, Serialize};

use crate::names::is_name;
use crate::yaml::{self, Schema};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    #[serde(default)]
    schema: Schema,
    /// The repository that the published crate names.
    pub repository: Option<String>,
    /// The commit that each release's crate records.
    #[serde(default)]
    pub commits: BTreeMap<String, Option<String>>,
}

impl Releases {
    pub const FOLDER: &str = "releases";

    pub(crate) fn index_path(engine: &Path) -> PathBuf {
        engine.join(Self::FOLDER).join("index.yaml")
    }

    pub(crate) fn lock_path(engine: &Path, version: &str) -> PathBuf {
        engine.join(Self::FOLDER).join(format!("{version}.lock"))
    }

    /// Reads the index in an engine's folder.
    pub(crate) fn read(engine: &Path) -> Result<Self> {
        let path = Self::index_path(engine);
        if !path.exists() {
            return Ok(Releases::default());
        }
        let releases: Releases = yaml::read(&path)?;
        let is_sound = |(version, commit): &(&String, &Option<String>)| {
            is_name(version) && commit.as_deref().is_none_or(is_commit)
        };
        match releases.commits.iter().find(|entry| !is_sound(entry)) {
            Some((version, _)) => Err(Failure::input(format!(
                "{}: {version:?} is no version with a full commit; remove it, and run `etalon engine lock`",
                path.display()
            ))),
            None => Ok(releases),
        }
    }
}
