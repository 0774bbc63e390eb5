//! An adapter crate, pointed at another release or at a source tree, and locked again.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Features;
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{Releases, Target};
use itertools::Itertools;
use semver::{Version, VersionReq};
use serde::de::DeserializeOwned;
use toml::{Table, Value};
use walkdir::WalkDir;

use super::packages::Packages;
use crate::Session;
use crate::download::Request;

pub(super) struct Adapter<'a> {
    pub(super) target: &'a Target,
    /// The crate that it wraps.
    pub(super) runtime: &'a str,
    manifest: Table,
}

impl<'a> Adapter<'a> {
    pub(super) fn of(target: &'a Target) -> Result<Self> {
        let runtime = target.recipe.crate_name.as_deref().ok_or_else(|| {
            Failure::input(format!(
                "{} has no adapter, since its recipe names no `crate`; give a commit and --repo",
                target.name
            ))
        })?;
        let manifest = read_toml(&target.folder.join("Cargo.toml"))?;
        Ok(Self {
            target,
            runtime,
            manifest,
        })
    }

    pub(super) fn lock(&self) -> Result<String> {
        let path = self.target.folder.join("Cargo.lock");
        fs::read_to_string(&path).reading(&path)
    }

    /// Each dependency as a table.
    fn dependencies(&mut self) -> impl Iterator<Item = (&str, &mut Table)> {
        let all = self
            .manifest
            .get_mut("dependencies")
            .and_then(Value::as_table_mut);
        all.into_iter().flatten().filter_map(|(name, value)| {
            if value.is_str() {
                *value = table_of("version", value.clone()).into();
            }
            Some((name.as_str(), value.as_table_mut()?))
        })
    }

    /// The releases that it has been tried with, as its manifest writes them.
    pub(super) fn range(&mut self) -> String {
        let runtime = self.runtime;
        let wrapped = self.dependencies().find(|(name, _)| *name == runtime);
        let range = wrapped.and_then(|(_, dependency)| dependency.get("version")?.as_str());
        range.unwrap_or("*").to_owned()
    }

    pub(super) fn covers(&mut self, version: &Version) -> bool {
        VersionReq::parse(&self.range()).is_ok_and(|range| range.matches(version))
    }

    /// Requires this release. Crates that move with the runtime are those with the same range,
    /// and need not have every patch release.
    pub(super) fn require(&mut self, version: &Version) {
        let range = self.range();
        let runtime = self.runtime;
        for (name, dependency) in self.dependencies() {
            let wanted = if name == runtime {
                format!("={version}")
            } else if dependency.get("version").and_then(Value::as_str) == Some(&range) {
                format!(">={}.0.0, <={version}", version.major)
            } else {
                continue;
            };
            dependency.insert("version".into(), wanted.into());
        }
    }

    /// Takes what it can from a source tree at `root`, and that tree's patches with it.
    pub(super) fn point_at(
        &mut self,
        root: &Path,
        packages: &Packages,
        root_manifest: &str,
        features: &Features,
    ) {
        let at = |folder: &Path| Value::from(root.join(folder).to_string_lossy().into_owned());
        let mut patches: Table = toml_field(root_manifest, "patch");
        let sources = patches
            .iter_mut()
            .filter_map(|(_, source)| source.as_table_mut());
        for path in sources
            .flatten()
            .filter_map(|(_, patch)| patch.get_mut("path"))
        {
            *path = at(Path::new(path.as_str().unwrap_or_default()));
        }
        let runtime = self.runtime;
        let mut by_path = Table::new();
        for (name, dependency) in self
            .dependencies()
            .filter(|(_, dependency)| dependency.contains_key("version"))
        {
            if let Some(package) = packages.named(name) {
                // Between releases a version such as `49.0.0-dev` fits no range.
                dependency.remove("version");
                dependency.insert("path".into(), at(&package.folder));
                // A published crate that needs this one must get the same copy.
                by_path.insert(name.into(), table_of("path", at(&package.folder)).into());
            }
            add_features(dependency, name, runtime, features);
        }
        table(&mut patches, "crates-io").extend(by_path);
        self.manifest.insert("patch".into(), patches.into());
        // Otherwise cargo would take the tree's crates for members of the adapter's workspace.
        table(&mut self.manifest, "workspace")
            .insert("exclude".into(), vec![at(Path::new(""))].into());
    }

    /// Its files, with the manifest as it now is, by their path in a folder that holds it as `src`.
    pub(super) fn files(&self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let Target { folder, recipe, .. } = self.target;
        let shared = recipe
            .shared
            .iter()
            .map(|shared| (shared.name.as_str(), folder.with_file_name(&shared.name)));
        let mut files = Vec::new();
        for (name, root) in shared.chain([("src", folder.clone())]) {
            let is_source = |entry: &walkdir::DirEntry| {
                crate::inputs::is_source(entry) && entry.path() != folder.join(Releases::FOLDER)
            };
            for entry in WalkDir::new(&root)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(is_source)
            {
                let path = entry.map_err(Failure::input)?.into_path();
                let bytes = if path == folder.join("Cargo.toml") {
                    self.manifest.to_string().into_bytes()
                } else if path.is_file() {
                    fs::read(&path).reading(&path)?
                } else {
                    continue;
                };
                files.push((
                    Path::new(name).join(path.strip_prefix(&root).unwrap_or(&path)),
                    bytes,
                ));
            }
        }
        Ok(files)
    }

