//! A build's files: fresh from the container, and in the cache under their input key.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etalon_model::{Digest, Lineage, SCHEMA};
use etalon_support::{Failure, IoContext, Result, read_json, write_atomically};
use etalon_workspace::{BuiltFiles, CacheKind, FileDigest};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::engine::BuiltEngine;
use crate::inputs::Inputs;
use crate::provenance::{self, Statement};
use crate::{Session, drift};

const MANIFEST: &str = "manifest.json";
const PROVENANCE: &str = "provenance.json";
const FILES: &str = "files";

#[derive(Serialize, Deserialize)]
struct Manifest {
    schema: u32,
    files: Vec<FileDigest>,
}

/// Where an artifact came from this time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Cache,
    Store,
    Build,
}

/// What one build wrote, in a scratch folder.
pub(crate) struct Output {
    scratch: TempDir,
    pub(crate) files: Vec<FileDigest>,
}

/// A build whose files have just been hashed.
#[derive(Debug)]
pub struct Artifact {
    entry: PathBuf,
    pub files: Vec<FileDigest>,
    /// Only an engine has a lineage.
    pub lineage: Option<Lineage>,
    /// Holds the files of a build that is not cached.
    temporary: Option<TempDir>,
}

impl Output {
    pub(crate) fn files_folder(scratch: &TempDir) -> PathBuf {
        scratch.path().join("entry").join(FILES)
    }

    pub(crate) fn new(scratch: TempDir, paths: Vec<PathBuf>) -> Result<Self> {
        let folder = Self::files_folder(&scratch);
        let files = paths
            .iter()
            .map(|path| describe(&folder, path))
            .collect::<Result<_>>()?;
        Ok(Self { scratch, files })
    }

    /// Takes files that were hashed as they were written.
    pub(crate) fn checked(scratch: TempDir, files: Vec<FileDigest>) -> Self {
        Self { scratch, files }
    }

    pub(crate) fn folder(&self) -> PathBuf {
        Self::files_folder(&self.scratch)
    }

    /// Adds a file to the cache entry, outside the artifact's folder.
    pub(crate) fn attach(&self, name: &str, text: &str) -> Result<()> {
        let path = self.scratch.path().join("entry").join(name);
        fs::write(&path, text).writing(&path)
    }

    /// Puts a recipe's build in the cache. The caller holds the key's lock.
    pub(crate) fn store(self, session: &Session, inputs: &Inputs) -> Result<Artifact> {
        let base = session.base()?;
        let identity = BuiltEngine::of_recipe(base, inputs.target);
        let statement =
            provenance::of_target(session, base, inputs, identity.as_ref(), &self.files);
        // A run may be reading the entry that is there.
        if let Some(same) = Artifact::find(session, inputs)?
            .filter(|old| drift::same_files(&old.files, &self.files))
        {
            write_atomically(&same.entry.join(PROVENANCE), statement)?;
            return Ok(same);
        }
        let name = inputs.key.to_string();
        self.store_as(session, CacheKind::Artifacts, &name, &statement)
    }

    /// Makes the output an entry of the cache, whole or not at all.
    pub(crate) fn store_as(
        self,
        session: &Session,
        kind: CacheKind,
        name: &str,
        statement: &str,
    ) -> Result<Artifact> {
        let cache = session.cache()?;
        let files = self.files.clone();
        let manifest = serde_json::json!(Manifest {
            schema: SCHEMA,
            files
        });
        self.attach(PROVENANCE, statement)?;
        self.attach(MANIFEST, &format!("{manifest:#}\n"))?;
        cache.discard(&cache.claim(kind, name)?)?;
        Ok(Artifact {
            entry: cache.insert(&self.scratch.path().join("entry"), kind, name)?,
            files: self.files,
            lineage: Statement::parse(statement)?
                .engine
                .map(|engine| engine.lineage),
            temporary: None,
        })
    }

    /// An artifact that is gone once it is dropped.
    pub(crate) fn into_temporary(self, lineage: Lineage) -> Artifact {
        Artifact {
            entry: self.scratch.path().join("entry"),
            files: self.files,
            lineage: Some(lineage),
            temporary: Some(self.scratch),
        }
    }
}

impl Artifact {
    /// The folder that holds its files and nothing else.
    pub fn folder(&self) -> PathBuf {
        self.entry.join(FILES)
    }

    pub fn built_files(&self) -> BuiltFiles {
        BuiltFiles {
            folder: self.folder(),
            files: self.files.clone(),
        }
    }

    /// Whether its folder outlasts this command.
    pub(crate) fn is_cached(&self) -> bool {
        self.temporary.is_none()
    }

