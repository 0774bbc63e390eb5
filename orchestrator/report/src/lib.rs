//! From result files to summaries and comparisons, and from those to each format.

mod analysis;
mod coverage;
mod diagnosis;
mod differences;
mod document;
mod engine;
mod engine_results;
mod hottest;
mod input;
mod listing;
mod modules;
mod nodes;
mod objections;
mod observations;
mod ranking;
mod render;
pub mod sightglass;
mod spreadsheet;
mod symbol;
mod units;
pub mod words;

pub use analysis::ReportOptions;
pub use differences::{difference_text, top_difference};
pub use document::{Comparison, Report};
pub use engine_results::EngineResults;
pub use hottest::Hottest;
pub use listing::Listing;
pub use render::{Shown, View, markdown_table, markdown_text};
pub use symbol::shorten;
pub use units::{Unit, readable, readable_bytes};
