//! Carries Cargo's target folder from the build of one commit to that of the next.
//!
//! Cargo tells an edit by a file's time, and all of ours are fixed. So the files that differ from
//! the last build's are given a later time, and in any doubt all are.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_support::{IoContext, Result, read_json, write_atomically};
use etalon_workspace::{CacheKind, Input, InputKind};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::generate::GeneratedRecipe;
use crate::Session;
use crate::inputs::Inputs;

const STATE: &str = "state.json";
const COMPILED: &str = "compiled.tar";

type Files = BTreeMap<String, Digest>;

#[derive(Serialize, Deserialize)]
struct State {
    schema: u32,
    /// The digest of the tar.
    sha256: Digest,
    /// The digest of all that decides which crates are built, and where a link leads.
    shape: Digest,
    files: Files,
}

pub(crate) struct IncrementalBuild {
    name: String,
    shape: Digest,
    files: Files,
    scratch: TempDir,
    /// Commits of one engine are built in turn, so that all but the first have something to reuse.
    _turn: File,
    /// The earlier target folder, and the files to make newer than it.
    pub(crate) earlier: Option<(PathBuf, BTreeSet<String>)>,
}

impl IncrementalBuild {
    /// Returns `None` unless Cargo builds a commit.
    pub(crate) fn of(
        session: &Session,
        generated: &GeneratedRecipe,
        inputs: &Inputs,
    ) -> Result<Option<Self>> {
        let Some((snapshot, into)) = &generated.tree else {
            return Ok(None);
        };
        // Cargo knows a registry's crate by its version, but could miss any other change outside the tree.
        let is_fixed = |input: &&Input| match input.kind {
            InputKind::Source => input.version.as_deref() != Some("git"),
            InputKind::Crate => input.version.as_deref() == Some("git"),
            InputKind::File => !input.name.ends_with("Cargo.lock"),
            _ => true,
        };
        let fixed: Vec<_> = inputs.list.iter().filter(is_fixed).collect();
        let name = format!(
            "{}-{}",
            generated.target.name,
            Digest::of(json!(fixed).to_string()).short()
        );

        let is_lock = |input: &&Input| input.name.ends_with("Cargo.lock");
        let locks: Vec<_> = inputs.list.iter().filter(is_lock).collect();
        let is_setting = |path: &Path| {
            path.parent()
                .is_some_and(|folder| folder.ends_with(".cargo"))
        };
        let settings: Vec<_> = snapshot
            .files
            .iter()
            .filter(|(path, _)| is_setting(path))
            .collect();
        let shape = format!(
            "{:?}",
            (&snapshot.cargo_files, &snapshot.links, settings, locks)
        );
        let files = snapshot
            .files
            .iter()
            .map(|(path, digest)| (into.join(path).to_string_lossy().into_owned(), *digest));
        let on_wait = || {
            session.step(
                &generated.target.to_string(),
                "waiting to build on another commit",
            )
        };
        let mut reuse = Self {
            _turn: session
                .cache()?
                .lock(&format!("building-{name}"), on_wait)?,
            name,
            shape: Digest::of(shape),
            files: files.collect(),
            scratch: session.cache()?.scratch()?,
            earlier: None,
        };
        reuse.earlier = reuse.take_earlier(session)?;
        Ok(Some(reuse))
    }

    fn take_earlier(&self, session: &Session) -> Result<Option<(PathBuf, BTreeSet<String>)>> {
        let cache = session.cache()?;
        let entry = cache.claim(CacheKind::Compiled, &self.name)?;
        let tar = self.scratch.path().join(COMPILED);
        let state = read_json::<State>(&entry.join(STATE)).ok();
        // The link keeps the bytes if another build replaces the entry.
        let Some(state) = state.filter(|state| {
            state.schema == SCHEMA && fs::hard_link(entry.join(COMPILED), &tar).is_ok()
        }) else {
            return Ok(None);
        };
        if Digest::of_file(&tar).ok() != Some(state.sha256) {
            session
                .warn("the compiled dependencies in the cache are damaged; compiling them again");
            return Ok(None);
        }
        let stale = if state.shape == self.shape {
            stale_files(&state.files, &self.files)
        } else {
            self.files.keys().cloned().collect()
        };
        Ok(Some((tar, stale)))
    }

    /// Keeps the tar that `download` writes, in place of the last build's.
    pub(crate) fn keep(
        &self,
        session: &Session,
        download: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let cache = session.cache()?;
        let entry = self.scratch.path().join("entry");
        let tar = entry.join(COMPILED);
        fs::create_dir(&entry).writing(&entry)?;
        download(&tar)?;
        let state = State {
            schema: SCHEMA,
            sha256: Digest::of_file(&tar).reading(&tar)?,
            shape: self.shape,
            files: self.files.clone(),
        };
        write_atomically(&entry.join(STATE), json!(state).to_string())?;
        let _lock = cache.lock(&format!("compiled-{}", self.name), || {})?;
        cache.discard(&cache.claim(CacheKind::Compiled, &self.name)?)?;
        cache
            .insert(&entry, CacheKind::Compiled, &self.name)
            .map(drop)
    }
}

/// Cargo follows an edit to Rust source exactly. Other files may be read by a build script or a
/// macro that does not say so, and so may a folder's listing; then their whole package is stale.
fn stale_files(old: &Files, new: &Files) -> BTreeSet<String> {
    let changed = old
        .keys()
        .chain(new.keys())
        .filter(|path| old.get(*path) != new.get(*path));
    let package_of = |path: &str| {
        let has_manifest =
            |folder: &&Path| new.contains_key(&*folder.join("Cargo.toml").to_string_lossy());
        Path::new(path)
            .ancestors()
            .find(has_manifest)
            .map(Path::to_owned)
    };
    let mut stale = BTreeSet::new();
    let mut packages = BTreeSet::new();
    for path in changed {
        stale.insert(path.clone());
        let is_edited = old.contains_key(path) && new.contains_key(path);
        if !is_edited {
            let folders = Path::new(path).ancestors().skip(1);
            stale.extend(
                folders.map(|folder| Path::new(".").join(folder).to_string_lossy().into_owned()),
            );
        }
        if !(is_edited && path.ends_with(".rs")) {
            packages.extend(package_of(path));
        }
    }
    let is_affected =
        |path: &&String| package_of(path).is_some_and(|package| packages.contains(&package));
    stale.extend(new.keys().filter(is_affected).cloned());
    stale
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stale(changed: &str) -> Vec<String> {
        let names = [
            "README",
            "a/Cargo.toml",
            "a/lib.rs",
            "a/rules.txt",
            "a/b/Cargo.toml",
            "a/b/lib.rs",
        ];
        let old: Files = names
            .map(|name| (name.to_owned(), Digest::of("")))
            .into_iter()
            .collect();
        let mut new = old.clone();
        new.insert(changed.into(), Digest::of("new"));
        stale_files(&old, &new).into_iter().collect()
    }

    #[test]
    fn an_edit_that_cargo_might_miss_makes_its_own_package_stale_and_no_other() {
        assert_eq!(stale("a/lib.rs"), ["a/lib.rs"]);
        assert_eq!(stale("README"), ["README"]);
        assert_eq!(
            stale("a/rules.txt"),
            ["a/Cargo.toml", "a/lib.rs", "a/rules.txt"]
        );
        assert_eq!(
            stale("a/b/new.rs"),
            [
                "./",
                "./a",
                "./a/b",
                "a/b/Cargo.toml",
                "a/b/lib.rs",
                "a/b/new.rs"
            ]
        );
    }
}
