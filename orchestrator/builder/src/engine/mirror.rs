//! Our bare copies of a repository: one with its history, and one with single commits.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use etalon_support::{Complaint, Failure, Git, IoContext, Result, write_atomically};
use etalon_workspace::CacheKind;

use super::repository::Repository;
use crate::Session;

/// Has `git archive` give the files as committed, whatever the repository's attributes say.
const ATTRIBUTES: &str =
    "* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding\n";
const NAMED_REFS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
/// How a server that hands out any commit says that it lacks one.
const NO_SUCH_OBJECT: &str = "not our ref";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// Commits come with their history, which a search needs.
    Full,
    /// Commits come alone, which is all that a build needs.
    Shallow,
}

pub(crate) struct Mirror<'a> {
    pub(super) repository: &'a Repository,
    session: &'a Session<'a>,
    depth: Depth,
    folder: PathBuf,
    _lock: File,
}

impl Repository {
    /// Waits until no other build uses the mirror.
    pub(crate) fn mirror<'a>(&'a self, session: &'a Session, depth: Depth) -> Result<Mirror<'a>> {
        let cache = session.cache()?;
        let name = match depth {
            Depth::Full => self.cache_name(),
            Depth::Shallow => format!("{}-shallow", self.cache_name()),
        };
        Ok(Mirror {
            _lock: cache.lock(&format!("mirror-{name}"), || {})?,
            folder: cache.claim(CacheKind::Mirrors, &name)?,
            repository: self,
            session,
            depth,
        })
    }

    /// A mirror with this commit's files, or git's complaint if the repository lacks the commit.
    pub(crate) fn mirror_with<'a>(
        &'a self,
        session: &'a Session,
        commit: &str,
    ) -> Result<Result<Mirror<'a>, Complaint>> {
        let full = self.mirror(session, Depth::Full)?;
        if full.existing().is_none() || !full.git().has_commit(commit)? {
            let shallow = self.mirror(session, Depth::Shallow)?;
            match shallow.fetch_commit(commit)? {
                Ok(()) => return Ok(Ok(shallow)),
                Err(complaint) if complaint.contains(NO_SUCH_OBJECT) => return Ok(Err(complaint)),
                // Some servers cannot leave the history out.
                Err(_) => {}
            }
        }
        Ok(full.obtain(commit)?.map(|()| full))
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

    /// A new mirror enters the cache only after its first fetch, so a failure leaves none. The
    /// address is never stored in it, since that may hold a password.
    fn fetch(&self, refspecs: &[&str], is_sha256: bool) -> Result<Result<(), Complaint>> {
        if self.folder.exists() {
            return self.fetch_into(&self.folder, refspecs);
        }
        let scratch = self.session.cache()?.scratch()?;
        let format = if is_sha256 { "sha256" } else { "sha1" };
        let format = format!("--object-format={format}");
        let git = Git::new(&self.session.workspace.interrupt, scratch.path());
        git.checked(&["init", "--bare", "--template=", &format, "new"])?;
        let new = scratch.path().join("new");
        write_atomically(&new.join("info/attributes"), ATTRIBUTES)?;
        let fetched = self.fetch_into(&new, refspecs)?;
        if fetched.is_ok() {
            fs::rename(&new, &self.folder).writing(&self.folder)?;
        }
        Ok(fetched)
    }

    fn fetch_into(&self, folder: &Path, refspecs: &[&str]) -> Result<Result<(), Complaint>> {
        let address = self.repository.address();
        // Upkeep stays in this process, under our lock.
        let mut words = vec!["-c", "gc.autoDetach=false", "fetch", "--progress"];
        words.extend(["--prune", "--no-tags", "--no-write-fetch-head"]);
        words.push(match self.depth {
            // A shallow clone is a sound source too.
            Depth::Full => "--update-shallow",
            Depth::Shallow => "--depth=1",
        });
        words.extend(["--", &address]);
        words.extend(refspecs);

        let name = self.repository.to_string();
        self.session.step(&name, "fetching");
        let git = Git::new(&self.session.workspace.interrupt, folder);
        let fetched = git.run_watched(&words, &|line| self.session.output(&name, line));
        let outcome = match fetched {
            Ok(Ok(_)) => "fetched",
            _ => "refused",
        };
        self.session.finish(&name, &fetched, outcome);
        Ok(fetched?
            .map(drop)
            .map_err(|complaint| self.repository.redact(&complaint)))
    }

    /// Brings its branches and tags up to date.
    pub(crate) fn update(&self) -> Result<()> {
        // This fails, and says why, if the repository is not there at all.
        let refs = self.repository.refs(self.session)?;
        self.fetch(&NAMED_REFS, refs.is_sha256())?
            .map_err(|complaint| {
                Failure::environment(format!(
                    "`git fetch` from {} failed, though the repository answers; check it with \
                     `git fsck`, or remove our copy with `etalon clean mirrors`{complaint}",
                    self.repository
                ))
            })
    }

    /// What git says when it is asked to fetch a name that the repository does not list.
    pub(crate) fn refusal_of(&self, name: &str) -> Result<Complaint> {
        // Git would take these for a refspec's syntax, and fetch something else.
        if name.contains([':', '*', '+']) {
            return Ok(Complaint::new());
        }
        Ok(self.fetch(&[name], false)?.err().unwrap_or_default())
    }

    fn fetch_commit(&self, commit: &str) -> Result<Result<(), Complaint>> {
        let kept = kept_ref(commit);
        let is_kept =
            self.folder.exists() && self.git().run(&["show-ref", "--verify", &kept])?.is_ok();
        if !is_kept
            && let Err(complaint) =
                self.fetch(&[&format!("{commit}:{kept}")], commit.len() == 64)?
        {
            return Ok(Err(complaint));
        }
        // Git fetches a tree or a file by its id too.
        let peeled = format!("{commit}^{{commit}}");
        Ok(self.git().run(&["cat-file", "-e", &peeled])?.map(drop))
    }

    /// Gives git's complaint if the repository lacks the commit.
    pub(crate) fn obtain(&self, commit: &str) -> Result<Result<(), Complaint>> {
        let Err(complaint) = self.fetch_commit(commit)? else {
            return Ok(Ok(()));
        };
        // Some servers hand out only what a branch or tag names.
        self.update()?;
        if !self.git().has_commit(commit)? {
            return Ok(Err(complaint));
        }
        self.git()
            .checked(&["update-ref", &kept_ref(commit), commit])?;
        Ok(Ok(()))
    }
}

/// The ref keeps the commit when its branch is rewritten, and tells a whole fetch from a cut one.
fn kept_ref(commit: &str) -> String {
    format!("refs/kept/{commit}")
}