    /// A lock to start from: the source tree's versions where it has some, else the adapter's.
    /// The runtime's published crates are left out, so that all of them move.
    pub(super) fn seed(&self, tree_lock: Option<&str>) -> Result<String> {
        let packages = |lock: &str| toml_field::<Vec<Table>>(lock, "package");
        let field = |package: &Table, key: &str| {
            let text = package.get(key).and_then(Value::as_str);
            text.unwrap_or_default().to_owned()
        };
        // Cargo allows one version on each compatible line, such as 1.x or 0.3.x.
        let line = |package: &Table| {
            let version = field(package, "version");
            let length = version.split('.').take_while(|part| *part == "0").count() + 1;
            let parts = version.split('.').take(length).join(".");
            (field(package, "name"), parts)
        };
        let mut seed = packages(tree_lock.unwrap_or_default());
        let taken: Vec<_> = seed.iter().map(line).collect();
        let is_wanted = |package: &Table| {
            !taken.contains(&line(package)) && !field(package, "name").starts_with(self.runtime)
        };
        seed.extend(packages(&self.lock()?).into_iter().filter(is_wanted));
        seed.retain(|package| package.contains_key("source"));
        for package in &mut seed {
            package.remove("dependencies");
        }
        let mut lock = table_of("version", 4);
        lock.insert("package".into(), seed.into());
        Ok(lock.to_string())
    }

    /// Has cargo complete `seed`. `tree` is what cargo needs to see of a source tree in the adapter's folder.
    pub(super) fn resolve(
        &self,
        session: &Session,
        seed: String,
        tree: impl Iterator<Item = (PathBuf, String)>,
    ) -> Result<String> {
        let files = self
            .files()?
            .into_iter()
            .map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned()));
        let tree = tree
            .chain([("Cargo.lock".into(), seed)])
            .map(|(path, text)| (Path::new("src").join(path), text));
        let mut request = Request::new(include_str!("../../scripts/lock.sh"));
        for (path, text) in files.chain(tree) {
            request = request.file(Path::new("project").join(path), text);
        }
        let response = request.run(session)?;
        let Some(lock) = response.file("Cargo.lock").filter(|_| response.status == 0) else {
            let complaint = &response.complaint;
            let is_unsolvable = [
                "failed to select a version",
                "no matching package",
                "failed to parse manifest",
            ];
            if is_unsolvable.iter().any(|words| complaint.contains(words)) {
                return Err(Failure::input(format!(
                    "cargo finds no such release, or not every crate that it and the adapter need; choose another, \
                     or for a new release, wait until your registry has all of its crates{complaint}"
                )));
            }
            return Err(Failure::environment(format!(
                "cargo cannot lock the adapter; check the network{complaint}"
            )));
        };
        fs::read_to_string(&lock).reading(&lock)
    }
}

/// A feature is the runtime's, unless it is written `CRATE/FEATURE`.
fn add_features(dependency: &mut Table, name: &str, runtime: &str, wanted: &Features) {
    let owners = wanted.features.iter();
    let owners = owners.map(|feature| feature.split_once('/').unwrap_or((runtime, feature)));
    let added = owners.filter(|(owner, _)| *owner == name).collect_vec();
    if name != runtime && added.is_empty() {
        return;
    }
    let present = dependency.remove("features");
    let mut features: Vec<String> = present
        .and_then(|list| list.try_into().ok())
        .unwrap_or_default();
    features.extend(added.into_iter().map(|(_, feature)| feature.to_owned()));
    dependency.insert("features".into(), features.into());
    if name == runtime && wanted.no_default_features {
        dependency.insert("default-features".into(), false.into());
    }
}

/// The table under a key, which is made one if it is not.
fn table<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    let value = parent.entry(key).or_insert(Table::new().into());
    if !value.is_table() {
        *value = Table::new().into();
    }
    value.as_table_mut().expect("it was just made a table")
}

fn read_toml(path: &Path) -> Result<Table> {
    let parsed = fs::read_to_string(path).reading(path)?.parse::<Table>();
    parsed.map_err(|error| Failure::input(error.message()).about(path.display()))
}

fn table_of(key: &str, value: impl Into<Value>) -> Table {
    [(key.to_owned(), value.into())].into_iter().collect()
}

/// Reads a top-level field of a TOML document, and takes a missing or malformed one for empty.
fn toml_field<T: DeserializeOwned + Default>(document: &str, key: &str) -> T {
    let read = || document.parse::<Table>().ok()?.remove(key)?.try_into().ok();
    read().unwrap_or_default()
}
