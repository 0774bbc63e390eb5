//! The files of one commit and of its submodules.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::{Origin, RelativePath};

use super::mirror::Mirror;
use super::repository::Repository;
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
}

impl Snapshot {
    /// `name` stands for the address of a repository on this machine, which would mean nothing elsewhere.
    pub(super) fn take(
        session: &Session,
        repository: &Repository,
        name: &str,
        commit: &str,
    ) -> Result<Self> {
        let mut snapshot = Self::default();
        let top = Path::new("");
        snapshot.add(session, repository, name, top, commit, 0)?;
        Ok(snapshot)
    }

    fn add(
        &mut self,
        session: &Session,
        repository: &Repository,
        name: &str,
        into: &Path,
        commit: &str,
        depth: usize,
    ) -> Result<()> {
        let mirror = repository.mirror(session)?;
        if !mirror.obtain(commit)? {
            return Err(Failure::input(format!(
                "{repository} has no commit {commit}; push it there, or give a repository that has it with --repo"
            )));
        }
        let url = if repository.is_on_this_machine() {
            let path: PathBuf = Path::new(name).join(into).components().collect();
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

        let submodules = submodules(&mirror, commit)?;
        drop(mirror);
        for Submodule { path, url, commit } in submodules {
            let add = |snapshot: &mut Self| {
                if depth >= DEEPEST_SUBMODULE {
                    return Err(Failure::check(
                        "submodules nest too deeply; check them for a cycle",
                    ));
                }
                let source = locate(session, repository, &path, &url, &commit)?;
                let into = into.join(path.as_path());
                snapshot.add(session, &source, name, &into, &commit, depth + 1)
            };
            add(self).map_err(|failure| failure.about(format!("submodule {path}")))?;
        }
        Ok(())
    }

    fn read(&mut self, tar: &Path, into: &Path) -> std::io::Result<()> {
        archive::for_each(File::open(tar)?, 1, |path, member| {
            let path = into.join(path);
            match member {
                Member::File { data, .. }
                    if path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock") =>
                {
                    let mut bytes = Vec::new();
                    data.read_to_end(&mut bytes)?;
                    self.files.insert(path.clone(), Digest::of(&bytes));
                    self.cargo_files
                        .insert(path, String::from_utf8_lossy(&bytes).into_owned());
                }
                Member::File {
                    data, executable, ..
                } => {
                    let (digest, _) = Digest::of_reader(data)?;
                    self.files
                        .insert(path, Digest::of(format!("{digest} {executable}")));
                }
                Member::Link(target) | Member::HardLink(target) => {
                    drop(self.links.insert(path, target))
                }
                Member::Folder { .. } => {}
            }
            Ok(())
        })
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

struct Submodule {
    path: RelativePath,
    url: String,
    commit: String,
}

fn submodules(mirror: &Mirror, commit: &str) -> Result<Vec<Submodule>> {
    let git = mirror.git();
    let blob = format!("{commit}:.gitmodules");
    let Ok(listed) = git.line(&["config", "--null", "--blob", &blob, "--list"])? else {
        return Ok(Vec::new());
    };
    let settings: BTreeMap<_, _> = listed
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
        .collect();
    let tree = git.checked(&["ls-tree", "-r", "-z", commit])?;
    let tree = String::from_utf8_lossy(&tree);
    let links = tree
        .split('\0')
        .filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
    let describe = |commit: &str, path: &str| {
        let mut sections = settings
            .iter()
            .filter_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path));
        let section = sections.next()?;
        let setting = |key| settings.get(format!("{section}.{key}").as_str()).copied();
        // Git and cargo leave such a submodule empty too.
        let url = setting("url").filter(|_| setting("update") != Some("none"))?;
        Some(Submodule {
            path: path.to_owned().try_into().ok()?,
            url: url.to_owned(),
            commit: commit.to_owned(),
        })
    };
    Ok(links
        .filter_map(|(commit, path)| describe(commit, path))
        .collect())
}

/// The copy in a checkout comes first, since it may have commits that were never pushed.
fn locate(
    session: &Session,
    parent: &Repository,
    path: &RelativePath,
    url: &str,
    commit: &str,
) -> Result<Repository> {
    if let Repository::Local(root) = parent {
        let copy = root.join(path.as_path());
        if copy.join(".git").exists() {
            let copy = Repository::Local(copy);
            if copy.mirror(session)?.obtain(commit).unwrap_or(false) {
                return Ok(copy);
            }
        }
        // A clone's relative submodules lie beside its origin.
        if let Some(git) = parent.in_place(session)?
            && let Ok(origin) = git.line(&["config", "remote.origin.url"])?
            && url.starts_with('.')
        {
            return Repository::parse(&origin, root)?.submodule(url);
        }
    }
    parent.submodule(url)
}
