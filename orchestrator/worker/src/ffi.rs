//! Sightglass's engine ABI, behind a safe type.
//!
//! The ABI has no version symbol, so a library that exports these names is trusted to mean them.
//! One that does not can only bring down this process, which the supervisor reports.

use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etalon_model::Phase;
use etalon_model::protocol::Assignment;
use libloading::Library;

use crate::meters::Timestamp;
use crate::recorder::Recorder;

pub(crate) mod perf;
pub(crate) mod processor;

#[derive(Debug, thiserror::Error)]
pub(crate) enum EngineError {
    #[error("cannot load the library: {0}; give a shared library built for this machine")]
    Open(String),
    #[error(
        "the library is not an engine, as it does not export `{0}`; \
         give one with the `wasm_bench_*` functions of etalon_engine.h"
    )]
    MissingSymbol(&'static str),
    #[error("`{call}` returned {code}")]
    Call { call: &'static str, code: c_int },
    #[error("the engine has no state to work on")]
    NoState,
}

#[repr(C)]
struct RawStr {
    pointer: *const u8,
    length: usize,
}

impl RawStr {
    fn of(text: Option<&str>) -> Self {
        Self {
            pointer: text.map_or(ptr::null(), str::as_ptr),
            length: text.map_or(0, str::len),
        }
    }
}

#[repr(C)]
struct Timer {
    opaque: *mut c_void,
    start: extern "C" fn(*mut c_void),
    end: extern "C" fn(*mut c_void),
}

#[repr(C)]
struct Config {
    working_dir: RawStr,
    stdout: RawStr,
    stderr: RawStr,
    stdin: RawStr,
    timers: [Timer; 3],
    flags: RawStr,
}

const _: () = assert!(size_of::<Config>() == 19 * size_of::<usize>());

type State = *mut c_void;

struct Api {
    create: unsafe extern "C" fn(Config, *mut State) -> c_int,
    compile: unsafe extern "C" fn(State, *const u8, usize) -> c_int,
    instantiate: unsafe extern "C" fn(State) -> c_int,
    execute: unsafe extern "C" fn(State) -> c_int,
    free: unsafe extern "C" fn(State),
    code_size: Option<unsafe extern "C" fn(State, *mut usize) -> c_int>,
    tier: Option<unsafe extern "C" fn(State) -> *const c_char>,
    elapsed: Option<unsafe extern "C" fn(State, *mut u64) -> c_int>,
}

/// What a callback's opaque pointer leads to.
struct Hook {
    phase: Phase,
    recorder: Arc<Mutex<Recorder>>,
}

impl Hook {
    fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

extern "C" fn on_start(opaque: *mut c_void) {
    // SAFETY: the engine hands back the pointer from its config, and hooks outlive every state.
    let hook = unsafe { &*opaque.cast::<Hook>() };
    hook.recorder().start(hook.phase);
}

extern "C" fn on_end(opaque: *mut c_void) {
    let now = Timestamp::now();
    // SAFETY: as in `on_start`.
    let hook = unsafe { &*opaque.cast::<Hook>() };
    hook.recorder().end(hook.phase, now);
}

/// An engine's library, with everything that it is given a pointer to.
pub(crate) struct LoadedEngine {
    state: Option<State>,
    api: Api,
    // Fields drop in order, so the library goes before what it may still point to.
    _library: Library,
    hooks: Arc<[Hook; 3]>,
    assignment: Assignment,
    module: Vec<u8>,
}

impl LoadedEngine {
    pub(crate) fn load(
        library: &OsStr,
        assignment: Assignment,
        module: Vec<u8>,
        recorder: Recorder,
    ) -> Result<Self, EngineError> {
        // SAFETY: running the named library's initialisers is what this process is for.
        let library = unsafe { Library::new(library) }.map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            EngineError::Open(cause.to_string())
        })?;
        let api = Api {
            create: symbol(&library, "wasm_bench_create")?,
            compile: symbol(&library, "wasm_bench_compile")?,
            instantiate: symbol(&library, "wasm_bench_instantiate")?,
            execute: symbol(&library, "wasm_bench_execute")?,
            free: symbol(&library, "wasm_bench_free")?,
            code_size: symbol(&library, "wasm_bench_code_size").ok(),
            tier: symbol(&library, "wasm_bench_tier").ok(),
            elapsed: symbol(&library, "wasm_bench_elapsed").ok(),
        };
        let recorder = Arc::new(Mutex::new(recorder));
        let hooks = Arc::new(Phase::IN_ENGINE.map(|phase| Hook {
            phase,
            recorder: recorder.clone(),
        }));
        Ok(Self {
            state: None,
            api,
            _library: library,
            hooks,
            assignment,
            module,
        })
    }

    pub(crate) fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.hooks[0].recorder()
    }

    /// Replaces the state with a fresh one.
    pub(crate) fn create(&mut self) -> Result<(), EngineError> {
        self.free();
        let config = Config {
            working_dir: RawStr::of(Some(&self.assignment.working_dir)),
            stdout: RawStr::of(Some(&self.assignment.stdout)),
            stderr: RawStr::of(Some(&self.assignment.stderr)),
            stdin: RawStr::of(self.assignment.stdin.as_deref()),
            timers: self.hooks.each_ref().map(|hook| Timer {
                opaque: ptr::from_ref(hook).cast_mut().cast(),
                start: on_start,
                end: on_end,
            }),
            flags: RawStr::of(self.assignment.flags.as_deref()),
        };
        let mut state = ptr::null_mut();
        // SAFETY: the config points only to heap data that `self` keeps until the state is freed.
        check("wasm_bench_create", unsafe {
            (self.api.create)(config, &raw mut state)
        })?;
        self.state = Some(state);
        Ok(())
    }

    pub(crate) fn call(&mut self, phase: Phase) -> Result<(), EngineError> {
        let state = self.state.ok_or(EngineError::NoState)?;
        match phase {
            // SAFETY: the state is live, and the pointer and length describe `self.module`.
            Phase::Compilation => check("wasm_bench_compile", unsafe {
                (self.api.compile)(state, self.module.as_ptr(), self.module.len())
            }),
            Phase::Instantiation => {
                // SAFETY: the state is live.
                check("wasm_bench_instantiate", unsafe {
                    (self.api.instantiate)(state)
                })
            }
            // SAFETY: the state is live.
            Phase::Execution => check("wasm_bench_execute", unsafe { (self.api.execute)(state) }),
            Phase::Process => (Phase::IN_ENGINE.into_iter()).try_for_each(|part| self.call(part)),
        }
    }

    pub(crate) fn exports_code_size(&self) -> bool {
        self.api.code_size.is_some()
    }

    /// The module, if the profile needs us to name its functions.
    pub(crate) fn module_to_map(&self) -> Option<&[u8]> {
        self.assignment.needs_perf_map.then_some(&self.module)
    }

    /// The size of the code just compiled, if the engine can tell.
    pub(crate) fn code_size(&mut self) -> Option<u64> {
        let (code_size, state) = self.api.code_size.zip(self.state)?;
        let mut bytes = 0;
        // SAFETY: the state is live, and `bytes` is writable for the length of the call.
        (unsafe { code_size(state, &raw mut bytes) } == 0).then_some(bytes as u64)
    }

    pub(crate) fn tier(&mut self) -> Option<String> {
        let (tier, state) = self.api.tier.zip(self.state)?;
        // SAFETY: the state is live.
        let text = unsafe { tier(state) };
        // SAFETY: the ABI has the text end with a zero, and last as long as the state.
        let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
        Some(text.to_string_lossy().into_owned())
    }

    /// The last region's nanoseconds by the engine's own clock, if it has one.
    pub(crate) fn elapsed(&mut self) -> Result<Option<u64>, EngineError> {
        let Some((elapsed, state)) = self.api.elapsed.zip(self.state) else {
            return Ok(None);
        };
        let mut nanoseconds = 0;
        // SAFETY: the state is live, and `nanoseconds` is writable for the length of the call.
        check("wasm_bench_elapsed", unsafe {
            elapsed(state, &raw mut nanoseconds)
        })?;
        Ok(Some(nanoseconds))
    }

    fn free(&mut self) {
        if let Some(state) = self.state.take() {
            // SAFETY: the state came from this library's create call and is freed only here.
            unsafe { (self.api.free)(state) };
        }
    }
}

impl Drop for LoadedEngine {
    fn drop(&mut self) {
        self.free();
    }
}

fn symbol<T: Copy>(library: &Library, name: &'static str) -> Result<T, EngineError> {
    // SAFETY: each `T` is the ABI's signature for `name`, and `LoadedEngine` keeps the library
    // loaded for as long as it keeps the pointer.
    let found = unsafe { library.get::<T>(name) };
    found
        .map(|symbol| *symbol)
        .map_err(|_| EngineError::MissingSymbol(name))
}

fn check(call: &'static str, code: c_int) -> Result<(), EngineError> {
    if code != 0 {
        return Err(EngineError::Call { call, code });
    }
    Ok(())
}
