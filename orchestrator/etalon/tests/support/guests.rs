//! Small modules that a test writes.

use super::Sandbox;

pub(crate) const START: &str = "(call $start)";
pub(crate) const END: &str = "(call $end)";

/// Writes a module whose `_start` has this body. `(call $print STREAM)` prints "hello".
pub(crate) fn guest(sandbox: &Sandbox, name: &str, body: &str) {
    let text = format!(
        r#"(module
            (import "bench" "start" (func $start))
            (import "bench" "end" (func $end))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 20)
            (data (i32.const 0) "\10\00\00\00\06\00\00\00\00\00\00\00\00\00\00\00hello\n")
            (func $print (param i32) (drop (call $write (local.get 0) (i32.const 0) (i32.const 1) (i32.const 8))))
            (func (export "_start") {body}))"#
    );
    sandbox.write(format!("{name}.wasm"), wat::parse_str(text).unwrap());
}

/// A module that spends 70% of its measured region in `heavy` and 30% in `light`, and as long again
/// outside it.
pub(crate) fn split(steps: u32) -> Vec<u8> {
    let spin = |name: &str, tenths: u32| {
        format!(
            "(func ${name} (local $x i64) (local $i i32) (local.set $x (global.get $g))
               (loop (local.set $x (i64.add (i64.mul (local.get $x) (local.get $x)) (i64.const 1)))
                 (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {}))))
               (global.set $g (local.get $x)))",
            steps / 10 * tenths
        )
    };
    let text = format!(
        r#"(module (import "bench" "start" (func $start)) (import "bench" "end" (func $end))
             (memory (export "memory") 1) (global $g (mut i64) (i64.const 1)) {} {} {}
             (func $main (export "_start") (call $outside) (call $start) (call $heavy) (call $light) (call $end)))"#,
        spin("heavy", 7),
        spin("light", 3),
        spin("outside", 10)
    );
    wat::parse_str(text).unwrap()
}
