//! A git repository and its refs. It is only ever read.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use etalon_model::Digest;
use etalon_support::{Complaint, Failure, Git, Result, without_credentials, write_atomically};
use etalon_workspace::CacheKind;

use crate::Session;

/// A URL may hold a password, so only `Display` shows it.
#[derive(Clone, PartialEq, Eq, derive_more::Display)]
#[display("{}", without_credentials(&self.address()))]
pub(crate) enum Repository {
    Local(PathBuf),
    Remote(String),
}

impl Repository {
    /// A path is relative to `base`. As in git, `host:path` is an SSH address.
    pub(crate) fn parse(address: &str, base: &Path) -> Result<Self> {
        if address.is_empty() || address.starts_with('-') || address.contains(char::is_control) {
            return Err(Failure::input(format!(
                "{address:?} is no repository; give a URL or a path"
            )));
        }
        let path = base.join(address);
        let is_url = address
            .split('/')
            .next()
            .is_some_and(|start| start.contains(':'));
        Ok(if is_url && !path.exists() {
            Self::Remote(address.trim_end_matches('/').to_owned())
        } else {
            Self::Local(path.canonicalize().unwrap_or(path))
        })
    }

    pub(super) fn address(&self) -> String {
        match self {
            Self::Local(path) => path.to_string_lossy().into_owned(),
            Self::Remote(url) => url.clone(),
        }
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        !matches!(self, Self::Remote(url) if !url.starts_with("file:"))
    }

    /// Where a submodule with this `url` is. Git takes a relative one from the repository's address.
    pub(crate) fn submodule(&self, url: &str) -> Result<Self> {
        let mut address = self.address();
        let mut rest = url;
        while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
            if step == ".." {
                let cut = address.rfind(['/', ':']).unwrap_or(0);
                address.truncate(cut + usize::from(address[cut..].starts_with(':')));
            }
            rest = after;
        }
        let joined = if rest == url {
            url.to_owned()
        } else if address.ends_with(':') {
            format!("{address}{rest}")
        } else {
            format!("{address}/{rest}")
        };
        let submodule = Self::parse(&joined, Path::new("/"))?;
        if submodule.is_on_this_machine() && !self.is_on_this_machine() {
            return Err(Failure::check(format!(
                "{self} has a submodule at {submodule}, on this machine, which a remote repository \
                 may not read; give it a URL"
            )));
        }
        Ok(submodule)
    }

    pub(super) fn cache_name(&self) -> String {
        let shown = self.to_string();
        let shown = shown.trim_end_matches(".git").trim_end_matches('/');
        let last = shown.rsplit('/').next().unwrap_or_default().chars();
        let last: String = last.filter(char::is_ascii_alphanumeric).take(40).collect();
        format!("{last}-{}", Digest::of(shown).short())
    }

    /// Removes any password in the address from git's message.
    pub(super) fn redact(&self, complaint: &str) -> String {
        complaint.replace(&self.address(), &self.to_string())
    }

    /// Explains why `git ls-remote` failed.
    fn unreachable(&self, complaint: &str) -> Failure {
        let complaint = self.redact(complaint);
        match self {
            Self::Local(_) if complaint.contains("does not appear to be a git repository") => {
                Failure::input(format!(
                    "{self} is not a git repository; give its top folder with --repo{complaint}"
                ))
            }
            Self::Local(_) => Failure::environment(format!(
                "git cannot read the repository {self}; mend what it reports, or give another \
                 with --repo{complaint}"
            )),
            Self::Remote(_) => Failure::environment(format!(
                "cannot reach the repository {self}; check its address and your access, or give \
                 another with --repo{complaint}"
            )),
        }
    }

    /// Explains why a commit could not be fetched from a repository that answers.
    pub(super) fn lacks(&self, commit: &str, complaint: &str) -> Failure {
        Failure::input(format!(
            "{self} has no commit {commit}; push it there, or give a repository that has it with \
             --repo{complaint}"
        ))
    }

    /// Opens a local repository where it is, for reading. A remote one gives `None`.
    pub(crate) fn in_place<'a>(&'a self, session: &'a Session) -> Result<Option<Git<'a>>> {
        let Self::Local(path) = self else {
            return Ok(None);
        };
        // Unlike `rev-parse`, this does not settle for a repository further up.
        let git = session.context.git(Path::new("/"));
        let listed = git.run(&["ls-remote", "--", &self.address(), "HEAD"])?;
        listed.map_err(|complaint| self.unreachable(&complaint))?;
        Ok(Some(session.context.git(path)))
    }

    fn refs_file(&self, session: &Session) -> Result<PathBuf> {
        let name = format!("{}.refs", self.cache_name());
        session.cache()?.claim(CacheKind::Mirrors, &name)
    }

    /// Its branches and tags when they were last asked for.
    pub(crate) fn cached_refs(&self, session: &Session) -> Result<Refs> {
        Ok(Refs(
            fs::read_to_string(self.refs_file(session)?).unwrap_or_default(),
        ))
    }

    /// Its branches and tags now. This needs no mirror, so a store can answer before any clone.
    pub(crate) fn refs(&self, session: &Session) -> Result<Refs> {
        let listed = self.list_refs(session)?;
        let listed = listed.map_err(|complaint| self.unreachable(&complaint))?;
        write_atomically(&self.refs_file(session)?, &listed)?;
        Ok(Refs(listed))
    }

    pub(super) fn list_refs(&self, session: &Session) -> Result<Result<String, Complaint>> {
        let git = session.context.git(Path::new("/"));
        git.line(&["ls-remote", "--", &self.address()])
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What `git ls-remote` printed.
pub(crate) struct Refs(String);

impl Refs {
    fn get(&self, name: &str) -> Option<String> {
        let mut lines = self.0.lines().filter_map(|line| line.split_once('\t'));
        let (id, _) =
            lines.find(|(id, listed)| *listed == name && etalon_support::is_commit(id))?;
        Some(id.to_owned())
    }

    pub(super) fn is_sha256(&self) -> bool {
        self.0.find('\t') == Some(64)
    }

    pub(crate) fn tag(&self, name: &str) -> Option<String> {
        // An annotated tag's commit is on a line of its own.
        (self.get(&format!("refs/tags/{name}^{{}}")))
            .or_else(|| self.get(&format!("refs/tags/{name}")))
    }

    /// A branch, `HEAD`, or another ref such as `pull/7/head`.
    pub(crate) fn moving(&self, name: &str) -> Option<String> {
        let mut places = ["refs/heads/", "refs/", ""].into_iter();
        places.find_map(|place| self.get(&format!("{place}{name}")))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.0.lines().filter_map(|line| line.splitn(3, '/').nth(2));
        names.filter(|name| !name.ends_with("^{}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn submodule(parent: &str, url: &str) -> Result<String> {
        let parent = Repository::parse(parent, Path::new("/"))?;
        Ok(parent.submodule(url)?.address())
    }

    #[test]
    fn a_relative_submodule_lies_beside_its_parent_and_a_remote_one_cannot_name_a_local_path() {
        for (parent, url, wanted) in [
            (
                "https://host/team/a.git/",
                "../b.git",
                "https://host/team/b.git",
            ),
            ("git@host:team/a", "../../other/b", "git@host:other/b"),
            ("/no/such/a", "./b", "/no/such/a/b"),
            ("/no/such/a", "https://host/b", "https://host/b"),
        ] {
            assert_eq!(submodule(parent, url).unwrap(), wanted);
        }
        for url in ["/etc", "file:///etc", "-u"] {
            assert!(submodule("https://host/a", url).is_err(), "{url}");
        }
    }
}
