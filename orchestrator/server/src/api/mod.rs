//! `/api/v1`. Anyone may read, and a token may write. Cookies count for nothing here.

use axum::extract::{DefaultBodyLimit, Path, Query, State};

use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use etalon_history::{Action, Sql, view};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::answer::{Answer, answer};
use crate::app::App;
use crate::jobs;
use crate::problem::Problem;
use bearer::Bearer;

mod bearer;
mod upload;

const USUAL_PAGE: u32 = 100;
const LONGEST_PAGE: u32 = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Window {
    around: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub(crate) struct Pair {
    pub(crate) baseline: i64,
    pub(crate) candidate: i64,
}

pub(crate) type Lister<T> =
    fn(&Connection, &view::Query) -> etalon_history::Result<view::Listing<T>>;
type Finder<T> = fn(&Connection, i64) -> etalon_history::Result<T>;

fn list<T: Serialize + Send + 'static>(lister: Lister<T>) -> axum::routing::MethodRouter<App> {
    get(
        move |State(app): State<App>, Query(mut query): Query<view::Query>| async move {
            query.limit = Some(query.limit.unwrap_or(USUAL_PAGE).min(LONGEST_PAGE));
            answer(app.read(move |db| lister(db, &query)).await?)
        },
    )
}

fn one<T: Serialize + Send + 'static>(finder: Finder<T>) -> axum::routing::MethodRouter<App> {
    get(
        move |State(app): State<App>, Path(id): Path<i64>| async move {
            answer(app.read(move |db| finder(db, id)).await?)
        },
    )
}

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/status", get(status))
        .route("/runs", list(view::runs).post(upload::import))
        .route("/runs/{id}", one(view::contents).merge(delete(forget)))
        .route("/compare", get(compare))
        .route("/series", list(view::series))
        .route("/series/{id}", get(graph))
        .route("/changes", list(view::changes))
        .route("/failing", list(view::failing))
        .route("/regressions", list(view::regressions))
        .route("/regressions/{id}", one(view::case).post(triage))
        .route("/jobs", list(jobs::list).post(queue))
        .route("/jobs/{id}", one(jobs::job))
        .route(
            "/github",
            post(jobs::webhook).layer(DefaultBodyLimit::max(1 << 20)),
        )
}

pub(crate) fn server_status(db: &Connection) -> etalon_history::Result<serde_json::Value> {
    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "series": db.number("SELECT count(*) FROM series WHERE kind IN ('measured', 'ratio')", [])?,
        "stale_series": db.number("SELECT count(*) FROM series WHERE is_stale", [])?,
        "unsent_mail": db.number("SELECT count(due) FROM outbox", [])?,
        "unposted_comments": db.number("SELECT count(due) FROM replies", [])?,
        "open_jobs": db.number("SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')", [])?,
    }))
}

async fn status(State(app): State<App>) -> Answer<impl Serialize> {
    answer(app.read(server_status).await?)
}

async fn graph(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(window): Query<Window>,
) -> Answer<impl Serialize> {
    let limit = window.limit.unwrap_or(usize::MAX);
    let found = app.read(move |db| view::graph(db, id, window.around.as_deref(), limit));
    answer(found.await?)
}

async fn compare(State(app): State<App>, Query(pair): Query<Pair>) -> Answer<impl Serialize> {
    let found = app.read(move |db| view::compare(db, [pair.baseline, pair.candidate]));
    answer(found.await?)
}

async fn forget(
    State(app): State<App>,
    _: Bearer,
    Path(id): Path<i64>,
) -> Result<StatusCode, Problem> {
    app.with(move |database| database.forget(&[id])).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn triage(
    State(app): State<App>,
    Bearer(account): Bearer,
    Path(id): Path<i64>,
    Json(action): Json<Action>,
) -> Answer<view::RegressionDetails> {
    let found = app.write(move |db| view::case(db, action.apply(db, id, &account)?));
    answer(found.await?)
}

async fn queue(
    State(app): State<App>,
    Bearer(account): Bearer,
    Json(request): Json<jobs::Request>,
) -> Result<(StatusCode, Answer<jobs::Job>), Problem> {
    let settings = jobs::settings(&app)?;
    let request = request.admit(settings, &account)?;
    let job = app
        .write(move |db| jobs::job(db, jobs::enqueue(db, &request, &account, None)?))
        .await?;
    Ok((StatusCode::ACCEPTED, answer(job)))
}
