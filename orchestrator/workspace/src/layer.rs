//! Layers of packages, as the image and recipes name them, and their lock for one platform.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_support::{Failure, Result, write_atomically};
use serde::{Deserialize, Serialize};

use crate::names::is_name;
use crate::yaml::{self, yes};
use crate::{Platform, RelativePath};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    pub name: String,
    /// The folder of the image that it is unpacked into; the root if absent.
    pub into: Option<RelativePath>,
    pub debian: Option<DebianRequest>,
    pub archive: Option<Archive>,
    /// A wheel, as pip takes it: `NAME` or `NAME==VERSION`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pypi: Option<String>,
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

/// What a layer asks a registry for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PackageRequest {
    Debian(DebianRequest),
    Wheel { pypi: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    pub url: String,
    pub sha256: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerLock {
    schema: u32,
    /// When the mirror held these packages, as Debian's snapshot archive writes a time.
    pub date: String,
    pub layers: BTreeMap<String, LockedLayer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedLayer {
    /// What the recipe asked for, so that a stale lock is noticed.
    pub request: PackageRequest,
    /// It replaces the lock's date, for a layer that was kept when another was locked anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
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

impl Layer {
    /// An archive asks for nothing, since the recipe itself pins it.
    pub fn request(&self) -> Option<PackageRequest> {
        let wheel = self.pypi.clone().map(|pypi| PackageRequest::Wheel { pypi });
        self.debian.clone().map(PackageRequest::Debian).or(wheel)
    }

    /// `path` is the file that lists them.
    pub(crate) fn check_all(layers: &[Self], path: &Path) -> Result<()> {
        for (index, layer) in layers.iter().enumerate() {
            let repeated = layers[..index].iter().any(|other| other.name == layer.name);
            let origins = [
                layer.debian.is_some(),
                layer.archive.is_some(),
                layer.pypi.is_some(),
            ];
            let fault = if repeated || !is_name(&layer.name) {
                "needs a name of its own, made of letters, digits and `._+-`"
            } else if origins.into_iter().filter(|&is_given| is_given).count() != 1 {
                "takes one of `debian`, `pypi` and `archive`"
            } else if layer
                .pypi
                .as_ref()
                .is_some_and(|wheel| !wheel.splitn(2, "==").all(is_name))
            {
                "needs `NAME` or `NAME==VERSION` after `pypi`"
            } else {
                continue;
            };
            return Err(
                Failure::input(format!("layer `{}` {fault}", layer.name)).about(path.display())
            );
        }
        Ok(())
    }
}

impl LayerLock {
    pub fn new(date: String, layers: BTreeMap<String, LockedLayer>) -> Self {
        Self {
            schema: SCHEMA,
            date,
            layers,
        }
    }

    /// Where the recipe in this folder has its lock.
    pub fn path(folder: &Path, platform: &Platform) -> PathBuf {
        folder.join(format!("{platform}.lock"))
    }

    /// Whether a file of a recipe's folder is its lock for some platform.
    pub fn is_lock(relative: &Path) -> bool {
        let stem = relative
            .to_str()
            .and_then(|name| name.strip_suffix(".lock"));
        stem.is_some_and(|stem| stem.parse::<Platform>().is_ok())
    }

    /// Reads the lock as it stands, even if the recipe has moved on.
    pub fn read(path: &Path) -> Result<Self> {
        yaml::read(path)
    }

    /// Reads the lock, and fails unless it is for these layers. `command` is what writes it.
    pub(crate) fn matching(path: &Path, layers: &[Layer], command: &str) -> Result<Self> {
        if !path.exists() {
            return Err(Failure::input(format!(
                "there is no lock for this platform; write {} with `{command}`",
                path.display()
            )));
        }
        let lock = Self::read(path)?;
        for layer in layers {
            let locked = lock.layers.get(&layer.name).map(|locked| &locked.request);
            if layer.request().as_ref() != locked {
                return Err(Failure::input(format!(
                    "{} is older than layer `{}` of its recipe; run `{command}`",
                    path.display(),
                    layer.name
                )));
            }
        }
        Ok(lock)
    }

    pub fn write(&self, path: &Path, command: &str) -> Result<()> {
        let text = yaml::print(self)?;
        write_atomically(path, format!("# Written by `{command}`.\n{text}"))
    }

    /// When the mirror held this layer's packages.
    pub fn date_of(&self, layer: &Layer) -> &str {
        let locked = self.layers.get(&layer.name);
        locked
            .and_then(|locked| locked.date.as_ref())
            .unwrap_or(&self.date)
    }

    pub fn packages(&self, layer: &Layer) -> &[Package] {
        self.layers
            .get(&layer.name)
            .map_or(&[], |locked| &locked.packages)
    }
}
