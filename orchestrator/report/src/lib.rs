//! From result files to summaries and comparisons, and from those to each format.

mod analysis;
mod diagnosis;
mod document;
mod input;
mod lineage;
mod observations;
mod render;
pub mod sightglass;
mod table;
mod units;

pub use analysis::Judging;
pub use document::{Comparison, Report};
pub use render::{Shown, View};
pub use table::columns;
pub use units::readable_bytes;
