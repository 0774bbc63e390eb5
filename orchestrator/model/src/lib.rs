//! Types that are stored or cross a process boundary.

mod digest;
mod fault;

pub use digest::{Digest, HashingWriter, InvalidDigest};
pub use fault::Fault;

/// The version that every JSON document states as `"schema"`.
pub const SCHEMA: u32 = 1;
