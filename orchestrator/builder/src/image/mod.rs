//! The base image: its description, its lock, and getting a tested copy into Docker.

mod assemble;
mod base;
mod install;
mod layer;
mod lock;
mod transfer;

pub(crate) use assemble::Assembled;
pub(crate) use base::{BaseImage, LABEL, NAME, REPOSITORY};
pub use lock::{PackageChange, lock_image};
