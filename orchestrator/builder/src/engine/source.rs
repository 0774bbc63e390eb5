//! An engine's repository, for commands that build many of its commits.

use std::path::PathBuf;

use etalon_model::NATIVE;
use etalon_support::{Failure, Result};
use etalon_workspace::Kind;

use super::mirror::Depth;
use super::resolve::{check_name, check_rev};
use super::{Rev, Revision, Source, SourceOptions};
use crate::{BuildTarget, Session};

impl Source {
    /// Every commit is built from the repository, even one that has a published release, so that
    /// all have one builder. Nothing is written to the user's checkout.
    pub fn open(session: &Session, name: &str, options: &SourceOptions) -> Result<Self> {
        if name.contains(['@', '/']) || name == NATIVE {
            return Err(Failure::input(format!(
                "-e {name}: this builds the commits of a repository, so give an engine's name alone"
            )));
        }
        check_name(name)?;
        let recipe = session.workspace.target(Kind::Engine, name)?;
        let mut source = options.source(session, name, recipe)?;
        source.repository = Some(source.find_repository(session)?);
        Ok(source)
    }

    /// The full id of a commit, tag or branch.
    pub fn commit(&self, session: &Session, rev: &str) -> Result<String> {
        check_rev(rev, rev)?;
        self.commit_of(session, rev)
    }

    pub fn target(&self, commit: &str) -> BuildTarget {
        BuildTarget::Revision(Box::new(Revision {
            rev: Rev::Commit(commit.to_owned()),
            source: self.clone(),
            takes_release: false,
        }))
    }

    /// Our bare copy of the repository, with these commits and their history. One that exists only
    /// there can be built from then on.
    pub fn mirror(&self, session: &Session, commits: &[&str]) -> Result<PathBuf> {
        let repository = self.find_repository(session)?;
        let mirror = repository.mirror(session, Depth::Full)?;
        for commit in commits {
            mirror
                .obtain(commit)?
                .map_err(|complaint| repository.lacks(commit, &complaint))?;
        }
        Ok(mirror.folder().to_owned())
    }
}
