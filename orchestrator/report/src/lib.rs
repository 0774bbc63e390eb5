//! From run files to summaries and comparisons, and from those to text.

mod analysis;
mod document;
mod lineage;
mod observations;
mod table;
mod text;
mod units;

pub use document::{Comparison, Report};
pub use table::columns;
pub use text::Shown;
pub use units::readable_bytes;
