//! An engine's repository, for commands that build many of its commits.

use std::path::PathBuf;

use etalon_model::NATIVE;
use etalon_workspace::{Failure, Kind, Result};

use super::resolve::{check_name, check_rev, chosen_repository};
use super::{Point, Revision, Sourcing};
use crate::{Goal, Session};

/// Every commit is built from the repository, even one that has a published release, so that all
/// have one builder. Nothing is written to the user's checkout.
pub struct Source(Revision);

impl Source {
    pub fn open(session: &Session, name: &str, sourcing: &Sourcing) -> Result<Self> {
        if name.contains(['@', '/']) || name == NATIVE {
            return Err(Failure::input(format!(
                "-e {name}: this builds the commits of a repository, so give an engine's name alone"
            )));
        }
        check_name(name)?;
        let mut revision = Revision {
            name: name.to_owned(),
            point: Point::Commit(String::new()),
            choice: sourcing.choice.clone(),
            recipe: session.workspace.target(Kind::Engine, name)?,
            repository: chosen_repository(session, name, sourcing)?,
            takes_release: false,
        };
        revision.repository = Some(revision.source(session)?);
        Ok(Self(revision))
    }

    /// The full id of a commit, tag or branch.
    pub fn commit(&self, session: &Session, rev: &str) -> Result<String> {
        check_rev(rev, rev)?;
        self.0.commit_of(session, rev)
    }

    pub fn goal(&self, commit: &str) -> Goal {
        Goal::Revision(Box::new(Revision {
            point: Point::Commit(commit.to_owned()),
            ..self.0.clone()
        }))
    }

    /// Our bare copy of the repository, with these commits and their history. One that exists only
    /// there can be built from then on.
    pub fn mirror(&self, session: &Session, commits: &[&str]) -> Result<PathBuf> {
        let repository = self.0.source(session)?;
        let mirror = repository.mirror(session)?;
        for commit in commits {
            if !mirror.obtain(commit)? {
                return Err(Failure::input(format!(
                    "{repository} has no commit {commit}; check it, or give another --repo"
                )));
            }
        }
        Ok(mirror.folder().to_owned())
    }
}
