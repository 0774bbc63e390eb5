//! Characterises benchmarks, and chooses a few that stand for all.

mod choice;
mod clusters;
mod components;
mod counting;
mod mix;
mod pick;
mod plot;
mod traits;

pub use pick::{PickedSuite, pick};
