//! Rebuilds targets from nothing, here or on a cluster, and reports whether they reproduce.

mod cluster;
pub mod formats;
mod request;
mod result;
mod run;

pub use request::VerifyRequest;
pub use result::TargetResult;
pub use run::verify;
