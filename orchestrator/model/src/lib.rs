//! Types that are stored or cross a process boundary, and the reading and writing of run files.

mod benchmark;
mod conditions;
mod digest;
mod event;
mod feature;
mod header;
mod host;
mod lineage;
mod phase;
mod profile;
pub mod protocol;
mod record;
mod risk_plan;
pub mod run_file;
mod warning;

pub use benchmark::{BenchmarkIdentity, BuildIdentity, Invocation, VariantIdentity};
pub use conditions::Conditions;
pub use digest::{Digest, HashingWriter, InvalidDigest};
pub use event::{Event, check_events};
pub use feature::WasmFeature;
pub use header::{
    COMMAND_PREFIX, EngineIdentity, METHOD, NATIVE, PairedVariant, RUN_SCHEMA, RunHeader,
    RunSettings, Schedule, Workload, find_baseline,
};
pub use host::{Finding, Host, Status};
pub use lineage::{Builder, Features, Lineage};
pub use phase::Phase;
pub use profile::{Code, Cost, Function, Origin, Profile, Stack};
pub use record::{BenchmarkFailure, FailureKind, Record, Round, Skip, Timing, Trial};
pub use risk_plan::{Resumptions, RiskPlan};
pub use warning::Warning;

/// The version that every JSON document states as `"schema"`.
pub const SCHEMA: u32 = 1;

/// A JSON object, with the version of its format added.
#[derive(serde::Serialize)]
pub struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    document: T,
}

pub fn versioned<T>(document: T) -> Versioned<T> {
    let schema = SCHEMA;
    Versioned { schema, document }
}
