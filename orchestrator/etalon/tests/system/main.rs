//! The tier with the real Docker Engine, Wasmi, a registry, a mail server, Slurm and a browser.

mod building;
mod catalogue;
mod cleaning;
mod engines;
mod farming;
mod formats;
mod investigating;
mod measuring;
mod packaging;
mod reporting;
#[allow(dead_code, reason = "the other tiers use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod tracking;
mod verifying;

/// The real engine that this tier measures with.
const ENGINE: &str = "wasmi";
