//! What every operation starts from.

use std::fmt::Display;
use std::path::Path;

use etalon_support::{Git, HostGuard, HostLock, Interrupt, Progress, Result};
use tempfile::TempDir;

use crate::Workspace;

/// The workspace, and the two channels to the user: interruption in, and progress out.
pub struct Context {
    pub workspace: Workspace,
    pub interrupt: Interrupt,
    on_progress: Box<dyn Fn(Progress) + Send + Sync>,
}

impl Context {
    pub fn new(
        workspace: Workspace,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Self {
        Self {
            interrupt: workspace.interrupt.clone(),
            workspace,
            on_progress: Box::new(on_progress),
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
