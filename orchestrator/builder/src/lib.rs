//! Builds benchmarks and engines hermetically, and checks that they reproduce.
//!
//! ```text
//! recipe -> inputs -> cache hit? -> store? -> downloads -> container -> artifact -> checksums
//! ```

mod archive;
mod artifact;
mod builder;
mod cargo;
mod clean;
mod conditions;
mod docker;
mod download;
mod drift;
mod engine;
mod estimate;
mod image;
mod inputs;
#[cfg(test)]
mod mutations;
mod native;
mod obtain;
mod pack;
mod pinning;
mod pins;
mod pool;
mod provenance;
mod recorded;
mod report;
mod sandbox;
mod selection;
mod session;
mod stores;
mod target;
mod tree;
mod verify;

pub use artifact::{Artifact, Via, only_library};
pub use builder::{Builds, Built, Checksums, LoadedImage, build, build_image};
pub use clean::{Cleaning, Clutter, Fate, Item};
pub use docker::docker_finding;
pub use drift::{FileChange, InputChange, InputValue};
pub use engine::{
    Checkout, Choice, Listed, ResolvedEngine, Revision, Source, SourceOptions, check_library,
    list_engines, lock_release, resolve_engines,
};
pub use image::{PackageChange, lock_image};
pub use native::NATIVE_EXTENSION;
pub use pinning::pin_recipes;
pub use report::{BuildReport, changes_table, pushed_line};
pub use selection::{Selection, add_engines, add_pinned_natives, pinned_natives};
pub use session::{BuildOptions, BuildPolicy, Session};
pub use stores::{Publisher, Pushed, key_password};
pub use target::BuildTarget;
pub use verify::{Scope, Shard, Status, Verified, VerifyOptions, verify};
