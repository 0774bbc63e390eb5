//! Drives the exported functions as a host would, over an engine that logs.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::ptr;

use super::config::Text;
use super::*;
use crate::{Binary, Guest, Kind};

const MODULE: &[u8] = b"\0asm\x01\0\0\0";
const COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

thread_local! {
    static LOG: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

fn log(event: &'static str) {
    LOG.with_borrow_mut(|events| events.push(event));
}

/// Logs its text when dropped.
struct Resource(&'static str);

impl Drop for Resource {
    fn drop(&mut self) {
        log(self.0);
    }
}

/// Its flags script its faults.
struct Scripted {
    flags: Vec<String>,
    execution: Timer,
}

impl Scripted {
    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }
}

impl Engine for Scripted {
    const NAME: &'static str = "scripted";
    type Module = (Resource, Kind);
    type Instance = (Resource, fs::File);

    fn new(flags: &[&str], execution: Timer) -> Result<Self> {
        if flags.iter().any(|flag| !flag.starts_with("--")) {
            return Err(Error::new("bad flag"));
        }
        let flags = flags.iter().map(ToString::to_string).collect();
        Ok(Self { flags, execution })
    }

    fn compile(&self, binary: Binary<'_>, timer: Timer) -> Result<Self::Module> {
        Ok(timer.time(|| (Resource("drop module"), binary.kind)))
    }

    fn instantiate(&self, _: &Self::Module, guest: Guest, timer: Timer) -> Result<Self::Instance> {
        Ok(timer.time(|| (Resource("drop instance"), guest.stdout)))
    }

    fn execute(&self, mut instance: Self::Instance) -> Result<i32> {
        assert!(!self.has("--panic"), "scripted panic");
        self.execution.time(|| instance.1.write_all(b"hi").unwrap());
        Ok(self.has("--exit-1").into())
    }

    fn code_size(&self, (_, kind): &Self::Module) -> Option<usize> {
        (*kind == Kind::Module).then_some(42)
    }
}

/// Upholds every function's contract: its state is null or live until dropped.
struct Host {
    state: *mut c_void,
    stdout: PathBuf,
    _folder: tempfile::TempDir,
}

impl Host {
    fn new(flags: &[u8]) -> Self {
        extern "C" fn start(_: *mut c_void) {
            log("start");
        }
        extern "C" fn end(_: *mut c_void) {
            log("end");
        }
        let timer = Timer {
            opaque: ptr::null_mut(),
            start: Some(start),
            end: Some(end),
        };
        let text = |bytes: &[u8]| Text {
            start: bytes.as_ptr(),
            length: bytes.len(),
        };
        let folder = tempfile::tempdir().unwrap();
        let [stdout, stderr] = ["out", "err"].map(|name| folder.path().join(name));
        let config = Config {
            working_dir: text(b"."),
            stdout: text(stdout.as_os_str().as_encoded_bytes()),
            stderr: text(stderr.as_os_str().as_encoded_bytes()),
            stdin: Text {
                start: ptr::null(),
                length: 0,
            },
            compilation: timer,
            instantiation: timer,
            execution: timer,
            flags: text(flags),
        };
        let mut state = ptr::dangling_mut();
        // SAFETY: every text outlives the call, and the callbacks are static.
        let status = unsafe { create::<Scripted>(config, &mut state) };
        assert_eq!(status == FAILURE, state.is_null());
        Self {
            state,
            stdout,
            _folder: folder,
        }
    }

    fn compile(&self, bytes: &[u8]) -> c_int {
        // SAFETY: see `Host`.
        unsafe { compile::<Scripted>(self.state, bytes.as_ptr(), bytes.len()) }
    }

    fn instantiate(&self) -> c_int {
        // SAFETY: see `Host`.
        unsafe { instantiate::<Scripted>(self.state) }
    }

    fn execute(&self) -> c_int {
        // SAFETY: see `Host`.
        unsafe { execute::<Scripted>(self.state) }
    }

    fn code_size(&self) -> Option<usize> {
        let mut bytes = 0;
        // SAFETY: see `Host`.
        let status = unsafe { code_size::<Scripted>(self.state, &mut bytes) };
        (status == SUCCESS).then_some(bytes)
    }

    fn run(&self) -> [c_int; 3] {
        [self.compile(MODULE), self.instantiate(), self.execute()]
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: see `Host`.
        unsafe { free::<Scripted>(self.state) };
    }
}

#[test]
fn earlier_work_is_dropped_before_a_timer_starts() {
    let host = Host::new(b"");
    host.compile(MODULE);
    host.instantiate();
    LOG.take();

    host.instantiate();
    assert_eq!(LOG.take(), ["drop instance", "start", "end"]);
    host.compile(MODULE);
    assert_eq!(LOG.take(), ["drop instance", "drop module", "start", "end"]);
    drop(host);
    assert_eq!(LOG.take(), ["drop module"]);
}

#[test]
fn output_files_hold_one_execution() {
    let host = Host::new(b"");
    assert_eq!([host.run(), host.run()], [[SUCCESS; 3]; 2]);
    assert_eq!(fs::read(&host.stdout).unwrap(), b"hi");
    host.instantiate();
    assert_eq!(fs::read(&host.stdout).unwrap(), b"");
}

#[test]
fn phases_out_of_order_fail() {
    let host = Host::new(b"");
    assert_eq!([host.instantiate(), host.execute()], [FAILURE; 2]);
    assert_eq!(host.run(), [SUCCESS; 3]);
    assert_eq!(host.execute(), FAILURE);
}

#[test]
fn a_failed_compilation_leaves_nothing_to_run() {
    let host = Host::new(b"");
    host.compile(MODULE);
    assert_eq!(host.compile(b"(module)"), FAILURE);
    assert_eq!(host.instantiate(), FAILURE);
}

#[test]
fn a_panic_or_a_non_zero_exit_is_a_failure() {
    for flags in ["--panic", "  --other   --exit-1 "] {
        let host = Host::new(flags.as_bytes());
        assert_eq!(host.run(), [SUCCESS, SUCCESS, FAILURE]);
    }
}

#[test]
fn bad_flags_give_a_null_state_that_every_call_refuses() {
    for flags in [b"nonsense".as_slice(), b"--\xff"] {
        let host = Host::new(flags);
        assert!(host.state.is_null());
        assert_eq!(host.run(), [FAILURE; 3]);
    }
}

#[test]
fn code_size_is_given_only_when_known() {
    let host = Host::new(b"");
    assert_eq!(host.code_size(), None);
    host.compile(MODULE);
    assert_eq!(host.code_size(), Some(42));
    assert_eq!(host.compile(COMPONENT), SUCCESS);
    assert_eq!(host.code_size(), None);
}
