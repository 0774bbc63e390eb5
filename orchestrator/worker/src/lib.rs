//! The measured process: it loads one engine, and measures one iteration whenever it is asked.
#![cfg(target_os = "linux")]

mod callgrind;
mod children;
mod counters;
mod ffi;
mod memory;
mod meters;
mod native;
mod recorder;
mod serve;
mod trial;
mod wasmtime_code;
mod whole_process;

pub use counters::{CounterAccess, counter_access};
pub use serve::{ServeError, serve};
