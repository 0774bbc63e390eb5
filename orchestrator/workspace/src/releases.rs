//! An engine's catalogued releases: `releases/index.yaml` in its folder, and a `VERSION.lock` beside
//! it for each but the default. They are no input of any build, so adding one rebuilds nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use etalon_model::is_commit;
use serde::{Deserialize, Serialize};

use crate::recipe::is_name;
use crate::yaml::{self, Schema};
use crate::{Failure, Result, Target, text, write_atomically};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    #[serde(default)]
    schema: Schema,
    /// As the published crate gives it.
    pub repository: Option<String>,
    /// The commit that each release's crate records.
    #[serde(default)]
    pub commits: BTreeMap<String, Option<String>>,
}

impl Releases {
    pub const FOLDER: &str = "releases";
}

impl Target {
    fn index_path(&self) -> PathBuf {
        self.folder.join(Releases::FOLDER).join("index.yaml")
    }

    fn lock_path(&self, version: &str) -> PathBuf {
        self.index_path().with_file_name(format!("{version}.lock"))
    }

    pub(crate) fn read_releases(&self) -> Result<Releases> {
        let path = self.index_path();
        if !path.exists() {
            return Ok(Releases::default());
        }
        let releases: Releases = yaml::parse(&path, &text::read(&path)?)?;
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

    /// This engine at each catalogued release, the default first. `self` is the default.
    pub fn every_release(&self) -> Vec<Self> {
        let versions = self.releases.commits.keys();
        let others = versions.filter(|version| Some(*version) != self.recipe.release.as_ref());
        let others = others.map(|version| {
            let mut target = self.clone();
            target.recipe.release = Some(version.clone());
            target.lock = Some(self.lock_path(version));
            target
        });
        [self.clone()].into_iter().chain(others).collect()
    }

    /// The commit of its release.
    pub fn commit(&self) -> Option<&str> {
        let commit = self.releases.commits.get(self.recipe.release.as_ref()?)?;
        commit.as_deref()
    }

    /// Adds a release to the engine's folder. The default release has its lock already.
    pub fn catalogue(
        &self,
        version: &str,
        lock: &str,
        commit: Option<String>,
        repository: Option<String>,
    ) -> Result<PathBuf> {
        if Some(version) != self.recipe.release.as_deref() {
            write_atomically(&self.lock_path(version), lock)?;
        }
        let mut releases = self.read_releases()?;
        releases.commits.insert(version.to_owned(), commit);
        releases.repository = releases.repository.or(repository);
        write_atomically(&self.index_path(), yaml::print(&releases)?)?;
        Ok(self.index_path())
    }
}
