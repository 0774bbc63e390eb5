//! The state that one command's builds share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use etalon_store::{Store, TrustedKey};
use etalon_support::{Failure, Fault, HostGuard, HostLock, Progress, Result};
use etalon_workspace::{Cache, Context, Workspace};
use serde::{Deserialize, Serialize};

use crate::docker::Daemon;
use crate::image::BaseImage;

/// Where a missing artifact may come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuildPolicy {
    /// Only the cache.
    Offline,
    /// The cache or a store.
    NoBuild,
    #[default]
    Build,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildOptions {
    pub policy: BuildPolicy,
    /// How many targets to build at once, if not as the settings say.
    pub jobs: Option<NonZeroUsize>,
    /// Any that are given take the place of the settings' stores.
    pub stores: Vec<String>,
}

struct Stores {
    all: Vec<Store>,
    trusted_keys: Vec<TrustedKey>,
}

/// How a command that pushes differs in what it fetches.
pub(crate) struct Pushing {
    /// What it would sign with, it also trusts.
    pub(crate) key: Option<TrustedKey>,
    /// How many of the first stores are to have their copies replaced, and so give none.
    pub(crate) replaced_stores: usize,
}

/// What one command's builds share. Docker and the host lock are taken on first use, so that a
/// command with nothing to build needs neither; both are given up when this is dropped.
pub struct Session<'a> {
    pub(crate) context: &'a Context,
    pub(crate) workspace: &'a Workspace,
    pub(crate) jobs: NonZeroUsize,
    pub(crate) policy: BuildPolicy,
    pub(crate) named_stores: Vec<String>,
    pub(crate) pushing: OnceLock<Pushing>,
    warned: Mutex<BTreeSet<String>>,
    base: OnceLock<Result<BaseImage>>,
    stores: OnceLock<Result<Stores>>,
    daemon: OnceLock<Result<Daemon>>,
    host: Arc<OnceLock<Result<HostGuard>>>,
    /// The workspace at each commit that has been asked for.
    commits: Mutex<BTreeMap<String, Arc<Context>>>,
}

impl<'a> Session<'a> {
    pub fn new(context: &'a Context, options: &BuildOptions) -> Self {
        Self {
            context,
            workspace: &context.workspace,
            jobs: options.jobs.unwrap_or(context.workspace.settings.jobs),
            policy: options.policy,
            named_stores: options.stores.clone(),
            pushing: OnceLock::new(),
            warned: Mutex::default(),
            base: OnceLock::new(),
            stores: OnceLock::new(),
            daemon: OnceLock::new(),
            host: Arc::default(),
            commits: Mutex::default(),
        }
    }

