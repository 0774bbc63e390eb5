//! Checks the host, then measures benchmarks in lock-step rounds of worker processes.

mod case;
mod expected;
mod host;
mod round;
mod schedule;
mod supervisor;
mod worker;

pub use case::{Benchmark, Engine};
pub use host::{Machine, Pinning, parse_cpus};
pub use supervisor::{Abilities, Headway, Supervisor};
