//! Fetches artifacts from the user's stores, and pushes them there.

pub(crate) mod fetch;
mod keys;
mod push;

pub(crate) use keys::{engine_ids, engine_keys};
pub use push::{Publisher, Pushed, key_password};
