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
