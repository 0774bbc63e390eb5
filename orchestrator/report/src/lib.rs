//! From result files to summaries and comparisons, and from those to each format.

mod analysis;
mod coverage;
mod diagnosis;
mod document;
mod hottest;
mod input;
mod lineage;
mod measured;
mod nodes;
mod observations;
mod render;
pub mod sightglass;
mod symbol;
mod table;
mod units;

pub use analysis::Judging;
pub use document::{Comparison, Report};
pub use hottest::Hottest;
pub use measured::Measured;
pub use render::{Shown, View, markdown_text, words};
pub use symbol::shorten;
pub use table::{clip, columns};
pub use units::{readable, readable_bytes};
