use std::env;
use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use etalon_model::Fault;
use etalon_workspace::{Catalogue, HostGuard, HostLock, Interrupt, Settings, Workspace};

use crate::Failure;
use crate::progress::Progress;

const CATALOGUE: Catalogue = Catalogue(include!(concat!(env!("OUT_DIR"), "/catalogue.rs")));

/// What every command starts from.
pub(crate) struct Context {
    pub(crate) workspace: Workspace,
    pub(crate) interrupt: Interrupt,
    pub(crate) progress: Progress,
}

impl Context {
    pub(crate) fn open(named: Option<&Path>, interrupt: &Interrupt) -> Result<Self, Failure> {
        let current = env::current_dir().map_err(|error| {
            Failure::environment(format!(
                "the current folder cannot be read ({error}); change to another"
            ))
        })?;
        let root = Workspace::find_root(named, &current)?;
        let settings = Settings::load(root.as_deref().unwrap_or(&current), &|name| {
            env::var_os(name)
        })?;
        Ok(Self {
            workspace: Workspace::new(root, settings, CATALOGUE, interrupt.clone()),
            interrupt: interrupt.clone(),
            progress: Progress::new(),
        })
    }

    pub(crate) fn host_lock(&self) -> HostLock {
        HostLock::new(&self.workspace.settings.host_lock, &self.interrupt)
    }

    /// Keeps Etalon's builds and other runs off the machine, until it is dropped.
    pub(crate) fn alone(&self) -> Result<HostGuard, Failure> {
        self.host_lock()
            .measuring(|| self.warn("waiting for a build or another run to finish"))
    }

    /// Says each failed check, and gives the exit code that they earn.
    pub(crate) fn fail_for(&self, errors: &[String]) -> ExitCode {
        for error in errors {
            self.progress.say(format_args!("error: {error}"));
        }
        match errors {
            [] => ExitCode::SUCCESS,
            _ => Fault::Check.exit_code().into(),
        }
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.progress.say(format_args!("warning: {message}"));
    }
}
