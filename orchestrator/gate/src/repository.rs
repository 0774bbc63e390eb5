//! The user's git repository, with its notes.

use std::num::NonZeroUsize;
use std::path::Path;

use etalon_support::{Failure, Git, Result};
use etalon_workspace::{Context, GateSettings, Settings};

use crate::notes::Notes;

pub struct Repository<'a> {
    pub(crate) context: &'a Context,
    pub(crate) git: Git<'a>,
    pub(crate) notes: Notes<'a>,
    folder: &'a Path,
}

impl<'a> Repository<'a> {
    /// `reference` names the notes, under `refs/notes/`.
    pub fn open(context: &'a Context, folder: &'a Path, reference: &str) -> Result<Self> {
        let git = context.git(folder);
        git.run(&["rev-parse", "--git-dir"])?.map_err(|complaint| {
            let place = std::path::absolute(folder).unwrap_or_default();
            Failure::input(format!(
                "{} is in no git repository; go to the engine's, or give it with --repo{complaint}",
                place.display()
            ))
        })?;
        Ok(Self {
            context,
            git,
            notes: Notes::new(git, reference)?,
            folder,
        })
    }

    /// The commit that a revision names. `option` is the flag that gave it.
    pub(crate) fn commit(&self, option: &str, rev: &str) -> Result<String> {
        if let Some(commit) = self.git.commit(rev)? {
            return Ok(commit);
        }
        if self.git.is_shallow()? {
            return Err(Failure::environment(format!(
                "{option} {rev}: this shallow clone has no such commit; fetch it, as with `git fetch --unshallow`"
            )));
        }
        Err(Failure::input(format!(
            "{option} {rev}: the repository has no such commit; check it, or fetch it"
        )))
    }

    /// Its top folder, or for a bare repository itself.
    pub(crate) fn top(&self) -> Result<String> {
        let top = self.git.line(&["rev-parse", "--show-toplevel"])?;
        Ok(top.unwrap_or_else(|_| self.folder.to_string_lossy().into_owned()))
    }

    /// The workspace's settings for the gate, or else those in the `etalon.yaml` at the repository's top.
    pub(crate) fn settings(&self, depth: Option<NonZeroUsize>) -> Result<GateSettings> {
        let written = match self.context.workspace.settings.gate.clone() {
            None => Settings::load(Path::new(&self.top()?), &|name| std::env::var_os(name))?.gate,
            found => found,
        };
        let mut settings = written.unwrap_or_default();
        settings.depth = depth.unwrap_or(settings.depth);
        Ok(settings)
    }

    pub fn fetch(&self, remote: &str) -> Result<()> {
        let reference = self.notes.reference();
        self.context.note(if self.notes.fetch(remote)? {
            format!("merged the remote's {reference}")
        } else {
            format!("the remote has nothing new in {reference}")
        });
        Ok(())
    }

    pub fn push(&self, remote: &str) -> Result<()> {
        self.notes.push(remote)?;
        self.context
            .note(format_args!("pushed {}", self.notes.reference()));
        Ok(())
    }
}
