//! Keeps both of two builds that differ, and explains the difference.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_diff::Difference;
use etalon_model::Digest;
use etalon_support::{IoContext, Result};
use etalon_workspace::{BuiltFiles, CacheKind, ChecksumRecord, FileDigest, RelativePath};
use serde::Serialize;

use crate::artifact::Output;
use crate::image::Assembled;
use crate::inputs::Inputs;
use crate::stores::fetch::fetch_file;
use crate::{Artifact, FileChange, Session, drift};

/// Later files of a target are kept and listed, but not explained.
const MOST_EXPLAINED: usize = 8;

#[derive(Debug, Serialize)]
pub struct Mismatch {
    pub path: RelativePath,
    /// The recorded file, or the first build's. Absent if that has no such file.
    pub old: Option<Side>,
    pub new: Option<Side>,
    /// The difference in a line, or why it cannot be shown.
    pub summary: String,
    pub difference: Option<Difference>,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub sha256: Digest,
    pub bytes: Option<u64>,
    /// Where the bytes are, if they could be found.
    pub kept: Option<String>,
}

pub(super) struct Kept {
    pub(super) mismatches: Vec<Mismatch>,
    /// The old build and the new, if every old file was found.
    pub(super) builds: Option<[BuiltFiles; 2]>,
}

pub(super) fn between_builds(
    session: &Session,
    inputs: &Inputs,
    first: &Output,
    second: &Output,
) -> Result<Kept> {
    let in_first = |file: &FileDigest| Ok(Some(first.folder().join(file.path.as_path())));
    against(session, inputs, &first.files, &in_first, second)
}

pub(super) fn with_record(
    session: &Session,
    inputs: &Inputs,
    record: &ChecksumRecord,
    built: &Output,
) -> Result<Kept> {
    let scratch = session.cache()?.scratch()?;
    let anywhere = |file: &FileDigest| {
        if let Some(cached) = Artifact::find_file(session, file.sha256)? {
            return Ok(Some(cached));
        }
        let fetched = scratch.path().join(file.sha256.to_string());
        Ok(fetch_file(session, file, &fetched)?.then_some(fetched))
    };
    against(session, inputs, &record.files, &anywhere, built)
}

type Finder<'a> = &'a dyn Fn(&FileDigest) -> Result<Option<PathBuf>>;

fn against(
    session: &Session,
    inputs: &Inputs,
    old: &[FileDigest],
    find_old: Finder,
    new: &Output,
) -> Result<Kept> {
    let changes = drift::changed_files(old, &new.files);
    let in_new = |file: &FileDigest| {
        let same = new.files.iter().find(|other| other.sha256 == file.sha256)?;
        Some(new.folder().join(same.path.as_path()))
    };
    let sides = [("old", old), ("new", &new.files)];
    let mut is_whole = true;
    let folder = keep(session, &inputs.target.id(), &changes, |folder| {
        for (side, files) in sides {
            for file in files {
                let Some(source) =
                    in_new(file).map_or_else(|| find_old(file), |path| Ok(Some(path)))?
                else {
                    is_whole = false;
                    continue;
                };
                let copy = folder.join(side).join(file.path.as_path());
                fs::create_dir_all(copy.parent().unwrap_or(folder))
                    .and_then(|()| fs::copy(source, &copy))
                    .writing(&copy)?;
            }
        }
        Ok(())
    })?;
    let mut mismatches = Vec::new();
    for (index, change) in changes.into_iter().enumerate() {
        let old = folder.join("old").join(change.path.as_path());
        let new = folder.join("new").join(change.path.as_path());
        let mut mismatch = Mismatch::of(change, &old, &new);
        if index < MOST_EXPLAINED && old.exists() && new.exists() {
            match etalon_diff::compare_files(&old, &new) {
                Ok(difference) => {
                    mismatch.summary = difference.summary();
                    mismatch.difference = Some(difference);
                }
                Err(error) => mismatch.summary = error.to_string(),
            }
        }
        mismatches.push(mismatch);
    }
    let builds = sides.map(|(side, files)| BuiltFiles {
        folder: folder.join(side),
        files: files.to_vec(),
    });
    Ok(Kept {
        mismatches,
        builds: is_whole.then_some(builds),
    })
}

/// Each side is kept as the tar that Docker loads, which holds every layer.
pub(super) fn of_image(
    session: &Session,
    layers: &[FileDigest],
    old: Option<&Assembled>,
    new: &Assembled,
) -> Result<Vec<Mismatch>> {
    let changes = drift::changed_files(layers, &new.layers);
    let folder = keep(session, crate::image::NAME, &changes, |folder| {
        if let Some(old) = old {
            fs::rename(&old.tar, folder.join("old.tar")).writing(folder)?;
        }
        fs::rename(&new.tar, folder.join("new.tar")).writing(folder)
    })?;
    let old = folder.join("old.tar");
    let new = folder.join("new.tar");
    Ok(changes
        .into_iter()
        .map(|change| Mismatch::of(change, &old, &new))
        .collect())
}

/// A folder of the cache that `fill` has filled, named after the changes so that it replaces no other.
fn keep(
    session: &Session,
    name: &str,
    changes: &[FileChange],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache = session.cache()?;
    let name = format!("{name}-{}", Digest::of(format!("{changes:?}")).short());
    let scratch = cache.scratch()?;
    let folder = scratch.path().join("mismatch");
    fs::create_dir(&folder).writing(&folder)?;
    fill(&folder)?;
    let _lock = cache.lock("mismatches", || {})?;
    cache.discard(&cache.claim(CacheKind::Mismatches, &name)?)?;
    cache.insert(&folder, CacheKind::Mismatches, &name)
}

impl Mismatch {
    fn of(change: FileChange, old: &Path, new: &Path) -> Self {
        let side = |file: Option<FileDigest>, path: &Path| {
            let kept = path.exists().then(|| path.display().to_string());
            file.map(|FileDigest { sha256, bytes, .. }| Side {
                sha256,
                bytes,
                kept,
            })
        };
        let old = side(change.old, old);
        let new = side(change.new, new);
        let summary = match (&old, &new) {
            (None, _) => "the file is new",
            (_, None) => "the file is missing",
            (Some(Side { kept: None, .. }), _) => {
                "the old bytes are in no cache or store, so the difference cannot be shown"
            }
            _ => "the bytes differ",
        };
        Self {
            path: change.path,
            old,
            new,
            summary: summary.into(),
            difference: None,
        }
    }
}
