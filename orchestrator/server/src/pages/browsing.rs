//! The pages that only read.

use axum::extract::{Path, Query, State};
use etalon_history::view;
use itertools::Itertools;
use minijinja::{Value, context};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::visitor::{Page, Visitor};
use crate::answer::{Answer, answer};
use crate::api::{self, Lister, Pair};
use crate::app::App;
use crate::graph::{self, Graph};
use crate::jobs;

/// Whatever else a link's query has picked up is ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ListParams {
    q: String,
    state: Option<String>,
    offset: u32,
    /// A run to compare the others with.
    baseline: Option<i64>,
}

impl ListParams {
    fn query(self, state: &str, limit: u32) -> view::Query {
        view::Query {
            q: self.q,
            state: self.state.unwrap_or_else(|| state.to_owned()),
            limit: Some(limit),
            offset: self.offset,
        }
    }
}

async fn show(
    visitor: Visitor,
    name: &str,
    read: impl FnOnce(&Connection) -> etalon_history::Result<Value> + Send + 'static,
) -> Page {
    visitor.page(name, visitor.app.read(read).await?)
}

/// The page `name`, which lists what a query finds.
async fn show_list<T: Serialize + 'static>(
    visitor: Visitor,
    name: &str,
    lister: Lister<T>,
    query: view::Query,
) -> Page {
    let read = move |db: &Connection| Ok(context! { list => lister(db, &query)?, query });
    show(visitor, name, read).await
}

pub(super) async fn overview(visitor: Visitor) -> Page {
    show(visitor, "overview", |db| {
        let first = |count| ListParams::default().query("open", count);
        Ok(context! {
            counts => view::counts(db)?,
            trends => view::trends(db)?,
            open => view::gravest(db, &first(10))?,
            failing => view::failing(db, &first(20))?,
            activity => view::activity(db, 10)?,
            machines => view::machines(db)?,
            status => api::server_status(db)?,
        })
    })
    .await
}

pub(super) async fn queue(visitor: Visitor, Query(params): Query<ListParams>) -> Page {
    let query = params.query("detected,to-verify", 20);
    show_list(visitor, "triage", view::regressions, query).await
}

pub(super) async fn regressions(visitor: Visitor, Query(params): Query<ListParams>) -> Page {
    let query = params.query("open", 50);
    show_list(visitor, "regressions", view::regressions, query).await
}

pub(super) async fn regression(visitor: Visitor, Path(id): Path<i64>) -> Page {
    let read = move |db: &Connection| Ok(context! { case => view::case(db, id)? });
    show(visitor, "regression", read).await
}

pub(super) async fn all_series(visitor: Visitor, Query(params): Query<ListParams>) -> Page {
    let query = params.query("", 48);
    show_list(visitor, "all-series", view::series, query).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SeriesParams {
    /// The series to overlay, with commas between them.
    with: String,
    /// What to look for more of them by.
    q: Option<String>,
}

pub(super) async fn series(
    visitor: Visitor,
    Path(id): Path<i64>,
    Query(params): Query<SeriesParams>,
) -> Page {
    show(visitor, "series", move |db| {
        let ids = graph::series_ids(&format!("{id},{}", params.with))?;
        let shown = ids.iter().map(|&id| view::graph(db, id, None, 0));
        let series = view::one_series(db, id)?;
        let query = |q: String| {
            ListParams {
                q,
                ..ListParams::default()
            }
            .query("", 24)
        };
        // A name of many words is no search that a person made.
        let benchmark = query(series.benchmark.split_whitespace().take(5).join(" "));
        let search = params.q.map_or(benchmark.clone(), query);
        Ok(context! {
            shown => shown.collect::<Result<Vec<_>, _>>()?,
            ids,
            others => view::series(db, &search)?,
            failing => view::failing(db, &benchmark)?,
            query => search,
        })
    })
    .await
}

pub(super) async fn graph(
    State(app): State<App>,
    Query(request): Query<graph::Request>,
) -> Answer<Graph> {
    answer(app.read(move |db| Graph::draw(db, &request)).await?)
}

pub(super) async fn runs(visitor: Visitor, Query(params): Query<ListParams>) -> Page {
    let baseline = params.baseline;
    let query = params.query("", 50);
    show(visitor, "runs", move |db| {
        let baseline = baseline.map(|id| view::run(db, id)).transpose()?;
        Ok(context! { list => view::runs(db, &query)?, query, baseline })
    })
    .await
}

pub(super) async fn run(visitor: Visitor, Path(id): Path<i64>) -> Page {
    let read = move |db: &Connection| Ok(context! { run => view::contents(db, id)? });
    show(visitor, "run", read).await
}

pub(super) async fn compare(visitor: Visitor, Query(pair): Query<Pair>) -> Page {
    show(visitor, "compare", move |db| {
        view::compare(db, [pair.baseline, pair.candidate]).map(Value::from_serialize)
    })
    .await
}

pub(super) async fn jobs(visitor: Visitor, Query(params): Query<ListParams>) -> Page {
    let query = params.query("", 50);
    show_list(visitor, "jobs", jobs::list, query).await
}

pub(super) async fn job(visitor: Visitor, Path(id): Path<i64>) -> Page {
    let read = move |db: &Connection| Ok(context! { job => jobs::job(db, id)? });
    show(visitor, "job", read).await
}
