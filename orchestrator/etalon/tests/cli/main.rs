//! The quick tier: the binary as its users meet it, with no Docker and no installed server.

mod building;
mod catalogue;
mod diffing;
mod engines;
mod formats;
mod full_disk;
mod investigating;
mod measuring;
mod options;
mod parsers;
mod reporting;
mod stopping;
#[allow(dead_code, reason = "the other tiers use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod tracking;
