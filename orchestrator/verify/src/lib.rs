//! Rebuilds targets from nothing, here or on a cluster, and reports whether they reproduce, and
//! what any drift costs.

mod cluster;
mod cost;
pub mod formats;
mod request;
mod result;
mod run;

pub use cost::Cost;
pub use request::VerifyRequest;
pub use result::TargetResult;
pub use run::{Verification, verify};
