//! Checks the host, then measures benchmarks in rounds of worker processes.

mod agreement;
mod case;
mod command_line;
mod config;
mod contract;
mod coverage;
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
mod round_runner;
mod scheduler;
mod staged;
mod stamp;
mod supervisor;
mod trial;
mod worker;

pub use case::{Benchmark, Build, Engine, EngineKind};
pub use command_line::CommandLine;
pub use config::ProfileMethod;
pub use contract::contract_faults;
pub use expected::ExpectedOutput;
pub use features::needed_features;
pub use folder::Listing;
pub use host::{Machine, Tuner, parse_cpus};
pub use pace::{Pace, fit_schedule};
pub use profiler::{Profiled, Profiler};
pub use round_runner::{Outcome, RoundRunner};
pub use supervisor::{Capabilities, Supervisor};
