//! The struct that the host passes to `wasm_bench_create`.

use std::ffi::c_void;

use crate::guest::GuestPaths;
use crate::session::Settings;
use crate::{Context, Error, Result};

/// Field order and sizes are the ABI, which has no version to check.
#[repr(C)]
pub struct Config {
    pub(super) working_dir: Text,
    pub(super) stdout: Text,
    pub(super) stderr: Text,
    pub(super) stdin: Text,
    pub(super) compilation: Timer,
    pub(super) instantiation: Timer,
    pub(super) execution: Timer,
    pub(super) flags: Text,
}

const _: () = assert!(size_of::<Config>() == 19 * size_of::<usize>());

impl Config {
    /// # Safety
    ///
    /// Each text must be null or readable for its length, and each callback
    /// must stay callable with its opaque pointer while the settings live.
    pub(super) unsafe fn decode(self) -> Result<Settings> {
        // SAFETY: the caller vouches for every text in this struct.
        let optional = |text: Text, name| unsafe { text.decode(name) };
        let required = |text, name| {
            optional(text, name)?.ok_or_else(|| Error::new(format!("the host gave no {name}")))
        };
        Ok(Settings {
            paths: GuestPaths {
                working_dir: required(self.working_dir, "working directory")?.into(),
                stdout: required(self.stdout, "stdout path")?.into(),
                stderr: required(self.stderr, "stderr path")?.into(),
                stdin: optional(self.stdin, "stdin path")?.map(Into::into),
            },
            compilation: self.compilation,
            instantiation: self.instantiation,
            execution: self.execution,
            flags: optional(self.flags, "flags")?.unwrap_or_default(),
        })
    }
}

/// UTF-8 with no terminator.
#[repr(C)]
pub(super) struct Text {
    pub(super) start: *const u8,
    pub(super) length: usize,
}

impl Text {
    /// # Safety
    ///
    /// `start` must be null or readable for `length` bytes.
    unsafe fn decode(self, name: &str) -> Result<Option<String>> {
        if self.start.is_null() {
            return Ok(None);
        }
        // SAFETY: not null, so readable by this function's contract.
        let bytes = unsafe { std::slice::from_raw_parts(self.start, self.length) };
        let text = str::from_utf8(bytes).context(format_args!("cannot read the {name}"))?;
        Ok(Some(text.to_owned()))
    }
}

type Callback = Option<unsafe extern "C" fn(opaque: *mut c_void)>;

/// The host's pair of callbacks for one phase.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub(super) opaque: *mut c_void,
    pub(super) start: Callback,
    pub(super) end: Callback,
}

// SAFETY: runtimes demand these bounds of any host function, but call ours only
// on the thread that runs the guest, which is the host's own.
unsafe impl Send for Timer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Timer {}

impl Timer {
    /// Measures `work` alone. Its result is dropped by the caller, untimed.
    pub fn time<T>(self, work: impl FnOnce() -> T) -> T {
        self.start();
        let result = work();
        self.end();
        result
    }

    pub fn start(self) {
        self.call(self.start);
    }

    pub fn end(self) {
        self.call(self.end);
    }

    fn call(self, callback: Callback) {
        if let Some(callback) = callback {
            // SAFETY: timers come only from `Config::decode`, whose contract
            // keeps the callbacks valid for the life of the state.
            unsafe { callback(self.opaque) };
        }
    }
}
