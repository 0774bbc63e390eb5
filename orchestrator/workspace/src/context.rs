//! What every operation starts from.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use etalon_support::{Failure, Git, HostGuard, HostLock, Interrupt, Progress, Result};
use tempfile::TempDir;

use crate::Workspace;

/// The workspace, and the two channels to the user: interruption in, and progress out.
pub struct Context {
    pub workspace: Workspace,
    pub interrupt: Interrupt,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
    /// The files of a workspace at a commit.
    _export: Option<TempDir>,
}

impl Context {
    pub fn new(
        workspace: Workspace,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Self {
        Self {
            interrupt: workspace.interrupt.clone(),
            workspace,
            on_progress: Arc::new(on_progress),
            _export: None,
        }
    }

    /// The same, with the recipes, image and checksums of a commit. Its settings stay today's.
    pub fn at_commit(&self, rev: &str) -> Result<Self> {
        let root = self.workspace.root().ok_or_else(|| {
            Failure::input("there is no workspace; run this under a folder that holds benchmarks/, or pass --workspace")
        })?;
        let git = self.git(root);
        let commit = git.commit(rev)?.ok_or_else(|| {
            Failure::input(format!(
                "git knows no commit `{rev}` in {}; check that it is a repository, and in a shallow clone fetch the commit",
                root.display()
            ))
        })?;
        let export = self.scratch()?;
        git.export(
            &commit,
            &["benchmarks", "checksums", "engines", "images"],
            export.path(),
        )?;
        Ok(self.with_root(Some(export)))
    }

    /// The same, with nothing but the binary's catalogue.
    pub fn catalogue_alone(&self) -> Self {
        self.with_root(None)
    }

    fn with_root(&self, export: Option<TempDir>) -> Self {
        let root = export.as_ref().map(|folder| folder.path().to_owned());
        Self {
            workspace: self.workspace.with_root(root),
            interrupt: self.interrupt.clone(),
            on_progress: Arc::clone(&self.on_progress),
            _export: export,
        }
    }

    pub fn emit(&self, progress: Progress) {
        (self.on_progress)(progress);
    }

    pub fn note(&self, message: impl Display) {
        self.emit(Progress::Note(&message.to_string()));
    }

    pub fn warn(&self, message: impl Display) {
        self.emit(Progress::Warning(&message.to_string()));
    }

    /// Keeps Etalon's builds and other runs off the machine, until the guard is dropped.
    pub fn lock_host(&self) -> Result<HostGuard> {
        HostLock::new(&self.workspace.settings.host_lock, &self.interrupt)
            .measuring(|| self.warn("waiting for a build or another run to finish"))
    }

    /// An empty folder, which is removed when it is dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        self.workspace.cache()?.scratch()
    }

    pub fn git<'a>(&'a self, folder: &'a Path) -> Git<'a> {
        Git::new(&self.interrupt, folder)
    }
}
