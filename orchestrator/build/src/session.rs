use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock};

use etalon_model::Fault;
use etalon_workspace::{Cache, Failure, HostGuard, HostLock, Result, Workspace};

use crate::Event;
use crate::docker::Daemon;
use crate::stores::Stores;

/// How far a command may go for an artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Cache,
    Stores,
    Build,
}

/// What one command's builds share. Docker and the host lock are taken on first use, so that a
/// command with nothing to build needs neither; both are given up when this is dropped.
pub struct Session<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) jobs: NonZeroUsize,
    pub(crate) reach: Reach,
    /// The command line's, which take the place of the settings'.
    pub(crate) named_stores: &'a [String],
    on_event: &'a (dyn Fn(Event) + Sync),
    warned: Mutex<BTreeSet<String>>,
    stores: OnceLock<Result<Stores>>,
    daemon: OnceLock<Result<Daemon>>,
    host: OnceLock<Result<HostGuard>>,
}

impl<'a> Session<'a> {
    pub fn new(
        workspace: &'a Workspace,
        jobs: NonZeroUsize,
        (reach, named_stores): (Reach, &'a [String]),
        on_event: &'a (dyn Fn(Event) + Sync),
    ) -> Self {
        Self {
            workspace,
            jobs,
            reach,
            named_stores,
            on_event,
            warned: Mutex::default(),
            stores: OnceLock::new(),
            daemon: OnceLock::new(),
            host: OnceLock::new(),
        }
    }

    pub(crate) fn cache(&self) -> Result<&'a Cache> {
        self.workspace.cache()
    }

    pub(crate) fn daemon(&self) -> Result<&Daemon> {
        let connect = || Daemon::connect(&self.workspace.interrupt, &self.cache()?.lease()?);
        self.daemon
            .get_or_init(connect)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn stores(&self) -> Result<&Stores> {
        let open = || Stores::open(self.workspace, self.named_stores);
        self.stores.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn may_build(&self) -> bool {
        self.reach == Reach::Build
    }

    /// For something that neither the cache nor a store has.
    pub(crate) fn check_may_build(&self) -> Result<()> {
        Err(Failure::environment(match self.reach {
            Reach::Build => return Ok(()),
            Reach::Cache => "it is not in the cache; drop --offline to fetch or build it",
            Reach::Stores if self.stores()?.reachable(self).is_empty() => {
                "it is not in the cache, and there is no store; give one with --store, or build it"
            }
            Reach::Stores => "it is in neither the cache nor a store; build it, or have it pushed",
        }))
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

    pub(crate) fn note(&self, message: &str) {
        (self.on_event)(Event::Note(message));
    }

    pub(crate) fn warn_once(&self, message: &str) {
        if self
            .warned
            .lock()
            .is_ok_and(|mut warned| warned.insert(message.to_owned()))
        {
            self.warn(message);
        }
    }

    pub(crate) fn warn(&self, message: &str) {
        (self.on_event)(Event::Warning(message));
    }
}
