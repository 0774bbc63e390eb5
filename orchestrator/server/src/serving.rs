//! Starting and stopping.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use etalon_history::Database;
use etalon_workspace::{Failure, Interrupt, IoContext, Result, ServerSettings, Workspace};

use crate::app::{App, Shared};
use crate::background::{Background, Detector};
use crate::jobs::{GitHub, Order, Poster, Runner};
use crate::mail::Mailer;
use crate::{Secrets, api, guard, pages};

/// Of a form, or of JSON that is no upload.
const BODY_LIMIT: usize = 256 << 10;
/// For requests and mail under way, once it is told to stop.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

/// What the server needs done outside the database.
pub trait Host: Sync {
    /// Once no other server can be using the database.
    fn begin(&self) -> Result<()>;

    fn say(&self, line: &str);

    /// Brings the order of commits up to date from the engines' repositories.
    fn learn(&self, database: &mut Database) -> Result<()>;

    /// Measures a pull request against its base, and gives the path of the run file.
    fn compare(&self, order: &Order) -> Result<PathBuf>;
}

pub(crate) fn uploads(database: &Path) -> PathBuf {
    database.with_file_name("uploads")
}

/// Until the workspace is interrupted.
pub fn serve(
    workspace: &Workspace,
    mut settings: ServerSettings,
    secrets: Secrets,
    host: &dyn Host,
) -> Result<()> {
    let (path, interrupt) = (workspace.settings.database(), &workspace.interrupt);
    // While one connection is open, the others need not tidy the journal as they close.
    let _open = Database::open(&path)?;
    let _alone = claim(&path)?;
    let address = settings.listen;
    let refuse = |error| {
        Failure::environment(format!(
            "cannot listen on {address}: {error}; give another address to --listen"
        ))
    };
    let listener = TcpListener::bind(address).map_err(refuse)?;
    listener.set_nonblocking(true).map_err(refuse)?;
    settings.listen = listener.local_addr().map_err(refuse)?;
    let app = Shared::new(&workspace.settings, settings, secrets)?;
    let (mailer, github) = (Mailer::new(&app)?, GitHub::new(&app)?);
    host.begin()?;
    let background = Background {
        app: &app,
        host,
        interrupt,
    };
    std::thread::scope(|scope| {
        let least = workspace.settings.history.threshold;
        let mut detector = Detector::default();
        scope.spawn(move || {
            background.repeat("detection", |database| detector.step(database, host, least))
        });
        if let Some(mut mailer) = mailer {
            scope.spawn(move || {
                background.repeat("mail", |database| mailer.step(database, interrupt))
            });
        }
        if let Some(github) = &github {
            let (runner, poster) = (
                Runner {
                    app: &app,
                    github,
                    host,
                },
                Poster { app: &app, github },
            );
            scope.spawn(move || background.repeat("jobs", |database| runner.step(database)));
            scope.spawn(move || background.repeat("comments", |database| poster.step(database)));
        }
        host.say(&format!("listening on http://{}", app.settings.listen));
        let answered = answer(&app, listener, interrupt).map_err(refuse);
        interrupt.flag().store(true, Ordering::Relaxed);
        answered
    })
}

/// Two servers would each send the mail and run the jobs.
fn claim(database: &Path) -> Result<File> {
    let lock = database.with_added_extension("serving");
    let file = File::create(&lock).writing(&lock)?;
    file.try_lock().map_err(|_| {
        Failure::environment(format!(
            "another server uses {}; stop it, or set ETALON_DATA_DIR",
            database.display()
        ))
    })?;
    let folder = uploads(database);
    // Whatever is there was never acknowledged.
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).writing(&folder).map(|()| file)
}

fn answer(app: &App, listener: TcpListener, interrupt: &Interrupt) -> std::io::Result<()> {
    let routes = pages::routes()
        .nest("/api/v1", api::routes())
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(axum::middleware::from_fn_with_state(
            app.clone(),
            guard::guard,
        ))
        .with_state(app.clone())
        .into_make_service_with_connect_info::<SocketAddr>();
    let stopped = |interrupt: Interrupt| async move {
        while interrupt.check().is_ok() {
            tokio::time::sleep(4 * Interrupt::POLL).await;
        }
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(32)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let server = axum::serve(tokio::net::TcpListener::from_std(listener)?, routes);
        tokio::select! {
            outcome = server.with_graceful_shutdown(stopped(interrupt.clone())) => outcome,
            () = async {
                stopped(interrupt.clone()).await;
                tokio::time::sleep(GRACE).await;
            } => Ok(()),
        }
    });
    runtime.shutdown_background();
    outcome
}
