//! `etalon diff`.

use std::fs;

use crate::support::Sandbox;

/// `a.wasm`, and three modules to compare it with.
fn modules() -> Sandbox {
    let sandbox = Sandbox::new();
    for (file, name, value) in [
        ("a.wasm", "answer", 42),
        ("same.wasm", "answer", 42),
        ("changed.wasm", "answer", 43),
        ("renamed.wasm", "reply", 42),
    ] {
        let text = format!("(module (func ${name} (result i32) i32.const {value}))");
        sandbox.write(file, wat::parse_str(text).unwrap());
    }
    sandbox
}

#[test]
fn exit_code_tells_identical_files_from_different_ones() {
    let sandbox = modules();
    sandbox
        .run("diff a.wasm same.wasm")
        .exits(0)
        .says("The files are identical");
    sandbox
        .run("diff a.wasm changed.wasm")
        .exits(1)
        .says("Code differs in `answer`")
        .says("+ i32.const 43");
}

#[test]
fn json_says_that_a_renamed_function_keeps_measurements_comparable() {
    let ran = modules().run("diff a.wasm renamed.wasm --format json");
    let json = ran.exits(1).json();
    assert_eq!(json["schema"], 1);
    assert_eq!(json["identical"], false);
    assert_eq!(json["comparable"], true);
    assert_eq!(json["b"]["path"], "renamed.wasm");
}

#[test]
fn output_file_takes_the_place_of_standard_output() {
    let sandbox = modules();
    let printed = sandbox.run("diff a.wasm changed.wasm").stdout;
    let ran = sandbox.run("diff a.wasm changed.wasm -o why.txt").exits(1);
    let written = fs::read_to_string(sandbox.path("why.txt")).unwrap();
    assert_eq!((written, ran.stdout), (printed, String::new()));
}

#[test]
fn bad_input_exits_with_2_and_names_the_file() {
    let sandbox = modules();
    sandbox.write("cut.wasm", b"\0asm\x01\0\0\0\x01\x7f");
    for (words, message) in [
        ("a.wasm cut.wasm", "cut.wasm is cut short or malformed Wasm"),
        ("missing.wasm a.wasm", "cannot read missing.wasm"),
        ("a.wasm benchmarks", "benchmarks is not a regular file"),
        ("a.wasm a.wasm -o no/why.txt", "cannot write no/why.txt"),
    ] {
        let ran = sandbox.run(&format!("diff {words}")).exits(2).says(message);
        assert_eq!(ran.stdout, "");
    }
}
