//! The pages. They work without scripts, but for the graphs and the keys.

use axum::Router;
use axum::http::header;
use axum::routing::{get, post};

use crate::app::App;

mod browsing;
mod forms;
mod visitor;

/// Serves a file of `assets/`, which is built into the binary.
macro_rules! asset {
    ($name:literal, $kind:expr) => {{
        let body = include_str!(concat!("../../assets/", $name));
        get(async move || ([(header::CONTENT_TYPE, $kind)], body))
    }};
}

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(browsing::overview))
        .route("/triage", get(browsing::queue))
        .route("/regressions", get(browsing::regressions))
        .route(
            "/regressions/{id}",
            get(browsing::regression).post(forms::triage),
        )
        .route("/series", get(browsing::all_series))
        .route("/series/{id}", get(browsing::series))
        .route("/graph", get(browsing::graph))
        .route("/runs", get(browsing::runs))
        .route("/runs/{id}", get(browsing::run))
        .route("/compare", get(browsing::compare))
        .route("/jobs", get(browsing::jobs))
        .route("/jobs/{id}", get(browsing::job))
        .route("/login", get(forms::login_page).post(forms::log_in))
        .route("/logout", post(forms::log_out))
        .route("/account", get(forms::account).post(forms::change_tokens))
        .route("/assets/explorer.js", asset!("explorer.js", SCRIPT))
        .route("/assets/graph.js", asset!("graph.js", SCRIPT))
        .route("/assets/page.js", asset!("page.js", SCRIPT))
        .route("/assets/style.css", asset!("style.css", STYLE))
        .route("/assets/icon.svg", asset!("icon.svg", "image/svg+xml"))
}
