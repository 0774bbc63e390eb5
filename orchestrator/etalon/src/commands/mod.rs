//! One module a command.

pub(crate) mod bisect;
pub(crate) mod build;
pub(crate) mod clean;
pub(crate) mod denoise;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod engine;
mod expected;
pub(crate) mod gate;
pub(crate) mod image;
pub(crate) mod list;
pub(crate) mod new;
pub(crate) mod notes;
mod obtained;
pub(crate) mod profile;
pub(crate) mod record;
pub(crate) mod report;
pub(crate) mod run;
mod selection;
pub(crate) mod sightglass;
pub(crate) mod suite;
pub(crate) mod validate;
pub(crate) mod verify;
pub(crate) mod worker;
