//! The base image's recipe, and its lock for one platform.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etalon_support::Result;
use serde::Deserialize;

use crate::yaml::{self, Schema};
use crate::{Kind, Layer, LayerLock, Platform};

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

/// A recipe with a lock that matches it.
#[derive(Clone, Debug)]
pub struct Image {
    pub recipe: ImageRecipe,
    pub lock: LayerLock,
}

impl ImageRecipe {
    pub(crate) fn load(folder: &Path, embedded: bool) -> Result<Self> {
        let path = folder.join(Kind::Image.recipe_file());
        let recipe: Self = yaml::read(&path)?;
        Layer::check_all(&recipe.layers, &path)?;
        Ok(Self {
            folder: folder.to_owned(),
            embedded,
            ..recipe
        })
    }

    pub(crate) fn locked(self, platform: &Platform) -> Result<Image> {
        let path = LayerLock::path(&self.folder, platform);
        let lock = LayerLock::matching(&path, &self.layers, "etalon image lock")?;
        Ok(Image { recipe: self, lock })
    }
}
