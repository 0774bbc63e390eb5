//! Moves artifacts to and from stores, and signs what is said about them.
//!
//! A store is a folder, a static site or an OCI registry; `docs/formats.md` describes each.
//! This crate checks sizes and digests. What to trust is for its caller to decide.

mod address;
mod backend;
mod document;
mod download;
mod entry;
mod folder;
mod key;
mod key_file;
mod network;
mod registry;
mod signature;
mod signing_key;
mod site;
mod store;
mod trusted_key;

pub use entry::{Blob, Entry, PushError, Pushed};
pub use key::Key;
pub use network::{choose_tls_provider, no_tls, root_cause};
pub use signature::signer_id;
pub use signing_key::SigningKey;
pub use store::Store;
pub use trusted_key::TrustedKey;
