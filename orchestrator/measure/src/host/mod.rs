//! Checks, tunes and watches the machine that measures.

mod checks;
mod cpus;
mod machine;
#[cfg(test)]
mod tests;
mod tuning;
mod watch;

pub use machine::{Machine, parse_cpus};
pub use tuning::Tuner;
pub(crate) use watch::Watch;
