//! Builds benchmarks and engines hermetically, and checks that they reproduce.
//!
//! ```text
//! recipe -> inputs -> cache hit? -> store? -> downloads -> container -> artifact -> checksums
//! ```

mod archive;
mod artifact;
mod builder;
mod clean;
mod conditions;
mod docker;
mod download;
mod drift;
mod engine;
mod event;
mod goal;
mod image;
mod inputs;
#[cfg(test)]
mod mutations;
mod native;
mod obtain;
mod pack;
mod pool;
mod provenance;
mod sandbox;
mod session;
mod stores;
mod tree;
mod verify;

pub use artifact::Artifact;
pub use builder::{Builds, Built, Checksums, LoadedImage, Via, build, build_image};
pub use clean::{Cleaning, Clutter, Fate, Item};
pub use docker::docker_status;
pub use drift::FileChange;
pub use engine::{
    Checkout, Choice, Engine, Listed, Revision, Source, Sourcing, check_library, list_engines,
    lock_release, resolve_engines,
};
pub use event::Event;
pub use goal::Goal;
pub use image::{PackageChange, lock_image};
pub use native::NATIVE_EXTENSION;
pub use session::{Reach, Session};
pub use stores::{Publisher, Pushed, key_password};
pub use verify::{Scope, Shard, Status, Verified, verify};
