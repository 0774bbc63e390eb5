use std::num::NonZeroUsize;
use std::sync::OnceLock;

use etalon_model::Fault;
use etalon_workspace::{Cache, HostGuard, HostLock, Result, Workspace};

use crate::Event;
use crate::docker::Daemon;

/// What one command's builds share. Docker and the host lock are taken on first use, so that a
/// command with nothing to build needs neither; both are given up when this is dropped.
pub struct Session<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) jobs: NonZeroUsize,
    on_event: &'a (dyn Fn(Event) + Sync),
    daemon: OnceLock<Result<Daemon>>,
    host: OnceLock<Result<HostGuard>>,
}

impl<'a> Session<'a> {
    pub fn new(
        workspace: &'a Workspace,
        jobs: NonZeroUsize,
        on_event: &'a (dyn Fn(Event) + Sync),
    ) -> Self {
        Self {
            workspace,
            jobs,
            on_event,
            daemon: OnceLock::new(),
            host: OnceLock::new(),
        }
    }

    pub(crate) fn cache(&self) -> Result<&'a Cache> {
        self.workspace.cache()
    }

    pub(crate) fn daemon(&self) -> Result<&Daemon> {
        let connect = || Daemon::connect(&self.workspace.interrupt, &self.cache()?.lease());
        self.daemon
            .get_or_init(connect)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Waits for any run to end, and keeps new ones waiting.
    pub(crate) fn occupy_host(&self) -> Result<()> {
        let Workspace {
            settings,
            interrupt,
            ..
        } = self.workspace;
        let on_wait = || self.warn("waiting for a run to finish measuring");
        let acquire = || HostLock::new(&settings.host_lock, interrupt).building(on_wait);
        self.host
            .get_or_init(acquire)
            .as_ref()
            .map(drop)
            .map_err(Clone::clone)
    }

    pub(crate) fn step(&self, name: &str, step: &str) {
        (self.on_event)(Event::Step { name, step });
    }

    pub(crate) fn output(&self, name: &str, line: &str) {
        (self.on_event)(Event::Output { name, line });
    }

    pub(crate) fn finish<T>(&self, name: &str, result: &Result<T>, success: &str) {
        let outcome = match result {
            Ok(_) => success,
            Err(failure) if failure.fault == Fault::Interrupted => "interrupted",
            Err(_) => "failed",
        };
        (self.on_event)(Event::Finished { name, outcome });
    }

    pub(crate) fn warn(&self, message: &str) {
        (self.on_event)(Event::Warning(message));
    }
}
