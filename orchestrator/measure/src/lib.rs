//! Checks the host, then measures benchmarks in rounds of worker processes.

mod case;
mod contract;
mod expected;
mod features;
mod folder;
mod host;
mod launch;
mod metronome;
mod pace;
mod probe;
mod profiler;
mod round;
mod runner;
mod schedule;
mod supervisor;
mod tryout;
mod worker;

pub use case::{Benchmark, Engine};
pub use contract::contract_faults;
pub use features::needed_features;
pub use folder::Listing;
pub use host::{Machine, Pinning, Tuner, parse_cpus};
pub use pace::{Pace, fit_schedule};
pub use probe::Means;
pub use profiler::{Profiled, Profiler};
pub use supervisor::{Abilities, Headway, Supervisor};
pub use tryout::{Outcome, Tryout};
