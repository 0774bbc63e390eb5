//! Starts and stops the server.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::atomic::Ordering;

use axum::extract::DefaultBodyLimit;
use etalon_history::{Database, Suites};
use etalon_support::{Failure, Interrupt, IoContext, Result};
use etalon_workspace::{Context, ServerSettings};

use crate::app::{App, Shared, uploads};
use crate::background::{Background, Detector, GRACE};
use crate::jobs::{GitHub, Jail, ParseArguments, Poster, Runner};
use crate::mail::Mailer;
use crate::{Secrets, api, guard, pages};

/// The largest size of a form, or of JSON that is no upload.
const BODY_LIMIT: usize = 256 << 10;

pub struct ServeRequest {
    pub settings: ServerSettings,
    pub secrets: Secrets,
    /// Whether pull requests' jobs run on a Slurm cluster.
    pub on_cluster: bool,
    pub parse_arguments: ParseArguments,
}

/// Serves until it is interrupted.
pub fn serve(context: &Context, request: ServeRequest) -> Result<()> {
    let ServeRequest {
        mut settings,
        secrets,
        on_cluster,
        parse_arguments,
    } = request;
    let workspace = &context.workspace;
    let pull_requests = workspace.settings.server.pull_requests.as_ref();
    let jail = pull_requests
        .map(|settings| Jail::new(context, settings, on_cluster))
        .transpose()?;
    for (name, repository) in pull_requests
        .iter()
        .flat_map(|settings| &settings.repositories)
    {
        let place = |key| format!("server.pull_requests.repositories.{name}.{key}");
        parse_arguments(&repository.arguments)
            .map_err(|failure| failure.about(place("arguments")))?;
        workspace
            .select_benchmarks(&repository.targets)
            .map_err(|failure| failure.about(place("targets")))?;
    }
    if pull_requests.is_some_and(|settings| !settings.github_user_ids.is_empty())
        && secrets.webhook_secret.is_none()
    {
        context.warn("ETALON_WEBHOOK_SECRET is not set, so no comment can ask for a job");
    }
    let path = workspace.settings.database();
    let interrupt = &workspace.interrupt;
    // While one connection is open, the others need not tidy the journal as they close.
    let mut open = Database::open(&path)?;
    let _lock = lock_database(&path)?;
    open.set_suites(&suites(context)?)?;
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
    let mailer = Mailer::new(&app)?;
    let github = GitHub::new(&app)?;
    // No other server can be running jobs now.
    jail.as_ref().map_or(Ok(()), Jail::prepare)?;
    let background = Background { app: &app, context };
    std::thread::scope(|scope| {
        let least = workspace.settings.history.threshold;
        let mut detector = Detector::default();
        scope.spawn(move || {
            background.repeat("detection", |database| {
                detector.step(database, context, least)
            })
        });
        if let Some(mut mailer) = mailer {
            scope.spawn(move || {
                background.repeat("mail", |database| mailer.step(database, interrupt))
            });
        }
        if let Some((github, jail)) = github.as_ref().zip(jail.as_ref()) {
            let runner = Runner {
                app: &app,
                github,
                context,
                jail,
                parse_arguments,
            };
            let poster = Poster { app: &app, github };
            scope.spawn(move || background.repeat("jobs", |database| runner.step(database)));
            scope.spawn(move || background.repeat("comments", |database| poster.step(database)));
        }
        context.note(format_args!("listening on http://{}", app.settings.listen));
        let answered = answer_requests(&app, listener, interrupt).map_err(refuse);
        interrupt.flag().store(true, Ordering::Relaxed);
        answered
    })
}

/// A suite that cannot be read only goes without its geomean.
fn suites(context: &Context) -> Result<Suites> {
    let mut suites = Suites::new();
    for name in context.workspace.suite_names()? {
        match context.workspace.suite(&name) {
            Ok(listed) => {
                suites.insert(name, listed.iter().map(ToString::to_string).collect());
            }
            Err(failure) => {
                context.warn(format_args!("the suite {name} has no geomean: {failure}"))
            }
        }
    }
    Ok(suites)
}

/// Refuses a second server, since both would send the mail and run the jobs.
fn lock_database(database: &Path) -> Result<File> {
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

fn answer_requests(app: &App, listener: TcpListener, interrupt: &Interrupt) -> std::io::Result<()> {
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
