//! Sightglass's result files, read and written: a row for each count, as CSV or as a JSON array.

mod csv;
mod fingerprint;
pub(crate) mod groups;
mod json;
mod numbers;
mod raw;
mod row;
mod tables;

pub use fingerprint::Fingerprint;
pub use raw::RawWriter;
pub use row::Format;
