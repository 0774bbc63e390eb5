//! `verify`, and provenance.

use serde_json::Value;

use crate::support::{Ran, rows};

mod scope;
mod statuses;
mod vary;

/// One target's row of `verify --format json`.
fn target(ran: &Ran, name: &str) -> Value {
    rows(&ran.json()["targets"], &[("name", name)])[0].clone()
}
