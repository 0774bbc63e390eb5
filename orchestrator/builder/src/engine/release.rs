//! Published releases: locking one, and what its crate says of its origin.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Fault, Result, is_commit};
use etalon_workspace::{Kind, Origin, Target};
use semver::Version;

use super::adapter::Adapter;
use crate::archive::{self, Member};
use crate::{BuildPolicy, Session, cargo, download};

/// What a published crate records.
#[derive(Default)]
pub(super) struct CrateMetadata {
    pub(super) version: Option<String>,
    pub(super) commit: Option<String>,
    repository: Option<String>,
}

fn parse(version: &str) -> Result<Version> {
    Version::parse(version)
        .map_err(|_| Failure::input(format!("`{version}` is no release; write one like 1.2.3")))
}

/// Refuses a release that is older than the adapter's range. Runtimes are released more often than
/// Etalon is, so a newer one is tried.
fn accept(adapter: &mut Adapter, version: &str) -> Result<Version> {
    let version = parse(version)?;
    let default = adapter.target.recipe.release.as_deref().unwrap_or_default();
    let is_newer = parse(default).is_ok_and(|default| default < version);
    if !is_newer && !adapter.covers(&version) {
        return Err(Failure::input(format!(
            "the adapter takes the releases {} and newer ones; for another, give --repo to build its tag",
            adapter.range()
        )));
    }
    Ok(version)
}

/// The adapter with a manifest that takes this release.
pub(super) fn adapter_for<'a>(target: &'a Target, version: &str) -> Result<Adapter<'a>> {
    let mut adapter = Adapter::of(target)?;
    let version = accept(&mut adapter, version)?;
    if !adapter.covers(&version) {
        adapter.require(&version);
    }
    Ok(adapter)
}

/// The adapter's lock, moved to another release.
pub(super) fn lock(session: &Session, target: &Target, version: &str) -> Result<String> {
    let mut adapter = Adapter::of(target)?;
    if target.recipe.release.as_deref() == Some(version) {
        return adapter.lock();
    }
    let version = accept(&mut adapter, version)?;
    adapter.require(&version);
    adapter.resolve(session, adapter.seed(None)?, std::iter::empty())
}

/// Reads the runtime's crate that `lock` pins. Progress is reported under `label`.
pub(super) fn published(
    session: &Session,
    label: &str,
    target: &Target,
    lock: &str,
) -> Result<CrateMetadata> {
    let runtime = Adapter::of(target)?.runtime;
    let is_runtime =
        |origin: &Origin| matches!(origin, Origin::Crate { name, .. } if name == runtime);
    let origin = cargo::crates_of_lock(lock)?.into_iter().find(is_runtime);
    let mut published = CrateMetadata::default();
    if let Some(Origin::Crate { version, .. }) = &origin {
        published.version = Some(version.clone());
    }
    for file in download::fetch(session, label, origin.as_slice(), "")? {
        let mut read = || {
            archive::for_each(File::open(&file)?, 1, |path, member| match member {
                Member::File { data, .. } => published.read(path, data),
                _ => Ok(()),
            })
        };
        archive::blame(read(), Fault::Check, &file)?;
    }
    Ok(published)
}

impl CrateMetadata {
    fn read(&mut self, path: &Path, data: &mut dyn io::Read) -> io::Result<()> {
        if path == Path::new(".cargo_vcs_info.json") {
            let info: serde_json::Value = serde_json::from_reader(data).unwrap_or_default();
            self.commit = info["git"]["sha1"]
                .as_str()
                .filter(|id| is_commit(id))
                .map(String::from);
        } else if path == Path::new("Cargo.toml") {
            let manifest: toml::Table = io::read_to_string(data)?.parse().unwrap_or_default();
            let address = manifest
                .get("package")
                .and_then(|package| package.get("repository")?.as_str());
            // Many crates link to the page of their folder.
            self.repository = address
                .and_then(|address| address.split("/tree/").next())
                .map(String::from);
        }
        Ok(())
    }
}

/// The `repository` of the engine's published crate, from the catalogue if that has noted it.
pub(super) fn repository_of(session: &Session, target: &Target) -> Result<Option<String>> {
    let noted = target.releases.repository.clone();
    if noted.is_some()
        || target.recipe.crate_name.is_none()
        || session.policy == BuildPolicy::Offline
    {
        return Ok(noted);
    }
    let found = published(session, &target.name, target, &Adapter::of(target)?.lock()?);
    session.finish(&target.name, &found, "downloaded");
    Ok(found?.repository)
}

/// Catalogues `name@version` in the workspace, and gives the index that it wrote.
pub fn lock_release(session: &Session, word: &str) -> Result<PathBuf> {
    let (name, version) = word.split_once('@').unwrap_or((word, ""));
    let editable = session
        .workspace
        .target(Kind::Engine, name)?
        .filter(|target| !target.embedded);
    let target = editable.ok_or_else(|| {
        Failure::input(format!(
            "the workspace has no engines/{name}/engine.yaml to add a release to; any release builds \
             without being catalogued, as `-e NAME@VERSION`"
        ))
    })?;
    let version = match version.strip_prefix('v').unwrap_or(version) {
        "" => target.recipe.release.as_deref().unwrap_or_default(),
        version => version,
    };
    session.step(word, "locking");
    let work = || {
        let mut adapter = Adapter::of(&target)?;
        if parse(version).is_ok_and(|version| !adapter.covers(&version)) {
            return Err(Failure::input(format!(
                "a catalogued release must be in the adapter's range, {}; widen that in its Cargo.toml",
                adapter.range()
            )));
        }
        let lock = lock(session, &target, version)?;
        let found = published(session, word, &target, &lock)?;
        target.add_release(version, &lock, found.commit, found.repository)
    };
    let written = work();
    session.finish(word, &written, "locked");
    written.map_err(|failure| failure.about(word))
}
