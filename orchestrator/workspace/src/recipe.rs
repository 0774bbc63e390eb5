//! How to build a benchmark or an engine.

use std::collections::BTreeMap;

use etalon_model::{Digest, WasmFeature};
use serde::{Deserialize, Serialize};

use crate::names::is_name;
use crate::yaml::{Schema, yes};
use crate::{Layer, RelativePath};

mod source;
mod unpinned;

pub use source::{Origin, Source};
pub use unpinned::UnpinnedRecipe;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive, parse_err_ty = String, parse_err_fn = unknown_language)]
pub enum Language {
    C,
    #[strum(serialize = "cpp", serialize = "c++")]
    Cpp,
    Rust,
    Go,
    Ocaml,
    Zig,
}

fn unknown_language(_: &str) -> String {
    "choose c, cpp, rust, go, ocaml or zig".into()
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
    /// Packages that this build alone gets, on top of the image.
    #[serde(default)]
    pub layers: Vec<Layer>,
    #[serde(default)]
    pub sources: Vec<Source>,
    /// Folders beside this one that the build needs too, by name.
    #[serde(default)]
    pub shared: Vec<Sibling>,
    pub build: Vec<String>,
    /// The export to call in place of `_start`.
    pub invoke: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub guest_env: BTreeMap<String, String>,
    /// A file that the build leaves in `$OUT`.
    pub stdin: Option<RelativePath>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub stdout_sha256: StdoutDigests,
    /// The published crate that an engine wraps, and its version.
    #[serde(rename = "crate")]
    pub crate_name: Option<String>,
    pub release: Option<String>,
    /// Whether an engine's runtime is someone else's build, which the recipe only pins and wraps.
    #[serde(default)]
    pub prebuilt: bool,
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
