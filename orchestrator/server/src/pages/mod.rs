//! The pages. They work without scripts, but for the graphs and the keys.

use axum::Router;
use axum::http::header;
use axum::routing::{get, post};

use crate::app::App;

mod browsing;
mod forms;
mod render;
mod visitor;

pub(crate) use render::{error, templates};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: [(&str, &str, &str); 5] = [
    (
        "/assets/explorer.js",
        SCRIPT,
        include_str!("../../assets/explorer.js"),
    ),
    (
        "/assets/style.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/style.css"),
    ),
    (
        "/assets/graph.js",
        SCRIPT,
        include_str!("../../assets/graph.js"),
    ),
    (
        "/assets/page.js",
        SCRIPT,
        include_str!("../../assets/page.js"),
    ),
    (
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("../../assets/icon.svg"),
    ),
];

pub(crate) fn routes() -> Router<App> {
    let pages = Router::new()
        .route("/", get(browsing::overview))
        .route("/triage", get(browsing::queue))
        .route("/regressions", get(browsing::regressions))
        .route(
            "/regressions/{id}",
            get(browsing::regression).post(forms::triage),
        )
        .route("/series", get(browsing::all_series))
        .route("/series/{id}", get(browsing::series))
        .route("/runs", get(browsing::runs))
        .route("/runs/{id}", get(browsing::run))
        .route("/compare", get(browsing::compare))
        .route("/jobs", get(browsing::jobs))
        .route("/jobs/{id}", get(browsing::job))
        .route("/login", get(forms::login_page).post(forms::log_in))
        .route("/logout", post(forms::log_out))
        .route("/account", get(forms::account).post(forms::change_tokens));
    ASSETS.into_iter().fold(pages, |pages, (path, kind, body)| {
        pages.route(
            path,
            get(move || async move { ([(header::CONTENT_TYPE, kind)], body) }),
        )
    })
}
