//! Builds benchmarks and engines hermetically, and checks that they reproduce.
//!
//! ```text
//! recipe -> inputs -> cache hit? -> downloads -> container -> artifact -> checksums
//! ```

mod archive;
mod artifact;
mod builder;
mod clean;
mod conditions;
mod docker;
mod download;
mod drift;
mod event;
mod git;
mod image;
mod inputs;
mod pack;
mod pool;
mod process;
mod provenance;
mod sandbox;
mod session;
mod tree;
mod verify;

pub use artifact::Artifact;
pub use builder::{Builds, Built, Checksums, LoadedImage, build, build_image};
pub use clean::{Cleaning, Clutter, Fate, Item};
pub use docker::docker_status;
pub use drift::FileChange;
pub use event::Event;
pub use image::{PackageChange, lock_image};
pub use session::Session;
pub use verify::{Scope, Shard, Status, Verified, verify};
