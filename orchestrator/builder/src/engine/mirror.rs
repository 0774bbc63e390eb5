//! Our one bare copy of a repository.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Git, IoContext, Result, write_atomically};
use etalon_workspace::CacheKind;

use super::repository::Repository;
use crate::Session;

/// Has `git archive` give the files as committed, whatever the repository's attributes say.
const ATTRIBUTES: &str =
    "* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding\n";
const NAMED_REFS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

pub(crate) struct Mirror<'a> {
    repository: &'a Repository,
    session: &'a Session<'a>,
    folder: PathBuf,
    _lock: File,
}

impl Repository {
    /// Waits until no other build uses the mirror.
    pub(crate) fn mirror<'a>(&'a self, session: &'a Session) -> Result<Mirror<'a>> {
        let cache = session.cache()?;
        let name = self.cache_name();
        Ok(Mirror {
            _lock: cache.lock(&format!("mirror-{name}"), || {})?,
            folder: cache.claim(CacheKind::Mirrors, &name)?,
            repository: self,
            session,
        })
    }
}

impl Mirror<'_> {
    /// `None` until something has been fetched.
    pub(crate) fn existing(&self) -> Option<Git<'_>> {
        self.folder.exists().then(|| self.git())
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn git(&self) -> Git<'_> {
        Git::new(&self.session.workspace.interrupt, &self.folder)
    }

    /// The address is never stored in it, since that may hold a password.
    fn create(&self, format: &str) -> Result<()> {
        let cache = self.session.cache()?;
        let scratch = cache.scratch()?;
        let format = format!("--object-format={format}");
        let git = Git::new(&self.session.workspace.interrupt, scratch.path());
        git.checked(&["init", "--bare", "--template=", &format, "new"])?;
        let new = scratch.path().join("new");
        write_atomically(&new.join("info/attributes"), ATTRIBUTES)?;
        fs::rename(&new, &self.folder).writing(&self.folder)
    }

    /// Gives git's complaint if it refuses.
    fn try_fetch(&self, refspecs: &[&str]) -> Result<Option<String>> {
        let address = self.repository.address();
        // A shallow clone is a sound source too. Upkeep stays in this process, under our lock.
        let fetch = ["-c", "gc.autoDetach=false", "fetch", "--quiet", "--prune"];
        let options = ["--no-tags", "--update-shallow", "--no-write-fetch-head"];
        let words = [&fetch[..], &options, &["--", &address], refspecs].concat();
        Ok(self.git().run(&words)?.err())
    }

    fn fetch_named_refs(&self) -> Result<()> {
        let Some(complaint) = self.try_fetch(&NAMED_REFS)? else {
            return Ok(());
        };
        // This fails, and says why, if the repository is not there at all.
        self.repository.refs(self.session)?;
        Err(Failure::environment(format!(
            "`git fetch` from {} failed, though the repository answers; check it with `git fsck`, \
             or remove our copy with `etalon clean mirrors`{}",
            self.repository,
            self.repository.redact(&complaint)
        )))
    }

    /// Brings its branches and tags up to date.
    pub(crate) fn update(&self) -> Result<()> {
        if !self.folder.exists() {
            let is_long = self.repository.refs(self.session)?.is_sha256();
            self.create(if is_long { "sha256" } else { "sha1" })?;
        }
        self.fetch_named_refs()
    }

    pub(crate) fn has(&self, commit: &str) -> Result<bool> {
        Ok(self.folder.exists() && self.git().has_commit(commit)?)
    }

    /// Gives whether the repository has the commit.
    pub(crate) fn obtain(&self, commit: &str) -> Result<bool> {
        if !self.folder.exists() {
            self.create(if commit.len() == 64 { "sha256" } else { "sha1" })?;
        }
        // The ref keeps the commit when its branch is rewritten, and tells a whole fetch from a cut one.
        let kept = format!("refs/kept/{commit}");
        if self.git().run(&["show-ref", "--verify", &kept])?.is_ok() {
            return self.has(commit);
        }
        // Some servers hand out only what a branch or tag names.
        if self.try_fetch(&[&format!("{commit}:{kept}")])?.is_some() {
            self.fetch_named_refs()?;
            if self.has(commit)? {
                self.git().checked(&["update-ref", &kept, commit])?;
            }
        }
        self.has(commit)
    }
}
