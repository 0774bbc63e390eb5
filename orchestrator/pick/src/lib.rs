//! Characterises benchmarks, and chooses a few that stand for all. It does no I/O.

mod choice;
mod clusters;
mod components;
mod counting;
mod mix;
mod plot;

pub use choice::{Choice, Subject};
pub use counting::Counting;
pub use mix::Mix;
