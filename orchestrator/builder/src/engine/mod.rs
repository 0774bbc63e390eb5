//! Engines by `name@rev`: from a published release, a git commit or a working tree.
//!
//! ```text
//! NamedEngine  what the user wrote after -e
//! Revision     that name resolved to a release or a commit of its Source (or a Checkout)
//! BuiltEngine  what the provenance of a cached, fetched or new build says that it is
//! ```

mod adapter;
pub(crate) mod cached;
mod checkout;
mod commit;
pub(crate) mod generate;
mod identity;
mod library;
mod listing;
mod mirror;
mod packages;
mod release;
mod repository;
mod resolve;
pub(crate) mod reuse;
mod revision;
mod snapshot;
mod source;
mod submodule;
mod tree_recipe;
mod usage;

pub use checkout::Checkout;
pub(crate) use identity::BuiltEngine;
pub use identity::Choice;
pub(crate) use library::check_files;
pub use library::check_library;
pub use listing::{Listed, list_engines};
pub use release::lock_release;
pub use resolve::{ResolvedEngine, SourceOptions, resolve_engines};
pub(crate) use revision::Rev;
pub use revision::{Revision, Source};
