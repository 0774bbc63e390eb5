//! From a request to a run file. Every command that measures goes this way.
//!
//! ```text
//! RunRequest -> Plan::resolve -> Plan -> execute -> run file
//!               builds or fetches        here, or as shards on a cluster
//! ```

mod benchmarks;
mod build;
mod bundle;
mod commits;
mod execute;
mod identify;
mod labels;
mod plan;
mod profiling;
mod programs;
mod request;
mod saving;
mod session;
mod shards;
pub mod slurm;

pub use benchmarks::BuildFailure;
pub use bundle::Bundle;
pub use commits::Commits;
pub use execute::{RunEvent, execute, execute_request_file};
pub use identify::module_name;
pub use plan::Plan;
pub use profiling::{DEFAULT_FREQUENCY, ProfileRequest, profile, profile_with_tool, take_profiles};
pub use request::{
    BenchmarkRequest, DEFAULT_ENGINE, EngineRequest, Executor, HostRequest, RunRequest,
};
pub use saving::{close_run_file, locate_run_file};
pub use session::{RunSession, check_host};