    /// A session in another workspace. It shares the host lock, since taking that a second time would
    /// wait for any run that is waiting for the first.
    pub(crate) fn with_context<'b>(&self, context: &'b Context) -> Session<'b> {
        let options = BuildOptions {
            policy: self.policy,
            jobs: Some(self.jobs),
            stores: self.named_stores.clone(),
        };
        Session {
            host: Arc::clone(&self.host),
            ..Session::new(context, &options)
        }
    }

    pub(crate) fn context_at(&self, commit: &str) -> Result<Arc<Context>> {
        let mut commits = self.commits.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = commits.get(commit) {
            return Ok(Arc::clone(context));
        }
        let context = Arc::new(self.context.at_commit(commit)?);
        commits.insert(commit.to_owned(), Arc::clone(&context));
        Ok(context)
    }

    pub(crate) fn cache(&self) -> Result<&'a Cache> {
        self.workspace.cache()
    }

    pub(crate) fn base(&self) -> Result<&BaseImage> {
        let base = self.base.get_or_init(|| BaseImage::of(self.workspace));
        base.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn daemon(&self) -> Result<&Daemon> {
        let connect = || {
            let lease = self.cache()?.lease()?;
            Ok(Daemon::connect(&self.workspace.interrupt, &lease)?)
        };
        self.daemon
            .get_or_init(connect)
            .as_ref()
            .map_err(Clone::clone)
    }

    fn open_stores(&self) -> Result<&Stores> {
        let settings = &self.workspace.settings;
        let open = || {
            let addresses = if self.named_stores.is_empty() {
                &settings.stores
            } else {
                &self.named_stores
            };
            let all = addresses
                .iter()
                .map(|address| Store::open(address, &self.workspace.interrupt));
            let parse = |key: &String| TrustedKey::parse(key, &settings.folder);
            Ok(Stores {
                all: all.collect::<Result<_>>()?,
                trusted_keys: settings
                    .trusted_keys
                    .iter()
                    .map(parse)
                    .collect::<Result<_>>()?,
            })
        };
        self.stores.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The stores that may be used, which is none when offline.
    pub(crate) fn stores(&self) -> Result<&[Store]> {
        let all = &self.open_stores()?.all;
        let is_offline = self.policy == BuildPolicy::Offline;
        Ok(if is_offline { &[] } else { all })
    }

    /// Whether a trusted key made one of these signatures of the statement.
    pub(crate) fn is_trusted(&self, statement: &str, signatures: &[String]) -> Result<bool> {
        let signer = self.pushing.get().and_then(|pushing| pushing.key.as_ref());
        let keys = self.open_stores()?.trusted_keys.iter().chain(signer);
        let is_good = |text: &String| keys.clone().any(|key| key.has_signed(statement, text));
        Ok(signatures.iter().any(is_good))
    }

    /// Waits until no other process builds `key`, and reports the wait under `label`.
    pub(crate) fn lock_build(&self, label: impl ToString, key: impl ToString) -> Result<File> {
        let on_wait = || self.step(&label.to_string(), "waiting for another build of it");
        self.cache()?.lock(&key.to_string(), on_wait)
    }

    pub(crate) fn may_build(&self) -> bool {
        self.policy == BuildPolicy::Build
    }

    /// Fails if the policy forbids building what neither the cache nor a store has.
    pub(crate) fn check_may_build(&self) -> Result<()> {
        Err(Failure::environment(match self.policy {
            BuildPolicy::Build => return Ok(()),
            BuildPolicy::Offline => "it is not in the cache; drop --offline to fetch or build it",
            BuildPolicy::NoBuild if self.stores()?.is_empty() => {
                "it is not in the cache, and there is no store; give one with --store, or build it"
            }
            BuildPolicy::NoBuild => {
                "it is in neither the cache nor a store; build it, or have it pushed"
            }
        }))
    }

    /// Waits for any run to end, and keeps new ones waiting.
    pub(crate) fn occupy_host(&self) -> Result<()> {
        let lock = HostLock::new(
            &self.workspace.settings.host_lock,
            &self.workspace.interrupt,
        );
        let on_wait = || self.warn("waiting for a run to finish measuring");
        let guard = self.host.get_or_init(|| lock.building(on_wait));
        guard.as_ref().map(drop).map_err(Clone::clone)
    }

    pub(crate) fn step(&self, name: &str, step: &str) {
        self.context.emit(Progress::Step { name, step });
    }

    pub(crate) fn output(&self, name: &str, line: &str) {
        self.context.emit(Progress::Output { name, line });
    }

    pub(crate) fn finish<T>(&self, name: &str, result: &Result<T>, success: &str) {
        let outcome = match result {
            Ok(_) => success,
            Err(failure) if failure.fault == Fault::Interrupted => "interrupted",
            Err(_) => "failed",
        };
        self.context.emit(Progress::Finished { name, outcome });
    }

    pub(crate) fn note(&self, message: &str) {
        self.context.emit(Progress::Note(message));
    }

    pub(crate) fn warn_once(&self, message: &str) {
        if let Ok(mut warned) = self.warned.lock()
            && !warned.insert(message.to_owned())
        {
            return;
        }
        self.warn(message);
    }

    pub(crate) fn warn(&self, message: &str) {
        self.context.emit(Progress::Warning(message));
    }
}
