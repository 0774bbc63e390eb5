//! Stores that need no installed server.

mod addresses;
mod faults;
mod folder;
#[allow(dead_code, reason = "the other tier uses the rest")]
#[path = "../support/mod.rs"]
mod support;
