//! The exported functions, generic over the engine. All `unsafe` code is here.

mod config;
#[cfg(test)]
mod tests;

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use config::{Config, Timer};

use crate::session::Session;
use crate::{Engine, Error, Result};

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

/// Exports the ABI's symbols for a type that implements [`Engine`].
#[macro_export]
macro_rules! export_engine {
    ($engine:ty) => {
        $crate::export_engine! { @functions $engine:
            wasm_bench_create = create(
                config: $crate::ffi::Config,
                state: *mut *mut ::std::ffi::c_void
            ) -> ::std::ffi::c_int;
            wasm_bench_compile = compile(
                state: *mut ::std::ffi::c_void,
                bytes: *const u8,
                length: usize
            ) -> ::std::ffi::c_int;
            wasm_bench_instantiate = instantiate(
                state: *mut ::std::ffi::c_void
            ) -> ::std::ffi::c_int;
            wasm_bench_execute = execute(state: *mut ::std::ffi::c_void) -> ::std::ffi::c_int;
            wasm_bench_code_size = code_size(
                state: *mut ::std::ffi::c_void,
                bytes: *mut usize
            ) -> ::std::ffi::c_int;
            wasm_bench_free = free(state: *mut ::std::ffi::c_void) -> ();
        }
    };
    (@functions $engine:ty:
        $($symbol:ident = $function:ident($($argument:ident: $type:ty),*) -> $result:ty;)*
    ) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol($($argument: $type),*) -> $result {
            // SAFETY: the function's contract is the ABI's, which the host keeps.
            unsafe { $crate::ffi::$function::<$engine>($($argument),*) }
        }
    )*};
}

/// Writes a new state to `state`, or null on failure.
///
/// # Safety
///
/// `state` must be null or writable. Each text in `config` must be null or
/// readable for its length, and its callbacks must outlive the state.
pub unsafe fn create<E: Engine>(config: Config, state: *mut *mut c_void) -> c_int {
    guard::<E>(|| {
        // SAFETY: null or writable, by this function's contract.
        let state = unsafe { state.as_mut() }.ok_or_else(|| null("place for the state"))?;
        *state = std::ptr::null_mut();
        // SAFETY: this function's contract includes that of `decode`.
        let settings = unsafe { config.decode() }?;
        *state = Box::into_raw(Box::new(Session::<E>::new(settings)?)).cast();
        Ok(SUCCESS)
    })
}

/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine,
/// and `bytes` null or readable for `length` bytes.
pub unsafe fn compile<E: Engine>(state: *mut c_void, bytes: *const u8, length: usize) -> c_int {
    guard::<E>(|| {
        // SAFETY: this function's contract includes that of `session`.
        let session = unsafe { session::<E>(state) }?;
        let bytes = if bytes.is_null() {
            &[]
        } else {
            // SAFETY: not null, so readable by this function's contract.
            unsafe { std::slice::from_raw_parts(bytes, length) }
        };
        session.compile(bytes).map(|()| SUCCESS)
    })
}

/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine.
pub unsafe fn instantiate<E: Engine>(state: *mut c_void) -> c_int {
    guard::<E>(|| {
        // SAFETY: this function's contract is that of `session`.
        let session = unsafe { session::<E>(state) }?;
        session.instantiate().map(|()| SUCCESS)
    })
}

/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine.
pub unsafe fn execute<E: Engine>(state: *mut c_void) -> c_int {
    guard::<E>(|| {
        // SAFETY: this function's contract is that of `session`.
        let session = unsafe { session::<E>(state) }?;
        session.execute().map(|()| SUCCESS)
    })
}

/// Writes the last compilation's code size to `bytes`. An engine that cannot
/// tell fails without a message, since that is an answer rather than a fault.
///
/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine,
/// and `bytes` null or writable.
pub unsafe fn code_size<E: Engine>(state: *mut c_void, bytes: *mut usize) -> c_int {
    guard::<E>(|| {
        // SAFETY: this function's contract includes that of `session`.
        let session = unsafe { session::<E>(state) }?;
        // SAFETY: null or writable, by this function's contract.
        let bytes = unsafe { bytes.as_mut() }.ok_or_else(|| null("place for the code size"))?;
        let Some(size) = session.code_size()? else {
            return Ok(FAILURE);
        };
        *bytes = size;
        Ok(SUCCESS)
    })
}

/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine,
/// and must not be used again.
pub unsafe fn free<E: Engine>(state: *mut c_void) {
    guard::<E>(|| {
        if !state.is_null() {
            // SAFETY: `create` made this pointer from a box, freed only here.
            drop(unsafe { Box::from_raw(state.cast::<Session<E>>()) });
        }
        Ok(SUCCESS)
    });
}

/// # Safety
///
/// `state` must be null or a live result of [`create`] for the same engine.
unsafe fn session<'a, E: Engine>(state: *mut c_void) -> Result<&'a mut Session<E>> {
    // SAFETY: the host calls from one thread, so this is the only reference.
    unsafe { state.cast::<Session<E>>().as_mut() }.ok_or_else(|| null("state"))
}

fn null(what: &str) -> Error {
    Error::new(format!("the host passed a null pointer as the {what}"))
}

/// Turns errors and panics into a message and a status.
fn guard<E: Engine>(call: impl FnOnce() -> Result<c_int>) -> c_int {
    // A session stores only finished modules and instances, so a panic leaves
    // none half made.
    let error = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => error,
        Err(_) => Error::new("the engine panicked; report the message above as a bug"),
    };
    // `eprintln!` would panic on a closed pipe, outside the guard.
    let _ = writeln!(std::io::stderr(), "{}: {error}", E::NAME);
    FAILURE
}
