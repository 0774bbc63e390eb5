//! Reads what Cargo's manifests and lock files ask for.

use std::collections::BTreeMap;

use etalon_model::Digest;
use etalon_support::{Failure, Result, is_commit};
use etalon_workspace::Origin;
use serde::Deserialize;

/// How every `Cargo.lock` names the default registry, whichever mirror serves it.
pub(crate) const DEFAULT_REGISTRY: &str = "registry+https://github.com/rust-lang/crates.io-index";

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<Digest>,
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
    let mut crates = Vec::new();
    let mut from_git = BTreeMap::<_, Vec<_>>::new();
    for package in lock.package {
        let LockedPackage { name, version, .. } = package;
        let Some(source) = package.source else {
            continue;
        };
        let is_named = is_plain(&name) && is_plain(&version);
        match package.checksum {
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
    for (source, packages) in from_git {
        crates.push(Origin::GitCrates { source, packages });
    }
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

/// A manifest that cannot be read is left for cargo to explain.
pub(crate) fn rust_version(manifest: &str) -> Option<String> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let inherited = manifest
        .get("workspace")
        .and_then(|workspace| workspace.get("package"));
    let mut tables = manifest.get("package").into_iter().chain(inherited);
    tables.find_map(|table| Some(table.get("rust-version")?.as_str()?.to_owned()))
}
