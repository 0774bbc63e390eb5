//! Engines by `name@rev`: from a published release, a git commit or a working tree.
//!
//! ```text
//! word -> resolve -> Revision -> held in the cache? -> in a store? -> stage a recipe -> sandbox
//! ```

mod adapter;
mod checkout;
mod commit;
pub(crate) mod held;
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
pub(crate) mod stage;

pub use checkout::Checkout;
pub(crate) use library::check_files;
pub use library::check_library;
pub use listing::{Listed, list_engines};
pub use release::lock_release;
pub use resolve::{Engine, Sourcing, resolve_engines};
pub use revision::{Choice, Revision};
pub(crate) use revision::{Identity, Point};
pub use source::Source;
