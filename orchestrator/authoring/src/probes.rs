//! The small modules with which an engine's library is checked.

use itertools::Itertools;

/// The file that [`Probe::File`] opens and prints. [`Probe::Input`] is given it as standard input.
pub(crate) const FILE: (&str, &str) = ("input.txt", "from the working directory\n");
/// What [`Probe::Hello`] prints on its two streams.
pub(crate) const HELLO: [&str; 2] = ["out\n", "err\n"];

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub(crate) enum Probe {
    Hello,
    /// It calls no marker.
    Unmarked,
    WorkInside,
    /// It works before the first marker and after the second.
    WorkOutside,
    /// It works in its start function.
    WorkAtStart,
    /// It has much code, which never runs.
    Large,
    Trap,
    Exit,
    ExitZero,
    File,
    Input,
    /// It prints its environment.
    Variables,
    /// It traps if its global or its memory has been written before.
    Fresh,
}

const MARKERS: &str = "(call $start) (call $end)";

/// Addresses 0 to 15 are for calls' arguments and results, and 1024 on for what is read.
const PRELUDE: &str = r#"
    (import "bench" "start" (func $start))
    (import "bench" "end" (func $end))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_sizes_get" (func $sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_get" (func $variables (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "path_open"
        (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
    (memory (export "memory") 2)
    (data (i32.const 32) "out\nerr\ninput.txt")
    (global $state (mut i32) (i32.const 0))
    (func $buffer (param $address i32) (param $length i32)
        (i32.store (i32.const 0) (local.get $address))
        (i32.store (i32.const 4) (local.get $length)))
    (func $print (param $stream i32) (param $address i32) (param $length i32)
        (call $buffer (local.get $address) (local.get $length))
        (drop (call $write (local.get $stream) (i32.const 0) (i32.const 1) (i32.const 8))))
    (func $work (local $step i32) (local $value i32)
        (local.set $value (global.get $state))
        (loop
            (local.set $value (i32.add (i32.mul (local.get $value) (local.get $value)) (local.get $step)))
            (br_if 0 (i32.lt_u (local.tee $step (i32.add (local.get $step) (i32.const 1))) (i32.const 5000000))))
        (i32.store (i32.const 16) (local.get $value)))"#;

/// Runtimes number their preopened folders differently, so it tries the first few.
const PRINT_FILE: &str = "(local $folder i32) (local.set $folder (i32.const 8))
    (call $start)
    (loop
        (if (i32.eqz (call $open (local.get $folder) (i32.const 0) (i32.const 40) (i32.const 9)
                (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 12)))
            (then
                (call $buffer (i32.const 1024) (i32.const 1024))
                (drop (call $read (i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 8)))
                (call $print (i32.const 1) (i32.const 1024) (i32.load (i32.const 8))))
            (else (br_if 1 (i32.ge_u (local.tee $folder (i32.sub (local.get $folder) (i32.const 1))) (i32.const 3))))))
    (call $end)";

const PRINT_INPUT: &str = "(call $start) (call $end)
    (call $buffer (i32.const 1024) (i32.const 1024))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
    (call $print (i32.const 1) (i32.const 1024) (i32.load (i32.const 8)))";

const PRINT_VARIABLES: &str = "(call $start) (call $end)
    (drop (call $sizes (i32.const 16) (i32.const 20)))
    (drop (call $variables (i32.const 1024) (i32.const 8192)))
    (call $print (i32.const 1) (i32.const 8192) (i32.load (i32.const 20)))";

const REQUIRE_FRESH: &str = "(call $start) (call $end)
    (if (i32.or (global.get $state) (i32.load (i32.const 70000))) (then unreachable))
    (global.set $state (i32.const 1))
    (i32.store (i32.const 70000) (i32.const 1))";

impl Probe {
    pub(crate) fn text(self) -> String {
        let body = match self {
            Self::Hello => format!(
                "{MARKERS} (call $print (i32.const 1) (i32.const 32) (i32.const 4))
                 (call $print (i32.const 2) (i32.const 36) (i32.const 4))"
            ),
            Self::Unmarked => String::new(),
            Self::WorkInside => "(call $start) (call $work) (call $end)".into(),
            Self::WorkOutside => format!("(call $work) {MARKERS} (call $work)"),
            Self::WorkAtStart | Self::Large => MARKERS.into(),
            Self::Trap => format!("{MARKERS} unreachable"),
            Self::Exit => format!("{MARKERS} (call $exit (i32.const 3))"),
            Self::ExitZero => format!("{MARKERS} (call $exit (i32.const 0)) unreachable"),
            Self::File => PRINT_FILE.into(),
            Self::Input => PRINT_INPUT.into(),
            Self::Variables => PRINT_VARIABLES.into(),
            Self::Fresh => REQUIRE_FRESH.into(),
        };
        let fields = match self {
            Self::WorkAtStart => "(start $work)".into(),
            Self::Large => (0..500).map(filler).join("\n"),
            _ => String::new(),
        };
        format!(r#"{PRELUDE} (func (export "_start") {body}) {fields}"#)
    }
}

fn filler(number: u32) -> String {
    let step = |offset| {
        format!("local.get 0 i32.load offset={offset} i32.xor i32.const {number} i32.rotl")
    };
    format!(
        r#"(func (export "f{number}") (param i32) (result i32) local.get 0 {})"#,
        (0..40).map(step).join(" ")
    )
}
