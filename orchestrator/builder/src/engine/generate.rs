//! Writes the recipe and the folder that build an engine at a revision, like any other target.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::{Builder, Lineage};
use etalon_support::{Failure, Result, write_atomically};
use etalon_workspace::{Kind, Origin, Recipe, Source, Target};
use itertools::Itertools;
use serde_json::json;
use tempfile::TempDir;

use super::adapter::Adapter;
use super::packages::{Library, Package, Packages};
use super::snapshot::{Snapshot, SnapshotRequest};
use super::{BuiltEngine, Choice, Rev, Revision, release, tree_recipe};
use crate::{Artifact, Session, cargo};

/// Where an adapter finds the source tree, in its own folder.
const TREE: &str = "repository";
const LOCK: &str = "Cargo.lock";
/// A lock that was made for this build is the only record of its dependencies' versions.
const KEEP_LOCK: &str = r#"cp Cargo.lock "$OUT/Cargo.lock""#;

pub(crate) struct GeneratedRecipe {
    pub(crate) target: Target,
    pub(crate) identity: BuiltEngine,
    /// For a Cargo build of a commit: its files, and their folder in the build.
    pub(super) tree: Option<(Snapshot, PathBuf)>,
    _folder: TempDir,
}

/// `earlier` is a build of the same revision, whose lock is used again.
pub(crate) fn generate_recipe(
    session: &Session,
    revision: &Revision,
    earlier: Option<&Artifact>,
) -> Result<GeneratedRecipe> {
    let folder = session.cache()?.scratch()?;
    let generator = Generator {
        session,
        revision,
        label: revision.to_string(),
        root: folder.path(),
        lock: earlier.and_then(|earlier| fs::read_to_string(earlier.folder().join(LOCK)).ok()),
    };
    let mut parts = match &revision.rev {
        Rev::Release(version) => generator.release(version)?,
        Rev::Commit(commit) => generator.commit(commit)?,
    };
    parts.target.name.clone_from(&revision.source.name);
    // Progress and logs take their name from it.
    parts.target.recipe.release = Some(etalon_support::short_rev(revision.rev.as_str()).to_owned());
    parts.lineage.image = Some(session.base()?.key);
    Ok(GeneratedRecipe {
        identity: BuiltEngine {
            name: revision.source.name.clone(),
            lineage: parts.lineage,
            usual: parts.usual,
        },
        target: parts.target,
        tree: parts.tree,
        _folder: folder,
    })
}

struct Parts {
    target: Target,
    lineage: Lineage,
    usual: bool,
    tree: Option<(Snapshot, PathBuf)>,
}

impl Parts {
    /// Describes an engine that has one library, and no source tree whose build can be reused.
    fn simple(target: Target, lineage: Lineage) -> Self {
        Self {
            target,
            lineage,
            usual: true,
            tree: None,
        }
    }
}

struct Generator<'a> {
    session: &'a Session<'a>,
    revision: &'a Revision,
    label: String,
    root: &'a Path,
    lock: Option<String>,
}

