//! What all requests share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etalon_history::Database;
use etalon_support::Failure;
use etalon_workspace::{ServerSettings, Settings};
use rusqlite::Connection;
use tokio::sync::{Mutex, Semaphore};
use url::Url;

use crate::problem::Problem;
use crate::throttle::Throttle;

/// Secrets come from the environment, and never from a file that might be committed.
#[derive(Clone, Default)]
pub struct Secrets {
    pub github_token: Option<String>,
    pub webhook_secret: Option<String>,
    pub smtp_password: Option<String>,
}

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub(crate) database: PathBuf,
    pub(crate) settings: ServerSettings,
    /// The engines whose repositories the settings name.
    pub(crate) tracked: BTreeSet<String>,
    pub(crate) secrets: Secrets,
    /// The address at which people reach the server.
    pub(crate) url: Url,
    pub(crate) templates: minijinja::Environment<'static>,
    pub(crate) throttle: Throttle,
    /// Parsing an upload and checking a password each take much memory, so they take turns.
    pub(crate) importing: Arc<Mutex<()>>,
    pub(crate) hashing: Arc<Semaphore>,
}

/// The folder of uploads that are being received.
pub(crate) fn uploads(database: &Path) -> PathBuf {
    database.with_file_name("uploads")
}

impl Shared {
    pub(crate) fn new(
        all: &Settings,
        settings: ServerSettings,
        secrets: Secrets,
    ) -> Result<App, Failure> {
        let listening = format!("http://{}", settings.listen);
        let url = crate::http::web_address(settings.url.as_ref().unwrap_or(&listening));
        let url = url.map_err(|failure| failure.about("server.url"))?;
        if url.path() != "/" {
            return Err(Failure::input(
                "server.url has a path; give the server a host or a port of its own",
            ));
        }
        Ok(Arc::new(Self {
            database: all.database(),
            settings,
            tracked: all.repositories.keys().cloned().collect(),
            secrets,
            url,
            templates: crate::templates::load()?,
            throttle: Throttle::default(),
            importing: Arc::default(),
            hashing: Arc::new(Semaphore::new(2)),
        }))
    }

    pub(crate) fn link(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// Runs `work` on a thread that may block, with a new connection.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> etalon_history::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let path = self.database.clone();
        let open = move || Database::open(&path).map_err(Failure::environment);
        let task = move || Ok(work(&mut open()?)?);
        tokio::task::spawn_blocking(task)
            .await
            .map_err(Failure::environment)?
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> etalon_history::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        self.with(|database| database.read(work)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> etalon_history::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        self.with(|database| database.write(work)).await
    }
}
