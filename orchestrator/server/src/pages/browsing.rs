//! The pages that only read.

use axum::extract::{Path, Query};
use etalon_history::view;
use minijinja::{Value, context};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::visitor::{Page, Visitor};
use crate::api::{self, Pair};
use crate::jobs;

/// Whatever else a link's query has picked up is ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    q: String,
    state: Option<String>,
    offset: u32,
    /// A run to compare the others with.
    baseline: Option<i64>,
}

impl Asked {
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

fn value(own: impl Serialize) -> Value {
    Value::from_serialize(own)
}

pub(super) async fn overview(visitor: Visitor) -> Page {
    show(visitor, "overview", |db| {
        let some = |state| view::regressions(db, &Asked::default().query(state, 8));
        Ok(context! {
            counts => view::counts(db)?,
            detected => some("detected")?,
            to_verify => some("to-verify")?,
            active => some("active")?,
            activity => view::activity(db, 10)?,
            machines => view::machines(db)?,
            status => api::standing(db)?,
        })
    })
    .await
}

pub(super) async fn queue(visitor: Visitor, Query(asked): Query<Asked>) -> Page {
    let query = asked.query("detected,to-verify", 20);
    show(visitor, "triage", move |db| {
        Ok(context! { list => view::regressions(db, &query)?, query })
    })
    .await
}

pub(super) async fn regressions(visitor: Visitor, Query(asked): Query<Asked>) -> Page {
    let query = asked.query("open", 50);
    show(visitor, "regressions", move |db| {
        Ok(context! { list => view::regressions(db, &query)?, query })
    })
    .await
}

pub(super) async fn regression(visitor: Visitor, Path(id): Path<i64>) -> Page {
    show(visitor, "regression", move |db| {
        Ok(context! { case => view::case(db, id)? })
    })
    .await
}

pub(super) async fn all_series(visitor: Visitor, Query(asked): Query<Asked>) -> Page {
    let query = asked.query("", 48);
    show(visitor, "all-series", move |db| {
        Ok(context! { list => view::series(db, &query)?, query })
    })
    .await
}

pub(super) async fn series(visitor: Visitor, Path(id): Path<i64>) -> Page {
    show(visitor, "series", move |db| {
        Ok(context! { series => view::graph(db, id, None, 0)? })
    })
    .await
}

pub(super) async fn runs(visitor: Visitor, Query(asked): Query<Asked>) -> Page {
    let (baseline, query) = (asked.baseline, asked.query("", 50));
    show(visitor, "runs", move |db| {
        let baseline = baseline.map(|id| view::run(db, id)).transpose()?;
        Ok(context! { list => view::runs(db, &query)?, query, baseline })
    })
    .await
}

pub(super) async fn run(visitor: Visitor, Path(id): Path<i64>) -> Page {
    show(visitor, "run", move |db| {
        Ok(context! { run => view::contents(db, id)? })
    })
    .await
}

pub(super) async fn compare(visitor: Visitor, Query(pair): Query<Pair>) -> Page {
    show(visitor, "compare", move |db| {
        view::compare(db, [pair.baseline, pair.candidate]).map(value)
    })
    .await
}

pub(super) async fn jobs(visitor: Visitor, Query(asked): Query<Asked>) -> Page {
    let query = asked.query("", 50);
    show(visitor, "jobs", move |db| {
        Ok(context! { list => jobs::list(db, &query)?, query })
    })
    .await
}

pub(super) async fn job(visitor: Visitor, Path(id): Path<i64>) -> Page {
    show(visitor, "job", move |db| {
        Ok(context! { job => jobs::job(db, id)? })
    })
    .await
}
