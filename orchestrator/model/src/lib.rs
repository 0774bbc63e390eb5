//! Types that are stored or cross a process boundary.

mod conditions;
mod digest;
mod event;
mod fault;
mod feature;
mod header;
mod host;
mod lineage;
mod phase;
mod plan;
mod printing;
mod profile;
pub mod protocol;
mod record;

pub use conditions::Conditions;
pub use digest::{Digest, HashingWriter, InvalidDigest};
pub use event::Event;
pub use fault::Fault;
pub use feature::WasmFeature;
pub use header::{
    BenchmarkIdentity, EngineIdentity, METHOD, RunHeader, RunSettings, Schedule, Workload,
};
pub use host::{Finding, Host, Status};
pub use lineage::{Builder, Features, Lineage, is_commit, short_rev};
pub use phase::{Phase, UnknownPhase};
pub use plan::RiskPlan;
pub use printing::{one_line, printable};
pub use profile::{Cost, Function, Origin, Profile, Stack};
pub use record::{BenchmarkFailure, FailureKind, Record, Round, Skip, Timing, Trial, Warning};

/// The version that every JSON document states as `"schema"`.
pub const SCHEMA: u32 = 1;
