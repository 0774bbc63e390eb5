//! What a recipe's Cargo files ask for.

use std::fs;
use std::path::Path;

use etalon_model::Digest;
use etalon_workspace::{Failure, IoContext, Origin, Result};
use serde::Deserialize;

use super::LocalFile;
use crate::image::BaseImage;

/// How every `Cargo.lock` names the default registry, whichever mirror serves it.
pub(crate) const DEFAULT_REGISTRY: &str = "registry+https://github.com/rust-lang/crates.io-index";

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<Digest>,
}

fn named<'a>(files: &'a [LocalFile], name: &'a str) -> impl Iterator<Item = &'a LocalFile> {
    files
        .iter()
        .filter(move |file| file.relative.file_name().is_some_and(|own| own == name))
}

pub(super) fn locked_crates(files: &[LocalFile]) -> Result<Vec<Origin>> {
    let mut crates = Vec::new();
    // Cargo ignores the lock file of a dependency, which is what a shared folder is.
    for LocalFile { path, .. } in named(files, "Cargo.lock").filter(|file| file.folder.is_none()) {
        let refuse = |why: String| Failure::input(why).about(path.display());
        let lock: Lock =
            toml::from_str(&fs::read_to_string(path).reading(path)?).map_err(|error| {
                refuse(format!(
                    "{}; write it again with `cargo generate-lockfile`",
                    error.message()
                ))
            })?;
        for Locked {
            name,
            version,
            source,
            checksum,
        } in lock.package
        {
            let is_plain = |text: &str| {
                text.bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"._+-".contains(&b))
            };
            let origin = match (source.as_deref(), checksum) {
                (None, _) => continue,
                (Some(DEFAULT_REGISTRY), Some(sha256)) if is_plain(&name) && is_plain(&version) => {
                    Origin::Crate {
                        name,
                        version,
                        sha256,
                    }
                }
                _ => {
                    return Err(refuse(format!(
                        "`{name}` is not pinned in the default registry; add it under `sources` \
                         and depend on it by path"
                    )));
                }
            };
            if !crates.contains(&origin) {
                crates.push(origin);
            }
        }
    }
    Ok(crates)
}

/// Says so before anything is downloaded. Cargo checks the dependencies before it compiles any.
pub(super) fn check_rust_version(files: &[LocalFile], base: &BaseImage) -> Result<()> {
    let numbers = |version: &str| {
        Vec::from_iter(
            version
                .split('.')
                .map_while(|part| part.parse::<u64>().ok()),
        )
    };
    let Some(present) = base.rust_version() else {
        return Ok(());
    };
    for LocalFile { path, .. } in named(files, "Cargo.toml") {
        if let Some(needed) = rust_version(path).filter(|needed| numbers(needed) > numbers(present))
        {
            return Err(Failure::check(format!(
                "{} needs Rust {needed}, and the image has Rust {present}; choose an older \
                 release, or update the image with `etalon image lock`",
                path.display()
            )));
        }
    }
    Ok(())
}

/// A manifest that cannot be read is left for cargo to explain.
fn rust_version(manifest: &Path) -> Option<String> {
    let manifest: toml::Table = fs::read_to_string(manifest).ok()?.parse().ok()?;
    let inherited = manifest
        .get("workspace")
        .and_then(|workspace| workspace.get("package"));
    let mut tables = manifest.get("package").into_iter().chain(inherited);
    tables.find_map(|table| Some(table.get("rust-version")?.as_str()?.to_owned()))
}
