//! The base image: its description, its lock, and getting a tested copy into Docker.

mod assemble;
mod base;
mod extra;
mod install;
mod layer;
mod lock;
mod transfer;

pub(crate) use assemble::Assembled;
pub(crate) use base::{BaseImage, LABEL, NAME, REPOSITORY};
pub(crate) use extra::write_recipe_layers;
pub(crate) use layer::inputs as layer_inputs;
pub(crate) use lock::lock_layers;
pub use lock::{PackageChange, lock_image};
