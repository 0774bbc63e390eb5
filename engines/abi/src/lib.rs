//! The C ABI that Etalon loads engines through, behind a safe trait.
//!
//! An adapter implements [`Engine`] and names its type in [`export_engine!`].
//! This crate does the rest: it decodes the host's configuration, keeps the
//! phases in order, opens the guest's files and reports errors and panics.

mod engine;
mod error;
#[doc(hidden)]
#[allow(unsafe_code)]
pub mod ffi;
mod guest;
mod session;

pub use engine::{Binary, Engine, Kind};
pub use error::{Context, Error, Result};
pub use ffi::Timer;
pub use guest::Guest;
