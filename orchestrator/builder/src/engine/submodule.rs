//! A commit's submodules, and where each is fetched from.

use std::collections::BTreeMap;

use etalon_support::{Failure, Fault, Git, Result};
use etalon_workspace::RelativePath;

use super::mirror::Mirror;
use super::repository::Repository;
use crate::Session;

const FROM_A_CHECKOUT: &str = "or give --repo a checkout in which the submodule is initialised";

pub(super) struct Submodule {
    pub(super) path: RelativePath,
    url: String,
    pub(super) commit: String,
}

impl Submodule {
    pub(super) fn list(git: &Git, commit: &str) -> Result<Vec<Self>> {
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
            Some(Self {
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
    pub(super) fn locate(&self, session: &Session, parent: &Repository) -> Result<Repository> {
        if let Repository::Local(root) = parent {
            let copy = root.join(self.path.as_path());
            if copy.join(".git").exists() && session.context.git(&copy).has_commit(&self.commit)? {
                return Ok(Repository::Local(copy));
            }
            // A clone's relative submodules lie beside its origin.
            if let Some(git) = parent.in_place(session)?
                && let Ok(origin) = git.line(&["config", "remote.origin.url"])?
                && self.url.starts_with('.')
            {
                return Repository::parse(&origin, root)?.submodule(&self.url);
            }
        }
        parent.submodule(&self.url)
    }

    pub(super) fn fetch<'a>(
        &self,
        session: &'a Session,
        source: &'a Repository,
    ) -> Result<Mirror<'a>> {
        match source.mirror_with(session, &self.commit) {
            Ok(Ok(mirror)) => Ok(mirror),
            Ok(Err(complaint)) => Err(Failure::input(format!(
                "its repository {source} lacks the pinned commit {}; push it there, {FROM_A_CHECKOUT}{complaint}",
                self.commit
            ))),
            Err(failure) if failure.fault == Fault::Interrupted => Err(failure),
            Err(failure) => Err(match source.list_refs(session)? {
                Ok(_) => failure,
                Err(complaint) => Failure::environment(format!(
                    "its repository {source} cannot be reached; check its `url` in .gitmodules, {FROM_A_CHECKOUT}{}",
                    source.redact(&complaint)
                )),
            }),
        }
    }
}
