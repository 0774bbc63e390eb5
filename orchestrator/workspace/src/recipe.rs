//! How to build a benchmark or an engine.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use etalon_model::{Digest, WasmFeature};
use serde::{Deserialize, Serialize};

use crate::yaml::{self, Schema, yes};
use crate::{Failure, Releases, Result, text};

mod source;

pub use source::{Origin, RelativePath, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Benchmark,
    /// A benchmark that is built for the host.
    Native,
    Engine,
    Image,
}

impl Kind {
    /// Its folder in a workspace, in `checksums/` and in a store.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Benchmark => "benchmarks",
            Self::Native => "native",
            Self::Engine => "engines",
            Self::Image => "images",
        }
    }

    pub fn recipe_file(self) -> &'static str {
        match self {
            Self::Benchmark | Self::Native => "benchmark.yaml",
            Self::Engine => "engine.yaml",
            Self::Image => "image.yaml",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    C,
    Cpp,
    Rust,
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "c" => Ok(Self::C),
            "cpp" | "c++" => Ok(Self::Cpp),
            "rust" => Ok(Self::Rust),
            _ => Err("choose c, cpp or rust"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default, rename = "schema")]
    _schema: Schema,
    pub description: String,
    pub license: String,
    pub language: Option<Language>,
    #[serde(default)]
    pub features: Vec<WasmFeature>,
    /// Whether the same lines build a program for the host.
    #[serde(default = "yes")]
    pub native: bool,
    #[serde(default)]
    pub sources: Vec<Source>,
    /// Folders beside this one that the build needs too, by name.
    #[serde(default)]
    pub shared: Vec<Sibling>,
    pub build: Vec<String>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub stdout_sha256: StdoutDigests,
    /// The published crate that an engine wraps, and its version.
    #[serde(rename = "crate")]
    pub crate_name: Option<String>,
    pub release: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub seconds: u32,
    pub memory_mb: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            seconds: 3600,
            memory_mb: 8192,
        }
    }
}

/// Expected output that is too large to keep in a file, per workload.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StdoutDigests {
    pub default: Option<Digest>,
    pub small: Option<Digest>,
}

/// A folder written as `../NAME`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Sibling {
    pub name: String,
}

impl TryFrom<String> for Sibling {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim_end_matches('/').strip_prefix("../") {
            Some(name) if is_name(name) => Ok(Self { name: name.into() }),
            _ => Err(format!(
                "`{text}` is no sibling folder; write it like `../common`"
            )),
        }
    }
}

/// Safe as a file name, and never mistaken for a flag or a glob.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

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
    /// A `Cargo.lock` that takes the place of the folder's own.
    pub lock: Option<PathBuf>,
    pub releases: Releases,
}

impl Target {
    pub(crate) fn load(kind: Kind, name: &str, folder: &Path, embedded: bool) -> Result<Self> {
        let recipe_text = text::read(&folder.join(kind.recipe_file()))?;
        let mut target = Self::parse(kind, name, folder, recipe_text)?;
        target.embedded = embedded;
        if kind == Kind::Engine {
            target.releases = target.read_releases()?;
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
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(Failure::input(fault).about(path.display()));
        }
        Ok(Self {
            kind,
            name: name.to_owned(),
            folder: folder.to_owned(),
            recipe,
            recipe_text,
            embedded: false,
            lock: None,
            releases: Releases::default(),
        })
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
        (self.kind, &self.folder, &self.recipe.release)
            == (other.kind, &other.folder, &other.recipe.release)
    }
}

/// `name`, `name:native`, or `name@release` for an engine.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.recipe.release {
            _ if self.kind == Kind::Native => write!(f, "{}:native", self.name),
            Some(release) => write!(f, "{}@{release}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
