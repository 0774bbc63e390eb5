//! What a recipe's Cargo files ask for.

use std::collections::BTreeMap;
use std::fs;

use etalon_model::{Digest, is_commit};
use etalon_workspace::{Failure, IoContext, Kind, Origin, Result};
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

pub(super) fn locked_crates(kind: Kind, files: &[LocalFile]) -> Result<Vec<Origin>> {
    let mut crates = Vec::new();
    // An engine's shared folder is a dependency, whose lock Cargo ignores. A benchmark may build it.
    let is_used = |file: &&LocalFile| file.folder.is_none() || kind != Kind::Engine;
    for LocalFile { path, .. } in named(files, "Cargo.lock").filter(is_used) {
        let own = crates_of_lock(&fs::read_to_string(path).reading(path)?);
        for origin in own.map_err(|failure| failure.about(path.display()))? {
            if !crates.contains(&origin) {
                crates.push(origin);
            }
        }
    }
    Ok(crates)
}

pub(crate) fn crates_of_lock(text: &str) -> Result<Vec<Origin>> {
    let lock: Lock = toml::from_str(text).map_err(|error| {
        let cause = error.message();
        Failure::input(format!(
            "{cause}; write it again with `cargo generate-lockfile`"
        ))
    })?;
    let is_plain = |text: &str| {
        text.bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"._+-".contains(&b))
    };
    let (mut crates, mut from_git) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for Locked {
        name,
        version,
        source,
        checksum,
    } in lock.package
    {
        let Some(source) = source else { continue };
        let is_named = is_plain(&name) && is_plain(&version);
        match checksum {
            Some(sha256) if is_named && source == DEFAULT_REGISTRY => {
                crates.push(Origin::Crate {
                    name,
                    version,
                    sha256,
                });
            }
            _ if is_named
                && source.starts_with("git+")
                && is_commit(GitSource::of(&source).commit) =>
            {
                from_git.entry(source).or_default().push((name, version));
            }
            _ => {
                return Err(Failure::input(format!(
                    "`{name}` is pinned neither in the default registry nor to a git commit; add it \
                     under `sources` and depend on it by path"
                )));
            }
        }
    }
    crates.extend(
        from_git
            .into_iter()
            .map(|(source, packages)| Origin::GitCrates { source, packages }),
    );
    Ok(crates)
}

/// A lock file's `git+URL?branch=NAME#COMMIT`, in its parts.
pub(crate) struct GitSource<'a> {
    pub(crate) url: &'a str,
    query: &'a str,
    pub(crate) commit: &'a str,
}

impl<'a> GitSource<'a> {
    pub(crate) fn of(source: &'a str) -> Self {
        let source = source.strip_prefix("git+").unwrap_or(source);
        let (address, commit) = source.rsplit_once('#').unwrap_or((source, ""));
        let (url, query) = address.split_once('?').unwrap_or((address, ""));
        Self { url, query, commit }
    }

    /// The keys that name it in a manifest, or in cargo's settings.
    pub(crate) fn table(&self) -> toml::Table {
        let pairs = url::form_urlencoded::parse(self.query.as_bytes());
        let pairs = pairs.filter(|(key, _)| ["branch", "tag", "rev"].contains(&&**key));
        let pairs = pairs.map(|(key, value)| (key.into_owned(), value.as_ref().into()));
        pairs.chain([("git".to_owned(), self.url.into())]).collect()
    }
}

/// Says so before anything is downloaded. Cargo checks the dependencies before it compiles any.
pub(super) fn check_rust_version(files: &[LocalFile], base: &BaseImage) -> Result<()> {
    for LocalFile { path, .. } in named(files, "Cargo.toml") {
        if let Some(needed) = fs::read_to_string(path)
            .ok()
            .and_then(|text| rust_version(&text))
        {
            check_rust(&path.display().to_string(), &needed, base)?;
        }
    }
    Ok(())
}

pub(crate) fn check_rust(what: &str, needed: &str, base: &BaseImage) -> Result<()> {
    let numbers = |version: &str| {
        Vec::from_iter(
            version
                .split('.')
                .map_while(|part| part.parse::<u64>().ok()),
        )
    };
    match base
        .rust_version()
        .filter(|present| numbers(needed) > numbers(present))
    {
        Some(present) => Err(Failure::check(format!(
            "{what} needs Rust {needed}, and the image has Rust {present}; choose an older \
             release, or update the image with `etalon image lock`"
        ))),
        None => Ok(()),
    }
}

/// A manifest that cannot be read is left for cargo to explain.
pub(crate) fn rust_version(manifest: &str) -> Option<String> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let inherited = manifest
        .get("workspace")
        .and_then(|workspace| workspace.get("package"));
    let mut tables = manifest.get("package").into_iter().chain(inherited);
    tables.find_map(|table| Some(table.get("rust-version")?.as_str()?.to_owned()))
}
