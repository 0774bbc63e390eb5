//! A source tree's Cargo packages, and which library to build from them.

use std::path::{Path, PathBuf};

use etalon_model::{Builder, Lineage};
use etalon_support::{Failure, Result, did_you_mean};
use etalon_workspace::Target;
use itertools::Itertools;
use toml::{Table, Value};

use super::Choice;

const USUAL_ENDING: &str = "bench-api";

#[derive(Clone, Debug)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) folder: PathBuf,
    /// The file that its `cdylib` target builds.
    pub(super) cdylib: Option<String>,
}

impl Package {
    /// Returns `None` for a virtual manifest, and for one that cargo could not read either.
    pub(super) fn of_manifest(path: &Path, text: &str) -> Option<Self> {
        let manifest: Table = text.parse().ok()?;
        let name = manifest.get("package")?.get("name")?.as_str()?;
        let cdylib = manifest.get("lib").and_then(|library| {
            let types = library
                .get("crate-type")
                .or(library.get("crate_type"))?
                .as_array()?;
            let stem = library.get("name").and_then(Value::as_str).unwrap_or(name);
            let is_shared = types.iter().any(|kind| kind.as_str() == Some("cdylib"));
            is_shared.then(|| format!("lib{}.so", stem.replace('-', "_")))
        });
        Some(Self {
            name: name.to_owned(),
            folder: path.parent()?.to_owned(),
            cdylib,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Packages(Vec<Package>);

#[derive(Clone, Debug)]
pub(super) enum Library {
    Package(Package),
    /// The adapter in this engine's folder.
    Adapter(Box<Target>),
}

impl Library {
    pub(super) fn lineage(&self, choice: &Choice) -> Lineage {
        let (builder, package) = match self {
            Self::Package(package) => (Builder::Repository, Some(package.name.clone())),
            Self::Adapter(_) => (Builder::Adapter, None),
        };
        Lineage {
            package,
            features: choice.features.clone(),
            ..Lineage::new(builder)
        }
    }
}

impl Packages {
    /// When two packages share a name, the deeper one is dropped, since it is likely a test's.
    pub(super) fn new(packages: impl IntoIterator<Item = Package>) -> Self {
        let mut packages: Vec<_> = packages.into_iter().collect();
        packages.sort_by_key(|package| (package.name.clone(), package.folder.iter().count()));
        packages.dedup_by(|a, b| a.name == b.name);
        Self(packages)
    }

    pub(super) fn named(&self, name: &str) -> Option<&Package> {
        self.0.iter().find(|package| package.name == name)
    }

    /// The first of these engines whose crate is here.
    pub(super) fn engine<'a>(&self, engines: &'a [Target]) -> Option<&'a Target> {
        let is_here = |name: &String| self.named(name).is_some();
        engines
            .iter()
            .find(|engine| engine.recipe.crate_name.as_ref().is_some_and(is_here))
    }

    /// Whether a build of these may carry this name. An engine that wraps a crate must have it here.
    pub(super) fn may_be_named(&self, name: &str, engines: &[Target]) -> bool {
        let namesake = engines.iter().find(|engine| engine.name == name);
        let wrapped = namesake.and_then(|engine| engine.recipe.crate_name.as_ref());
        wrapped.is_none_or(|wrapped| self.named(wrapped).is_some())
    }

    fn libraries(&self) -> impl Iterator<Item = &Package> {
        self.0.iter().filter(|package| package.cdylib.is_some())
    }

    /// Gives the library, and whether it is the one that no option at all would give.
    pub(super) fn choose(&self, choice: &Choice, engines: &[Target]) -> Result<(Library, bool)> {
        let names = self.libraries().map(|package| &*package.name).collect_vec();
        let mut usual = names.clone();
        usual.retain(|name| name.ends_with(USUAL_ENDING));
        let offer = if names.is_empty() {
            "give it a recipe with `etalon new NAME --engine`, or name a folder that has one with --workspace".into()
        } else {
            format!("give --package one of {}", names.join(", "))
        };
        let wanted = match (choice.package.as_deref(), &usual[..]) {
            (Some(name), _) => name,
            (None, [only]) if !choice.adapter => only,
            (None, [_, _, ..]) if !choice.adapter => {
                return Err(Failure::input(format!(
                    "it has several libraries whose names end in `{USUAL_ENDING}`; {offer}"
                )));
            }
            (None, _) => {
                let engine = self.engine(engines).ok_or_else(|| {
                    let lack = if choice.adapter {
                        String::new()
                    } else {
                        format!("no cdylib package whose name ends in `{USUAL_ENDING}`, and ")
                    };
                    Failure::input(format!(
                        "it has {lack}no crate that we have an adapter for; {offer}"
                    ))
                })?;
                return Ok((Library::Adapter(Box::new(engine.clone())), usual.is_empty()));
            }
        };
        match self.named(wanted) {
            Some(package) if package.cdylib.is_some() => {
                Ok((Library::Package(package.clone()), usual == [wanted]))
            }
            Some(_) => Err(Failure::input(format!(
                "its package `{wanted}` is no cdylib; {offer}"
            ))),
            None => Err(Failure::input(format!(
                "it has no package `{wanted}`; {}",
                did_you_mean(wanted, &names).unwrap_or(offer)
            ))),
        }
    }
}
