//! A benchmark or engine with its recipe.

use std::fmt;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Result, text, write_atomically};
use itertools::chain;

use crate::{Kind, Layer, LayerLock, Platform, Recipe, Releases, Variable, is_name, yaml};

/// A benchmark or engine that can be built.
#[derive(Clone, Debug)]
pub struct Target {
    pub kind: Kind,
    pub name: String,
    pub folder: PathBuf,
    pub recipe: Recipe,
    /// The text that `recipe` was read from, with plain line ends.
    pub recipe_text: String,
    /// Whether it comes from the binary's catalogue rather than the workspace.
    pub embedded: bool,
    /// A `Cargo.lock` that replaces the one in the folder.
    pub lock: Option<PathBuf>,
    pub releases: Releases,
    /// The variant that it is built for, which only messages show.
    pub variant: Option<String>,
    pub variables: Vec<Variable>,
}

impl Target {
    pub fn load(kind: Kind, name: &str, folder: &Path, embedded: bool) -> Result<Self> {
        let recipe_text = text::read(&folder.join(kind.recipe_file()))?;
        let mut target = Self::parse(kind, name, folder, recipe_text)?;
        target.embedded = embedded;
        if kind == Kind::Engine {
            target.releases = Releases::read(folder)?;
        }
        Ok(target)
    }

    /// An engine whose recipe is in no file.
    pub fn generated(name: &str, folder: &Path, recipe_text: String) -> Result<Self> {
        Self::parse(Kind::Engine, name, folder, recipe_text)
    }

    fn parse(kind: Kind, name: &str, folder: &Path, recipe_text: String) -> Result<Self> {
        let path = folder.join(kind.recipe_file());
        let recipe: Recipe = yaml::parse(&path, &recipe_text)?;
        let fault = if !is_name(name) {
            Some("its folder's name may hold only letters, digits and `._+-`; rename it")
        } else if !recipe.release.as_deref().is_none_or(is_name) {
            Some("`release` must be a version, such as 1.2.3")
        } else if recipe.build.is_empty() {
            Some("`build` is empty; list the shell lines that write to $OUT")
        } else if recipe.limits.seconds == 0 || recipe.limits.memory_mb < 16 {
            Some("`limits` must allow at least 1 second and 16 MB")
        } else if recipe
            .guest_env
            .keys()
            .any(|name| name.is_empty() || name.contains('='))
        {
            Some("`guest_env` has a name that is empty or holds `=`; write it like {NAME: VALUE}")
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(Failure::input(fault).about(path.display()));
        }
        Layer::check_all(&recipe.layers, &path)?;
        Ok(Self {
            kind,
            name: name.to_owned(),
            folder: folder.to_owned(),
            recipe,
            recipe_text,
            embedded: false,
            lock: None,
            releases: Releases::default(),
            variant: None,
            variables: Vec::new(),
        })
    }

    /// The lock of its own layers, if it has any.
    pub fn layer_lock(&self, platform: &Platform) -> Result<Option<LayerLock>> {
        let layers = &self.recipe.layers;
        let path = LayerLock::path(&self.folder, platform);
        let command = format!("etalon source pin {}", self.name);
        (!layers.is_empty())
            .then(|| LayerLock::matching(&path, layers, &command))
            .transpose()
    }

    /// The same benchmark for the host, unless its recipe rules that out.
    pub fn native(&self) -> Option<Self> {
        let kind = Kind::Native;
        (self.kind == Kind::Benchmark && self.recipe.native).then(|| Self {
            kind,
            ..self.clone()
        })
    }

    /// Whether both stand for one build.
    pub fn is(&self, other: &Self) -> bool {
        (
            self.kind,
            &self.folder,
            &self.recipe.release,
            &self.variables,
        ) == (
            other.kind,
            &other.folder,
            &other.recipe.release,
            &other.variables,
        )
    }

    /// `name`, `name:native`, or `name@release` for an engine.
    pub fn id(&self) -> String {
        match &self.recipe.release {
            _ if self.kind == Kind::Native => format!("{}:native", self.name),
            Some(release) => format!("{}@{release}", self.name),
            None => self.name.clone(),
        }
    }

    /// This engine at each catalogued release, the default first. `self` is the default.
    pub fn every_release(&self) -> Vec<Self> {
        let versions = self.releases.commits.keys();
        let others = versions.filter(|version| Some(*version) != self.recipe.release.as_ref());
        let others = others.map(|version| {
            let mut target = self.clone();
            target.recipe.release = Some(version.clone());
            target.lock = Some(Releases::lock_path(&self.folder, version));
            target
        });
        chain!([self.clone()], others).collect()
    }

    /// The commit of its release.
    pub fn commit(&self) -> Option<&str> {
        let commit = self.releases.commits.get(self.recipe.release.as_ref()?)?;
        commit.as_deref()
    }

    /// Adds a release to the engine's folder. The default release has its lock already.
    pub fn add_release(
        &self,
        version: &str,
        lock: &str,
        commit: Option<String>,
        repository: Option<String>,
    ) -> Result<PathBuf> {
        if Some(version) != self.recipe.release.as_deref() {
            write_atomically(&Releases::lock_path(&self.folder, version), lock)?;
        }
        let mut releases = Releases::read(&self.folder)?;
        releases.commits.insert(version.to_owned(), commit);
        releases.repository = releases.repository.or(repository);
        let index = Releases::index_path(&self.folder);
        write_atomically(&index, yaml::print(&releases)?)?;
        Ok(index)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.variant {
            Some(variant) => write!(f, "{} ({variant})", self.id()),
            None => f.write_str(&self.id()),
        }
    }
}
