//! The tier that needs Wasmtime, the whole catalogue or the source of a real runtime.

mod catalogue;
mod investigating;
mod measuring;
mod podman;
mod runtime;
mod sources;
#[allow(dead_code, reason = "the other tiers use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod wasmtime_checkout;

/// The real engine that this tier measures with.
const ENGINE: &str = "wasmtime";
