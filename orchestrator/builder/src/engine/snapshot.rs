//! The files of one commit and of its submodules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::Origin;

use super::mirror::Mirror;
use super::repository::Repository;
use super::submodule::Submodule;
use super::usage::NamedPaths;
use crate::archive::{self, Member};
use crate::{Session, download};

const DEEPEST_SUBMODULE: usize = 8;

#[derive(Default)]
pub(crate) struct Snapshot {
    /// Each is in the cache of downloads, and goes in the folder that is given with it.
    pub(super) trees: Vec<(PathBuf, Origin)>,
    pub(super) files: BTreeMap<PathBuf, Digest>,
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// The text of each `Cargo.toml` and `Cargo.lock`.
    pub(super) cargo_files: BTreeMap<PathBuf, String>,
    /// The submodules that only tests use.
    pub(super) left_out: BTreeSet<PathBuf>,
    named_paths: NamedPaths,
}

/// What is the same for a commit and for each of its submodules.
#[derive(Clone, Copy)]
pub(super) struct SnapshotRequest<'a> {
    pub(super) session: &'a Session<'a>,
    /// This stands for the address of a repository on this machine, which would mean nothing elsewhere.
    pub(super) name: &'a str,
    /// Only Cargo's build is known well enough to leave a submodule out.
    pub(super) is_for_cargo: bool,
}

impl Snapshot {
    pub(super) fn take(
        request: SnapshotRequest,
        repository: &Repository,
        commit: &str,
    ) -> Result<Self> {
        let mirror = repository
            .mirror_with(request.session, commit)?
            .map_err(|complaint| repository.lacks(commit, &complaint))?;
        let mut snapshot = Self::default();
        snapshot.add(request, mirror, Path::new(""), commit, 0)?;
        Ok(snapshot)
    }

    fn add(
        &mut self,
        request: SnapshotRequest,
        mirror: Mirror,
        into: &Path,
        commit: &str,
        depth: usize,
    ) -> Result<()> {
        let session = request.session;
        let repository = mirror.repository;
        let url = if repository.is_on_this_machine() {
            let path: PathBuf = Path::new(request.name).join(into).components().collect();
            path.display().to_string()
        } else {
            repository.to_string()
        };
        let origin = Origin::Git {
            url,
            commit: commit.to_owned(),
        };
        let tar = download::make_once(session, &origin, |tar| {
            let output = format!("--output={}", tar.display());
            let words = [
                "archive",
                "--format=tar.gz",
                "-1",
                "--prefix=tree/",
                &output,
                commit,
            ];
            mirror.git().checked(&words).map(drop)
        })?;
        archive::blame(self.read(&tar, into), Fault::Check, &tar)?;
        self.trees.push((into.to_owned(), origin));

        let submodules = Submodule::list(&mirror.git(), commit)?;
        drop(mirror);
        for submodule in submodules {
            let into = into.join(submodule.path.as_path());
            if request.is_for_cargo && !self.named_paths.may_need(&into) {
                self.left_out.insert(into);
                continue;
            }
            let add = |snapshot: &mut Self| {
                if depth >= DEEPEST_SUBMODULE {
                    return Err(Failure::check(
                        "submodules nest too deeply; check them for a cycle",
                    ));
                }
                let source = submodule.locate(session, repository)?;
                let mirror = submodule.fetch(session, &source)?;
                snapshot.add(request, mirror, &into, &submodule.commit, depth + 1)
            };
            add(self).map_err(|failure| failure.about(format!("submodule {}", submodule.path)))?;
        }
        Ok(())
    }

    fn read(&mut self, tar: &Path, into: &Path) -> io::Result<()> {
        archive::for_each(File::open(tar)?, 1, |path, member| {
            let path = into.join(path);
            match member {
                Member::File {
                    data, executable, ..
                } => self.read_file(path, data, executable)?,
                Member::Link(target) | Member::HardLink(target) => {
                    self.named_paths.add(&path, &target.to_string_lossy());
                    self.links.insert(path, target);
                }
                Member::Folder { .. } => {}
            }
            Ok(())
        })
    }

    fn read_file(
        &mut self,
        path: PathBuf,
        data: &mut dyn Read,
        executable: bool,
    ) -> io::Result<()> {
        let is_cargos = path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock");
        let digest = if is_cargos || path.extension().is_some_and(|end| end == "rs") {
            let mut bytes = Vec::new();
            data.read_to_end(&mut bytes)?;
            let text = String::from_utf8_lossy(&bytes);
            self.named_paths.scan(&path, &text);
            if is_cargos {
                self.cargo_files.insert(path.clone(), text.into_owned());
            }
            Digest::of(&bytes)
        } else {
            Digest::of_reader(data)?.0
        };
        self.files.insert(path, with_mode(digest, executable));
        Ok(())
    }

    /// The first file below `folder` whose contents `copy` lacks.
    pub(super) fn first_difference(&self, folder: &Path, copy: &Path) -> Option<&Path> {
        let differs = |path: &Path, digest: &Digest| {
            let Ok(relative) = path.strip_prefix(folder) else {
                return false;
            };
            !Digest::of_file(&copy.join(relative)).is_ok_and(|found| {
                [false, true]
                    .map(|mode| with_mode(found, mode))
                    .contains(digest)
            })
        };
        let (path, _) = self
            .files
            .iter()
            .find(|(path, digest)| differs(path, digest))?;
        Some(path)
    }

    pub(super) fn manifests(&self) -> impl Iterator<Item = (&Path, &str)> {
        let manifests = self
            .cargo_files
            .iter()
            .filter(|(path, _)| path.ends_with("Cargo.toml"));
        manifests.map(|(path, text)| (path.as_path(), text.as_str()))
    }

    /// The lock file that governs the package in `folder`.
    pub(super) fn lock_above(&self, folder: &Path) -> Option<(&Path, &str)> {
        let found = |folder: &Path| self.cargo_files.get_key_value(&folder.join("Cargo.lock"));
        let (path, text) = folder.ancestors().find_map(found)?;
        Some((path, text))
    }
}

fn with_mode(contents: Digest, executable: bool) -> Digest {
    Digest::of(format!("{contents} {executable}"))
}
