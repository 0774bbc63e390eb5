//! A build's files: fresh from the container, and in the cache under their input key.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_workspace::{Failure, FileDigest, IoContext, Result, Shelf};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::image::BaseImage;
use crate::inputs::Inputs;
use crate::{Session, drift, provenance};

const MANIFEST: &str = "manifest.json";
const PROVENANCE: &str = "provenance.json";
const FILES: &str = "files";

#[derive(Serialize, Deserialize)]
struct Manifest {
    schema: u32,
    files: Vec<FileDigest>,
}

/// What one build wrote, in a scratch folder.
pub(crate) struct Output {
    scratch: TempDir,
    pub(crate) files: Vec<FileDigest>,
}

/// A cached build whose files have just been hashed.
#[derive(Debug)]
pub struct Artifact {
    entry: PathBuf,
    pub files: Vec<FileDigest>,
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

    pub(crate) fn folder(&self) -> PathBuf {
        Self::files_folder(&self.scratch)
    }

    /// Puts it in the cache, whole or not at all. The caller holds the key's lock.
    pub(crate) fn store(
        self,
        session: &Session,
        base: &BaseImage,
        inputs: &Inputs,
    ) -> Result<Artifact> {
        let (cache, name) = (session.cache()?, inputs.key.to_string());
        // A run may be reading the entry that is there.
        if let Some(same) = Artifact::find(session, inputs)?
            .filter(|old| drift::same_files(&old.files, &self.files))
        {
            return Ok(same);
        }
        let entry = self.scratch.path().join("entry");
        let statement = provenance::of_target(session, base, inputs, &self.files);
        let manifest = Manifest {
            schema: SCHEMA,
            files: self.files,
        };
        for (file, document) in [
            (PROVENANCE, statement),
            (MANIFEST, serde_json::json!(manifest)),
        ] {
            fs::write(entry.join(file), format!("{document:#}\n")).writing(&entry.join(file))?;
        }
        cache.discard(&cache.claim(Shelf::Artifacts, &name)?)?;
        Ok(Artifact {
            entry: cache.shelve(&entry, Shelf::Artifacts, &name)?,
            files: manifest.files,
        })
    }
}

impl Artifact {
    /// The folder that holds its files and nothing else.
    pub fn folder(&self) -> PathBuf {
        self.entry.join(FILES)
    }

    /// Its in-toto statement.
    pub fn provenance(&self) -> PathBuf {
        self.entry.join(PROVENANCE)
    }

    /// A damaged entry is thrown away, with a warning.
    pub(crate) fn find(session: &Session, inputs: &Inputs) -> Result<Option<Self>> {
        let entry = session
            .cache()?
            .claim(Shelf::Artifacts, &inputs.key.to_string())?;
        if !entry.exists() {
            return Ok(None);
        }
        let listed = listed_files(&entry);
        if let Some(files) = listed.filter(|files| is_intact(&entry, files)) {
            return Ok(Some(Self { entry, files }));
        }
        session.warn(&format!(
            "the cached build of {} is damaged, and was thrown away",
            inputs.target
        ));
        session.cache()?.discard(&entry)?;
        Ok(None)
    }

    /// A cached file with this digest, from any build.
    pub(crate) fn find_file(session: &Session, sha256: Digest) -> Result<Option<PathBuf>> {
        let entries = session.cache()?.entries(Shelf::Artifacts)?;
        Ok(entries.into_iter().find_map(|entry| {
            let file = listed_files(&entry.path)?
                .into_iter()
                .find(|file| file.sha256 == sha256)?;
            let path = entry.path.join(FILES).join(file.path.as_path());
            (Digest::of_file(&path).ok()? == sha256).then_some(path)
        }))
    }
}

fn listed_files(entry: &Path) -> Option<Vec<FileDigest>> {
    let manifest: Manifest = serde_json::from_slice(&fs::read(entry.join(MANIFEST)).ok()?).ok()?;
    (manifest.schema == SCHEMA).then_some(manifest.files)
}

/// A stray file counts as damage too, since a guest could read it.
fn is_intact(entry: &Path, listed: &[FileDigest]) -> bool {
    let folder = entry.join(FILES);
    let present = WalkDir::new(&folder)
        .into_iter()
        .flatten()
        .filter(|file| !file.file_type().is_dir());
    let is_whole = |file: &FileDigest| {
        describe(&folder, file.path.as_path()).is_ok_and(|found| found == *file)
    };
    present.count() == listed.len()
        && listed.iter().all(is_whole)
        && provenance::covers(&entry.join(PROVENANCE), listed)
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