    /// Its in-toto statement, which a working tree's build lacks.
    pub fn provenance(&self) -> Option<PathBuf> {
        self.is_cached().then(|| self.entry.join(PROVENANCE))
    }

    /// Reads a file that `Output::attach` added.
    pub(crate) fn attached(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.entry.join(name)).ok()
    }

    pub(crate) fn discard(self, session: &Session) -> Result<()> {
        session.cache()?.discard(&self.entry)
    }

    pub(crate) fn statement(&self) -> Result<String> {
        let path = self.entry.join(PROVENANCE);
        fs::read_to_string(&path).reading(&path)
    }

    /// An engine's library, and its digest.
    pub fn library(&self) -> Result<(PathBuf, Digest)> {
        let library = only_library(&self.files)?;
        Ok((self.folder().join(library.path.as_path()), library.sha256))
    }

    pub(crate) fn find(session: &Session, inputs: &Inputs) -> Result<Option<Self>> {
        let name = inputs.key.to_string();
        Self::open(session, CacheKind::Artifacts, &name, inputs.target)
    }

    /// A damaged entry is thrown away, with a warning about `label`.
    pub(crate) fn open(
        session: &Session,
        kind: CacheKind,
        name: &str,
        label: &dyn Display,
    ) -> Result<Option<Self>> {
        let entry = session.cache()?.claim(kind, name)?;
        if !entry.exists() {
            return Ok(None);
        }
        let statement = fs::read_to_string(entry.join(PROVENANCE)).ok();
        if let Some(statement) = statement.and_then(|text| Statement::parse(&text).ok())
            && let Some(files) = listed_files(&entry)
            && drift::same_files(&statement.files, &files)
            && is_intact(&entry, &files)
        {
            let lineage = statement.engine.map(|engine| engine.lineage);
            return Ok(Some(Self {
                entry,
                files,
                lineage,
                temporary: None,
            }));
        }
        session.warn(&format!(
            "the cached build of {label} is damaged, and was thrown away"
        ));
        session.cache()?.discard(&entry)?;
        Ok(None)
    }

    /// A cached file with this digest, from any build.
    pub(crate) fn find_file(session: &Session, sha256: Digest) -> Result<Option<PathBuf>> {
        let mut entries = session.cache()?.entries(CacheKind::Artifacts)?;
        entries.extend(session.cache()?.entries(CacheKind::Engines)?);
        Ok(entries.into_iter().find_map(|entry| {
            let file = listed_files(&entry.path)?
                .into_iter()
                .find(|file| file.sha256 == sha256)?;
            let path = entry.path.join(FILES).join(file.path.as_path());
            (Digest::of_file(&path).ok()? == sha256).then_some(path)
        }))
    }
}

pub fn only_library(files: &[FileDigest]) -> Result<&FileDigest> {
    let is_library = |file: &&FileDigest| file.path.as_str().ends_with(".so");
    match files.iter().filter(is_library).collect::<Vec<_>>()[..] {
        [library] => Ok(library),
        _ => Err(Failure::check(
            "an engine's build must leave exactly one .so file in $OUT",
        )),
    }
}

fn listed_files(entry: &Path) -> Option<Vec<FileDigest>> {
    let manifest: Manifest = read_json(&entry.join(MANIFEST)).ok()?;
    (manifest.schema == SCHEMA).then_some(manifest.files)
}

/// A stray file counts as damage too, since a guest could read it.
fn is_intact(entry: &Path, listed: &[FileDigest]) -> bool {
    let folder = entry.join(FILES);
    let entries = WalkDir::new(&folder).into_iter().flatten();
    let present = entries.filter(|file| !file.file_type().is_dir());
    let is_whole = |file: &FileDigest| {
        describe(&folder, file.path.as_path()).is_ok_and(|found| found == *file)
    };
    present.count() == listed.len() && listed.iter().all(is_whole)
}

fn describe(folder: &Path, relative: &Path) -> Result<FileDigest> {
    let name = relative
        .to_str()
        .filter(|name| name.trim() == *name && !name.starts_with('*') && !name.contains('\\'));
    let path = name
        .and_then(|name| name.to_owned().try_into().ok())
        .ok_or_else(|| {
            Failure::check(format!(
                "the output file {relative:?} has a name that no checksum file can hold; rename it"
            ))
        })?;
    let file = folder.join(relative);
    let (sha256, bytes) = File::open(&file)
        .and_then(Digest::of_reader)
        .reading(&file)?;
    Ok(FileDigest {
        path,
        sha256,
        bytes: Some(bytes),
    })
}
