//! The base image's recipe, and its lock for one platform.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_support::{Failure, Result, write_atomically};
use serde::{Deserialize, Serialize};

use crate::names::is_name;
use crate::yaml::{self, Schema, yes};
use crate::{Kind, Platform, RelativePath};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageRecipe {
    #[serde(default, rename = "schema")]
    _schema: Schema,
    pub layers: Vec<Layer>,
    pub environment: Environment,
    /// The folder that holds the recipe.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub embedded: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    pub benchmarks: BTreeMap<String, String>,
    #[serde(default)]
    pub native: BTreeMap<String, String>,
    pub engines: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    pub name: String,
    /// The folder of the image that it is unpacked into; the root if absent.
    pub into: Option<RelativePath>,
    pub debian: Option<DebianRequest>,
    pub archive: Option<Archive>,
    #[serde(default)]
    pub exclude: Vec<RelativePath>,
    #[serde(default)]
    pub links: BTreeMap<RelativePath, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DebianRequest {
    pub suites: Vec<String>,
    /// As apt takes them: `NAME`, `NAME/SUITE` or `NAME=VERSION`.
    pub packages: Vec<String>,
    #[serde(default = "yes")]
    pub dependencies: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    pub url: String,
    pub sha256: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageLock {
    schema: u32,
    /// When the mirror held these packages, as Debian's snapshot archive writes a time.
    pub date: String,
    pub layers: BTreeMap<String, LockedLayer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedLayer {
    /// What the recipe asked for, so that a stale lock is noticed.
    pub request: DebianRequest,
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub file: RelativePath,
    pub sha256: Digest,
}

/// A recipe with a lock that matches it.
#[derive(Clone, Debug)]
pub struct Image {
    pub recipe: ImageRecipe,
    pub lock: ImageLock,
}

impl ImageRecipe {
    pub(crate) fn load(folder: &Path, embedded: bool) -> Result<Self> {
        let path = folder.join(Kind::Image.recipe_file());
        let recipe: Self = yaml::read(&path)?;
        for (index, layer) in recipe.layers.iter().enumerate() {
            let repeated = recipe.layers[..index]
                .iter()
                .any(|other| other.name == layer.name);
            let fault = if repeated || !is_name(&layer.name) {
                "needs a name of its own, made of letters, digits and `._+-`"
            } else if layer.debian.is_some() == layer.archive.is_some() {
                "takes either `debian` or `archive`"
            } else {
                continue;
            };
            return Err(
                Failure::input(format!("layer `{}` {fault}", layer.name)).about(path.display())
            );
        }
        Ok(Self {
            folder: folder.to_owned(),
            embedded,
            ..recipe
        })
    }

    pub fn lock_path(&self, platform: &Platform) -> PathBuf {
        self.folder.join(format!("{platform}.lock"))
    }

    /// The lock as it stands, even if the recipe has moved on.
    pub fn read_lock(&self, platform: &Platform) -> Result<ImageLock> {
        let path = self.lock_path(platform);
        if !path.exists() {
            return Err(Failure::input(format!(
                "the image has no lock for {platform}; write {} with `etalon image lock`",
                path.display()
            )));
        }
        yaml::read(&path)
    }

    pub(crate) fn locked(self, platform: &Platform) -> Result<Image> {
        let lock = self.read_lock(platform)?;
        for layer in &self.layers {
            if layer.debian.as_ref() != lock.layers.get(&layer.name).map(|locked| &locked.request) {
                return Err(Failure::input(format!(
                    "{} is older than layer `{}` of the image's recipe; run `etalon image lock`",
                    self.lock_path(platform).display(),
                    layer.name
                )));
            }
        }
        Ok(Image { recipe: self, lock })
    }
}

impl ImageLock {
    pub fn new(date: String, layers: BTreeMap<String, LockedLayer>) -> Self {
        Self {
            schema: SCHEMA,
            date,
            layers,
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = yaml::print(self)?;
        write_atomically(path, format!("# Written by `etalon image lock`.\n{text}"))
    }
}

impl Image {
    pub fn packages(&self, layer: &Layer) -> &[Package] {
        self.lock
            .layers
            .get(&layer.name)
            .map_or(&[], |locked| &locked.packages)
    }
}
