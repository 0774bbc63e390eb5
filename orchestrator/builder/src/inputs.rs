//! Everything that can change a target's build, each by its digest.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{Input, InputKind, Kind, LayerLock, Origin, Releases, Target};
use itertools::Itertools;
use serde_json::json;
use walkdir::WalkDir;

use crate::conditions::Conditions;
use crate::image::{BaseImage, layer_inputs};
use crate::pins::{input_key, pinned_input};
use crate::{Session, archive, cargo, native};

/// Raise this when the same inputs would be laid out or run differently in the container.
const SANDBOX_VERSION: u32 = 1;
/// Folders of `/build` that a shared folder may not take the place of.
const RESERVED: [&str; 4] = ["src", "out", "vendor", "include"];

pub(crate) struct Inputs<'a> {
    pub(crate) target: &'a Target,
    pub(crate) files: Vec<LocalFile>,
    /// The crates that the target's `Cargo.lock` files pin.
    pub(crate) crates: Vec<Origin>,
    /// The lock of the recipe's own layers, if it has any.
    pub(crate) layer_lock: Option<LayerLock>,
    pub(crate) list: Vec<Input>,
    pub(crate) key: Digest,
}

pub(crate) struct LocalFile {
    /// The folder of `/build` that it goes in; `None` for the one that the recipe runs in.
    pub(crate) folder: Option<String>,
    pub(crate) relative: PathBuf,
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    File { sha256: Digest, executable: bool },
    Link(PathBuf),
}

impl<'a> Inputs<'a> {
    pub(crate) fn gather(session: &Session, target: &'a Target) -> Result<Self> {
        let base = session.base()?;
        let mut files = Vec::new();
        for (folder, path) in folders(session, target)? {
            list_files(folder, &path, &path, &mut files)?;
        }
        let recipe_file = target.kind.recipe_file();
        files.retain(|file| file.folder.is_some() || file.relative != Path::new(recipe_file));
        if target.kind == Kind::Engine {
            files.retain(|file| {
                file.folder.is_some() || !file.relative.starts_with(Releases::FOLDER)
            });
        }
        // The lock's packages are the inputs, so its date and other platforms' locks play no part.
        let layer_lock = target.layer_lock(&session.workspace.settings.platform)?;
        if layer_lock.is_some() {
            files.retain(|file| file.folder.is_some() || !LayerLock::is_lock(&file.relative));
        }
        // Expected output is recorded from a build, so it must not call for another.
        let build = &target.recipe.build;
        if !build.iter().any(|line| line.contains("expected")) {
            files.retain(|file| !is_expected_output(&file.relative));
        }
        if let Some(path) = &target.lock {
            let relative = PathBuf::from("Cargo.lock");
            files.retain(|file| file.folder.is_some() || file.relative != relative);
            let sha256 = Digest::of_file(path).reading(path)?;
            files.push(LocalFile {
                folder: None,
                relative,
                path: path.clone(),
                content: Content::File {
                    sha256,
                    executable: false,
                },
            });
        }
        let crates = locked_crates(target.kind, &files)?;
        check_rust_version(&files, base)?;

        let mut list = base.inputs.clone();
        if let Some(lock) = &layer_lock {
            list.extend(layer_inputs(&target.recipe.layers, lock));
        }
        let recipe = Digest::of(&target.recipe_text);
        list.push(Input::new(InputKind::Recipe, recipe_file, recipe));
        list.extend(files.iter().map(LocalFile::input));
        for source in &target.recipe.sources {
            list.push(pinned_input(InputKind::Source, &source.origin));
        }
        for origin in &crates {
            list.push(pinned_input(InputKind::Crate, origin));
        }
        let fixed = Conditions::fixed();
        let sandbox = json!([
            SANDBOX_VERSION,
            fixed.variables(),
            fixed.sandbox_variables()
        ]);
        let sandbox = Digest::of(sandbox.to_string());
        list.push(Input::new(InputKind::Setting, "sandbox", sandbox));
        for (name, value) in base.environment_of(target, "{src}") {
            list.push(Input::new(InputKind::Setting, name, Digest::of(value)));
        }
        if target.kind == Kind::Native {
            list.push(native::input(base)?);
        }
        list.sort();
        Ok(Self {
            key: input_key(&list),
            target,
            files,
            crates,
            layer_lock,
            list,
        })
    }

    /// Puts these files and folders of a working tree under the recipe's own files.
    pub(crate) fn add_tree(&mut self, root: &Path, paths: &[PathBuf]) -> Result<()> {
        let mut tree = Vec::new();
        for path in paths {
            list_files(None, root, path, &mut tree)?;
        }
        let of_recipe = self.files.iter().filter(|file| file.folder.is_none());
        let mut taken: HashSet<_> = of_recipe.map(|file| file.relative.clone()).collect();
        taken.insert(self.target.kind.recipe_file().into());
        tree.retain(|file| taken.insert(file.relative.clone()));
        self.list.extend(tree.iter().map(LocalFile::input));
        self.list.sort();
        self.key = input_key(&self.list);
        self.files.extend(tree);
        Ok(())
    }
}

