use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use etalon_support::{Failure, Interrupt, IoContext, Result};
use itertools::Itertools;

use crate::{
    Cache, Catalogue, ChecksumKey, ChecksumRecord, FileDigest, Image, ImageRecipe, Input, Kind,
    Settings, Target, Variable, checksums,
};

/// The recipe of a variant's `wasm-opt` step.
pub const WASM_OPT_FOLDER: &str = "images/wasm-opt";

/// The user's recipes, with the binary's catalogue behind them.
pub struct Workspace {
    root: Option<PathBuf>,
    pub settings: Settings,
    pub interrupt: Interrupt,
    catalogue: Catalogue,
    // Both are made on first use, since measuring files by path needs neither.
    unpacked: OnceLock<Result<PathBuf>>,
    cache: OnceLock<Result<Cache>>,
}

impl Workspace {
    /// Gives `named`, or else the nearest folder upward from `current` that holds `benchmarks/`, or a
    /// recipe in `engines/`.
    pub fn find_root(named: Option<&Path>, current: &Path) -> Result<Option<PathBuf>> {
        let Some(named) = named else {
            let is_workspace = |folder: &&Path| {
                let engines = fs::read_dir(folder.join(Kind::Engine.folder()));
                let mut engines = engines.into_iter().flatten().flatten();
                folder.join(Kind::Benchmark.folder()).is_dir()
                    || engines.any(|entry| entry.path().join(Kind::Engine.recipe_file()).exists())
            };
            return Ok(current.ancestors().find(is_workspace).map(Path::to_owned));
        };
        match named.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Some(root)),
            _ => Err(Failure::input(format!(
                "--workspace {}: no such folder",
                named.display()
            ))),
        }
    }

    pub fn new(
        root: Option<PathBuf>,
        settings: Settings,
        catalogue: Catalogue,
        interrupt: Interrupt,
    ) -> Self {
        Self {
            root,
            settings,
            interrupt,
            catalogue,
            unpacked: OnceLock::new(),
            cache: OnceLock::new(),
        }
    }

    /// Another workspace, with the same settings.
    pub(crate) fn with_root(&self, root: Option<PathBuf>) -> Self {
        Self::new(
            root,
            self.settings.clone(),
            self.catalogue,
            self.interrupt.clone(),
        )
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub fn cache(&self) -> Result<&Cache> {
        let open = || Cache::open(&self.settings.cache_dir, &self.interrupt);
        self.cache.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The workspace's file or folder, if it exists.
    pub fn local(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.root()?.join(relative)).filter(|path| path.exists())
    }

    pub(crate) fn embedded(&self, relative: &Path) -> Result<Option<PathBuf>> {
        let is_inside = |(path, _): &(&str, _)| Path::new(path).starts_with(relative);
        if !self.catalogue.0.iter().any(is_inside) {
            return Ok(None);
        }
        let root = self
            .unpacked
            .get_or_init(|| self.catalogue.unpack(self.cache()?));
        Ok(Some(root.clone()?.join(relative)))
    }

    /// The workspace's file or folder, else the catalogue's, and whether it is the catalogue's.
    pub fn locate(&self, relative: impl AsRef<Path>) -> Result<Option<(PathBuf, bool)>> {
        let relative = relative.as_ref();
        if let Some(local) = self.local(relative) {
            return Ok(Some((local, false)));
        }
        Ok(self.embedded(relative)?.map(|path| (path, true)))
    }

    /// The entries of a folder that `name_of` accepts, in the workspace and the catalogue alike.
    fn names_in(
        &self,
        folder: &str,
        name_of: impl Fn(&Path) -> Option<String>,
    ) -> Result<Vec<String>> {
        let local = self.local(folder).filter(|path| path.is_dir());
        let mut names = Vec::new();
        for folder in local.into_iter().chain(self.embedded(Path::new(folder))?) {
            let entries = fs::read_dir(&folder).reading(&folder)?.flatten();
            names.extend(entries.filter_map(|entry| name_of(&entry.path())));
        }
        Ok(names.into_iter().sorted().dedup().collect())
    }

    /// Every benchmark or engine that a name can reach.
    pub fn names(&self, kind: Kind) -> Result<Vec<String>> {
        self.names_in(kind.folder(), |path| {
            let name = path.file_name()?.to_string_lossy().into_owned();
            path.join(kind.recipe_file()).exists().then_some(name)
        })
    }

    /// The target of each of those names.
    pub fn reachable(&self, kind: Kind) -> Result<Vec<Target>> {
        let names = self.names(kind)?;
        let target = |name: &String| self.target(kind, name).transpose();
        names.iter().filter_map(target).collect()
    }

    pub fn suite_names(&self) -> Result<Vec<String>> {
        self.names_in("suites", |path| {
            let name = path.file_name()?.to_str()?;
            name.strip_suffix(".suite").map(String::from)
        })
    }

    /// The workspace's benchmarks or engines, or the catalogue's if it has no such folder.
    pub fn every(&self, kind: Kind) -> Result<Vec<Target>> {
        let has_folder = self.local(kind.folder()).is_some_and(|path| path.is_dir());
        let mut targets = self.reachable(kind)?;
        targets.retain(|target| target.embedded != has_folder);
        Ok(targets)
    }

    pub fn target(&self, kind: Kind, name: &str) -> Result<Option<Target>> {
        if name.is_empty() || name.contains('/') || name.starts_with('.') {
            return Ok(None);
        }
        let found = self.locate(Path::new(kind.folder()).join(name).join(kind.recipe_file()))?;
        let load = |(path, embedded): (PathBuf, bool)| {
            Target::load(kind, name, path.parent().unwrap_or(&path), embedded)
        };
        found.map(load).transpose()
    }

    /// The engines whose recipes lie in `engines/` of this folder, which need not be the workspace.
    pub fn engines_in(folder: &Path) -> Result<Vec<Target>> {
        let entries = fs::read_dir(folder.join(Kind::Engine.folder()));
        let folders = entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        folders
            .filter(|folder| folder.join(Kind::Engine.recipe_file()).exists())
            .sorted()
            .map(|folder| {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                Target::load(Kind::Engine, &name, &folder, false)
            })
            .collect()
    }

    pub fn image_recipe(&self) -> Result<ImageRecipe> {
        let (path, embedded) = (self.locate("images/image.yaml")?)
            .ok_or_else(|| Failure::input("the workspace has no images/image.yaml"))?;
        ImageRecipe::load(path.parent().unwrap_or(&path), embedded)
    }

    /// Lays out in `folder` a build that runs `wasm-opt` on a module.
    pub fn wasm_opt(&self, module: &Path, arguments: &[String], folder: &Path) -> Result<Target> {
        let (recipe, _) = (self.locate(WASM_OPT_FOLDER)?)
            .ok_or_else(|| Failure::input(format!("the workspace has no {WASM_OPT_FOLDER}")))?;
        let files = fs::read_dir(&recipe).reading(&recipe)?.flatten();
        let files = files.map(|entry| (entry.path(), entry.file_name()));
        fs::create_dir_all(folder).writing(folder)?;
        for (path, name) in files.chain([(module.to_owned(), "input.wasm".into())]) {
            // A copy would keep the mode, which is part of the input key.
            fs::write(folder.join(name), fs::read(&path).reading(&path)?).writing(folder)?;
        }
        let mut target = Target::load(Kind::Benchmark, "wasm-opt", folder, false)?;
        target.variables.push(Variable {
            name: "ARGUMENTS".into(),
            value: shlex::try_join(arguments.iter().map(String::as_str)).map_err(Failure::input)?,
            appends: false,
        });
        Ok(target)
    }

    pub fn image(&self) -> Result<Image> {
        self.image_recipe()?.locked(&self.settings.platform)
    }

    /// The two files that hold a record, relative to a workspace.
    pub fn record_paths(&self, pinned: &ChecksumKey) -> (PathBuf, PathBuf) {
        checksums::paths(&self.record_stem(pinned))
    }

    fn record_stem(&self, pinned: &ChecksumKey) -> PathBuf {
        let platform = self.settings.platform.to_string();
        ["checksums", &platform, pinned.kind.folder(), &pinned.name]
            .iter()
            .collect()
    }

    pub fn record(&self, pinned: &ChecksumKey) -> Result<Option<ChecksumRecord>> {
        match self.locate(self.record_paths(pinned).0)? {
            Some((sums, embedded)) if pinned.embedded || !embedded => {
                ChecksumRecord::read(&sums.with_extension(""))
            }
            _ => Ok(None),
        }
    }

    /// The folder that checksums are written under.
    pub fn writable_root(&self) -> Result<&Path> {
        self.root().ok_or_else(|| {
            Failure::input(
                "there is no workspace to write to; run this under a folder that holds \
                 benchmarks/ or engines/, or pass --workspace",
            )
        })
    }

    pub fn write_record(
        &self,
        pinned: &ChecksumKey,
        files: &[FileDigest],
        inputs: &[Input],
    ) -> Result<()> {
        let stem = self.writable_root()?.join(self.record_stem(pinned));
        ChecksumRecord::write(&stem, files, inputs)
    }
}