impl Generator<'_> {
    fn release(&self, version: &str) -> Result<Parts> {
        let Some(recipe) = &self.revision.source.recipe else {
            return Err(self.revision.source.unknown_name(self.session)?);
        };
        self.session.step(&self.label, "locking its dependencies");
        let lock = match &self.lock {
            Some(lock) => lock.clone(),
            None => release::lock(self.session, recipe, version)?,
        };
        let published = release::published(self.session, &self.label, recipe, &lock)?;
        if published.version.as_deref() != Some(version) {
            return Err(Failure::check(
                "the lock that came with it is for another release; do not trust its signer",
            ));
        }
        let lineage = Lineage {
            release: Some(version.to_owned()),
            commit: published.commit,
            ..Lineage::new(Builder::Adapter)
        };
        let target = self.copy(&release::adapter_for(recipe, version)?, &lock)?;
        Ok(Parts::simple(target, lineage))
    }

    fn commit(&self, commit: &str) -> Result<Parts> {
        let engine = &self.revision.source;
        let name = &engine.name;
        let choice = &engine.choice;
        let source = engine.find_repository(self.session)?;
        let recipe = engine.recipe.as_ref();
        let own_lines = recipe.filter(|target| target.recipe.crate_name.is_none());
        let request = SnapshotRequest {
            session: self.session,
            name,
            is_for_cargo: own_lines.is_none(),
        };
        let snapshot = Snapshot::take(request, &source, commit)?;
        if !snapshot.left_out.is_empty() {
            let paths = snapshot.left_out.iter().map(|path| path.display());
            self.session.note(&format!(
                "{}: leaving out the submodules that only tests use: {}",
                self.label,
                paths.format(", ")
            ));
        }
        if let Some(recipe) = recipe {
            self.warn_of_another_adapter(recipe, &snapshot);
        }
        let commit = Some(commit.to_owned());
        if let Some(recipe) = own_lines {
            let lineage = Lineage {
                commit,
                ..Lineage::new(Builder::Recipe)
            };
            let target = self.with_build_lines(recipe, choice, &snapshot)?;
            return Ok(Parts::simple(target, lineage));
        }
        // A fork under another name still suits the adapter of the crate that it holds.
        let engines = match &engine.recipe {
            Some(recipe) => vec![recipe.clone()],
            None => self.session.workspace.reachable(Kind::Engine)?,
        };
        let manifests = snapshot.manifests();
        let packages =
            Packages::new(manifests.filter_map(|(path, text)| Package::of_manifest(path, text)));
        if !packages.may_be_named(name, &engines) {
            let all = self.session.workspace.reachable(Kind::Engine)?;
            let other = packages.engine(&all).map_or("NAME", |engine| &engine.name);
            return Err(Failure::input(format!(
                "{source} does not hold {name}'s crate at this commit, so a build of it would not be {name}; \
                 name what it holds, as in `-e {other}`, or give another repository"
            )));
        }
        let (library, usual) = packages.choose(choice, &engines)?;
        let (mut target, into) = match &library {
            Library::Package(package) => (self.cargo_package(package, &snapshot)?, Path::new("")),
            Library::Adapter(engine) => {
                (self.adapter(engine, &packages, &snapshot)?, Path::new(TREE))
            }
        };
        add_trees(&mut target.recipe, &snapshot, into)?;
        let lineage = Lineage {
            commit,
            ..library.lineage(choice)
        };
        let tree = Some((snapshot, into.to_owned()));
        Ok(Parts {
            target,
            lineage,
            usual,
            tree,
        })
    }

    /// One adapter builds every commit, so that the commits from before it can be built too.
    fn warn_of_another_adapter(&self, recipe: &Target, snapshot: &Snapshot) {
        let folder = Path::new(Kind::Engine.folder()).join(&recipe.name);
        if let Some(path) = snapshot.first_difference(&folder, &recipe.folder) {
            self.session.warn(&format!(
                "{}: its {} differs from this workspace's, which is built in its place; to use its own, check the commit out",
                self.label,
                path.display()
            ));
        }
    }

    /// The recipe's lines run in the repository's files, with the recipe's files on top.
    fn with_build_lines(
        &self,
        recipe: &Target,
        choice: &Choice,
        snapshot: &Snapshot,
    ) -> Result<Target> {
        if *choice != Choice::default() {
            return Err(Failure::input(
                "its recipe has its own build lines, so --package, --adapter and features mean nothing; edit the recipe",
            ));
        }
        let mut target = recipe.clone();
        add_trees(&mut target.recipe, snapshot, Path::new(""))?;
        if let Some((_, lock)) = snapshot.lock_above(Path::new(""))
            && !tree_recipe::is_own_package(recipe)
        {
            write_atomically(&self.root.join(LOCK), lock)?;
            target.lock = Some(self.root.join(LOCK));
        }
        Ok(target)
    }

    fn cargo_package(&self, package: &Package, snapshot: &Snapshot) -> Result<Target> {
        self.check_rust(package, snapshot)?;
        let (lock_path, lock) = snapshot.lock_above(&package.folder).ok_or_else(|| {
            Failure::check("it has no Cargo.lock, so its dependencies are not pinned; commit one")
        })?;
        let folder = self.root.join("src");
        write_atomically(&folder.join(lock_path), lock)?;
        let manifest = format!(
            "--manifest-path={}",
            package.folder.join("Cargo.toml").display()
        );
        let library = format!(
            "/build/target/release/{}",
            package.cdylib.as_deref().unwrap_or_default()
        );
        let quoted = |words: &[String]| {
            shlex::try_join(words.iter().map(String::as_str)).map_err(Failure::input)
        };
        let options = quoted(
            &[
                vec![manifest],
                self.revision.source.choice.features.arguments(),
            ]
            .concat(),
        )?;
        // Generated code may quote the target folder's path, so that has a fixed place.
        let build = format!(
            "RUSTFLAGS=\"--remap-path-prefix=/build=.. $RUSTFLAGS\" CARGO_INCREMENTAL=0 \
             cargo build --release --locked --lib --jobs \"$JOBS\" --target-dir /build/target {options}"
        );
        let copy = format!("cp {} \"$OUT/libengine.so\"", quoted(&[library])?);
        let recipe =
            json!({"description": package.name, "license": "NOASSERTION", "build": [build, copy]});
        let mut target =
            Target::generated(&self.revision.source.name, &folder, recipe.to_string())?;
        if let Some(engine) = &self.revision.source.recipe {
            target.recipe.limits = engine.recipe.limits;
        }
        Ok(target)
    }

    fn adapter(&self, engine: &Target, packages: &Packages, snapshot: &Snapshot) -> Result<Target> {
        let mut adapter = Adapter::of(engine)?;
        if let Some(runtime) = packages.named(adapter.runtime) {
            self.check_rust(runtime, snapshot)?;
        }
        let root_manifest = snapshot
            .cargo_files
            .get(Path::new("Cargo.toml"))
            .map_or("", String::as_str);
        adapter.point_at(
            Path::new(TREE),
            packages,
            root_manifest,
            &self.revision.source.choice.features,
        );
        let resolve = || {
            self.session.step(&self.label, "locking the adapter");
            // To resolve, cargo reads manifests, and looks only at the names of source files.
            let sources = snapshot.files.keys().chain(snapshot.links.keys());
            let sources = sources.filter(|path| path.extension().is_some_and(|end| end == "rs"));
            let outline = snapshot
                .manifests()
                .chain(sources.map(|path| (path.as_path(), "")));
            let outline = outline.map(|(path, text)| (Path::new(TREE).join(path), text.to_owned()));
            let tree_lock = snapshot.lock_above(Path::new("")).map(|(_, text)| text);
            adapter.resolve(self.session, adapter.seed(tree_lock)?, outline)
        };
        self.copy(&adapter, &self.lock.clone().map_or_else(resolve, Ok)?)
    }

    fn check_rust(&self, package: &Package, snapshot: &Snapshot) -> Result<()> {
        let manifests = package
            .folder
            .ancestors()
            .map(|folder| folder.join("Cargo.toml"));
        let mut needs =
            manifests.filter_map(|path| cargo::rust_version(snapshot.cargo_files.get(&path)?));
        needs.next().map_or(Ok(()), |needed| {
            self.session.base()?.check_rust(&package.name, &needed)
        })
    }

    /// A copy of the adapter with this lock.
    fn copy(&self, adapter: &Adapter, lock: &str) -> Result<Target> {
        let mut target = adapter.target.clone();
        target.folder = self.root.join("src");
        for (path, bytes) in adapter.files()? {
            write_atomically(&self.root.join(path), bytes)?;
        }
        write_atomically(&target.folder.join(LOCK), lock)?;
        target.recipe.build.push(KEEP_LOCK.into());
        Ok(target)
    }
}

fn add_trees(recipe: &mut Recipe, snapshot: &Snapshot, into: &Path) -> Result<()> {
    let source = |(folder, origin): &(PathBuf, Origin)| {
        let into = Path::new(".").join(into).join(folder);
        let into = into
            .display()
            .to_string()
            .try_into()
            .map_err(Failure::check)?;
        Ok(Source {
            origin: origin.clone(),
            into,
        })
    };
    let trees: Vec<_> = snapshot.trees.iter().map(source).collect::<Result<_>>()?;
    recipe.sources.splice(..0, trees);
    Ok(())
}