/// The host's folders that a build gets a copy of, each with its place in `/build`.
pub(crate) fn folders(
    session: &Session,
    target: &Target,
) -> Result<Vec<(Option<String>, PathBuf)>> {
    let mut folders = vec![(None, target.folder.clone())];
    for shared in &target.recipe.shared {
        if RESERVED.contains(&shared.name.as_str()) {
            return Err(Failure::input(format!(
                "a shared folder cannot be called `{}`, which the build container uses; rename it",
                shared.name
            )));
        }
        let path = target.folder.with_file_name(&shared.name);
        folders.push((Some(shared.name.clone()), path));
    }
    if target.kind != Kind::Engine {
        let headers = session.workspace.locate("images/include")?;
        folders.extend(headers.map(|(path, _)| (Some("include".into()), path)));
    }
    Ok(folders)
}

fn is_expected_output(relative: &Path) -> bool {
    let name = relative.to_string_lossy();
    !name.contains('/')
        && (name.ends_with(".stdout.expected") || name.ends_with(".stderr.expected"))
}

/// Cargo marks its target folder with a CACHEDIR.TAG.
pub(crate) fn is_source(entry: &walkdir::DirEntry) -> bool {
    entry.file_name() != ".git" && !entry.path().join("CACHEDIR.TAG").exists()
}

/// Lists what is at or below `start`, by its path from `root`.
fn list_files(
    folder: Option<String>,
    root: &Path,
    start: &Path,
    files: &mut Vec<LocalFile>,
) -> Result<()> {
    for entry in WalkDir::new(start)
        .min_depth(usize::from(start == root))
        .follow_root_links(start == root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_source)
    {
        let entry = entry.map_err(Failure::input)?;
        let path = entry.path();
        let relative = path.strip_prefix(root).unwrap_or(path).to_owned();
        let content = if entry.file_type().is_dir() {
            continue;
        } else if entry.file_type().is_symlink() {
            let target = fs::read_link(path).reading(path)?;
            archive::link_destination(&relative, &target).map_err(|error| {
                Failure::input(format!(
                    "{error}; copy the file, or list its folder under `shared`"
                ))
            })?;
            Content::Link(target)
        } else if entry.file_type().is_file() {
            Content::File {
                sha256: Digest::of_file(path).reading(path)?,
                executable: path.metadata().reading(path)?.permissions().mode() & 0o100 != 0,
            }
        } else {
            return Err(Failure::input(format!(
                "{} is not a regular file; remove it",
                path.display()
            )));
        };
        files.push(LocalFile {
            folder: folder.clone(),
            relative,
            path: path.to_owned(),
            content,
        });
    }
    Ok(())
}

impl LocalFile {
    fn input(&self) -> Input {
        let name = match &self.folder {
            Some(folder) => Path::new("..").join(folder).join(&self.relative),
            None => self.relative.clone(),
        };
        let input = |digest| Input::new(InputKind::File, name.display(), digest);
        match &self.content {
            Content::File { sha256, executable } if *executable => input(*sha256).at("executable"),
            Content::File { sha256, .. } => input(*sha256),
            Content::Link(target) => {
                input(Digest::of(target.as_os_str().as_encoded_bytes())).at("link")
            }
        }
    }
}

fn locked_crates(kind: Kind, files: &[LocalFile]) -> Result<Vec<Origin>> {
    let mut crates = Vec::new();
    // An engine's shared folder is a dependency, whose lock Cargo ignores. A benchmark may build it.
    let is_used = |file: &&LocalFile| file.folder.is_none() || kind != Kind::Engine;
    for LocalFile { path, .. } in files_named(files, "Cargo.lock").filter(is_used) {
        let locked = cargo::crates_of_lock(&fs::read_to_string(path).reading(path)?);
        crates.extend(locked.map_err(|failure| failure.about(path.display()))?);
    }
    Ok(crates.into_iter().unique().collect())
}

/// Fails before anything is downloaded if the image's Rust is too old for the recipe's manifests.
/// Cargo checks the dependencies before it compiles any.
fn check_rust_version(files: &[LocalFile], base: &BaseImage) -> Result<()> {
    for LocalFile { path, .. } in files_named(files, "Cargo.toml") {
        let manifest = fs::read_to_string(path).unwrap_or_default();
        if let Some(needed) = cargo::rust_version(&manifest) {
            base.check_rust(&path.display().to_string(), &needed)?;
        }
    }
    Ok(())
}

fn files_named<'a>(files: &'a [LocalFile], name: &'a str) -> impl Iterator<Item = &'a LocalFile> {
    files
        .iter()
        .filter(move |file| file.relative.ends_with(name))
}
