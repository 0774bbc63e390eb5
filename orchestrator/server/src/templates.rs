//! Templates, and how they show values.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use etalon_history::State;
use etalon_model::Event;
use etalon_report::{readable, shorten, words};
use etalon_support::{Failure, short_rev};
use minijinja::{Environment, Value, context};
use strum::VariantArray;

use crate::problem::Problem;

/// A name that ends in `.html` has every value escaped.
macro_rules! embedded {
    ($($name:literal),*) => {
        [$((concat!($name, ".html"), include_str!(concat!("../templates/", $name, ".html")))),*]
    };
}

pub(crate) fn load() -> Result<Environment<'static>, Failure> {
    let mut all = Environment::new();
    all.set_trim_blocks(true);
    all.set_lstrip_blocks(true);
    all.add_filter(
        "amount",
        |value: f64, event: &str, kind: Option<&str>| match kind {
            Some("ratio") => format!("{value:.3}x"),
            Some("failures") => String::new(),
            _ => readable(value, &Event::named(event)),
        },
    );
    all.add_filter("metric", |event: &str| {
        words::title(&Event::named(event)).replace("Wall time", "time")
    });
    all.add_filter("percent", |ratio: Option<f64>| {
        ratio.map(words::percent).unwrap_or_default()
    });
    all.add_filter("short", |rev: &str| short_rev(rev).to_owned());
    all.add_filter("symbol", |name: &str| shorten(name, 120));
    all.add_filter("minute", |time: Option<&str>| {
        time.and_then(|time| time.get(..16))
            .unwrap_or_default()
            .replace('T', " ")
    });
    all.add_filter("worded", |name: &str| {
        name.parse()
            .map_or(name.to_owned(), |state: State| state.to_string())
    });
    all.add_global("most_series", crate::graph::MOST_SERIES);
    all.add_global("states", Value::from_serialize(State::VARIANTS));
    for (name, source) in embedded!(
        "layout",
        "parts",
        "overview",
        "triage",
        "regressions",
        "regression",
        "all-series",
        "series",
        "runs",
        "run",
        "compare",
        "jobs",
        "job",
        "login",
        "account",
        "error"
    ) {
        all.add_template(name, source)
            .map_err(Failure::environment)?;
    }
    Ok(all)
}

pub(crate) fn render(
    templates: &Environment,
    name: &str,
    values: Value,
) -> Result<Html<String>, Problem> {
    let page = templates
        .get_template(&format!("{name}.html"))
        .and_then(|template| template.render(values));
    page.map(Html).map_err(|error| {
        Problem(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("the page cannot be drawn: {error}; report this"),
        )
    })
}

pub(crate) fn error(templates: &Environment, status: StatusCode, message: &str) -> Response {
    let values = context! { reason => status.canonical_reason(), message };
    render(templates, "error", values).into_response()
}
