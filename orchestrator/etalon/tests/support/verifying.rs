//! Reading what `verify` prints.

use serde_json::Value;

use super::{Ran, rows};

/// One target's row of `verify --format json`.
pub(crate) fn target(ran: &Ran, name: &str) -> Value {
    rows(&ran.json()["targets"], &[("name", name)])[0].clone()
}
