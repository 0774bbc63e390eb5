//! What `validate` learns by running a module.

use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, real_engine};

/// Prints some bytes that the given WASI function writes at address 16.
fn printer(import: &str, parameters: &str, arguments: &str) -> Vec<u8> {
    let text = format!(
        r#"(module (import "bench" "start" (func $start)) (import "bench" "end" (func $end))
            (import "wasi_snapshot_preview1" "{import}" (func $get (param {parameters}) (result i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\08")
            (func (export "_start") {START} {END} (drop (call $get {arguments}))
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn misused_markers_and_output_that_varies_are_faults_and_a_short_region_is_a_warning() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "reversed", &format!("{END} {START}"));
    guest(
        &sandbox,
        "short",
        &format!("{START} {END} (call $print (i32.const 1))"),
    );
    sandbox.write(
        "random.wasm",
        printer("random_get", "i32 i32", "(i32.const 16) (i32.const 8)"),
    );
    let validate = |words: &str| {
        sandbox.run_without_docker(&format!("validate {words} -e {}", real_engine("wasmi")))
    };
    validate("reversed.wasm")
        .exits(1)
        .says("`bench.end` before `bench.start`");
    validate("random.wasm").exits(1).says("not deterministic");
    validate("short.wasm")
        .exits(0)
        .says("too short")
        .never_says("prints nothing");
    validate("short.wasm --strict")
        .exits(1)
        .says("refused by --strict");
    sandbox.write("short.stdout.expected", "goodbye\n");
    validate("short.wasm").exits(1).says("- goodbye");
    validate("absent.wasm").exits(2).says("absent.wasm");
    sandbox
        .run_without_docker("validate reversed.wasm --no-run")
        .exits(0);
}

#[test]
fn a_recipe_must_state_the_features_that_its_module_needs() {
    let sandbox = Sandbox::with_image();
    guest(
        &sandbox,
        "benchmarks/vector/made",
        &format!("{START} (drop (i32x4.splat (i32.const 1))) {END}"),
    );
    for (features, code) in [("", 1), ("simd", 0)] {
        sandbox.recipe(
            "vector",
            &["cp made.wasm $OUT"],
            &format!("features: [{features}]"),
        );
        sandbox
            .run("validate vector --no-run")
            .exits(code)
            .says("simd");
    }
}
