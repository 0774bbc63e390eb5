//! What is asked of an ordinary program is checked before any engine is built.

use crate::support::Sandbox;
use crate::support::measuring::{records, scripted};

const LIBRARY: &str =
    r#"(module (func (export "add") (param i32 f64)) (func (export "lanes") (param v128)))"#;

#[test]
fn a_module_that_cannot_run_as_asked_is_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.wat", LIBRARY);
    sandbox.write("app.wat", r#"(module (func (export "_start")))"#);
    sandbox.write("component.wat", "(component)");
    sandbox.write("typo.wat", "(module\n  (func i32.cnst 1))");
    sandbox.write("cut.wasm", &wat::parse_str(LIBRARY).unwrap()[..18]);
    let long = format!("app.wat --arg {}", "x".repeat(70_000));
    for (words, cause) in [
        (
            "lib.wat",
            "no `_start`; build it as a WASI command, or name a function with --invoke (it exports add, lanes)",
        ),
        (
            "lib.wat --invoke ad",
            "no function `ad`; did you mean `add`?",
        ),
        ("lib.wat --invoke 'add(1, 2)'", "each argument with --arg"),
        (
            "lib.wat --invoke add --arg 1",
            "`add` takes (i32, f64), and is given 1",
        ),
        (
            "lib.wat --invoke add --arg 1.5 --arg 1",
            "\"1.5\" is no i32",
        ),
        ("lib.wat --invoke add --arg 4294967296 --arg 1", "is no i32"),
        (
            "lib.wat --invoke add --arg 1 --arg one",
            "\"one\" is no f64",
        ),
        (
            "lib.wat --invoke lanes --arg 1",
            "only numbers can be passed",
        ),
        ("component.wat", "a component without markers"),
        (
            "component.wat --arg 1 --phase process",
            "only a core module can be given arguments",
        ),
        ("typo.wat", "typo.wat:2:9"),
        ("cut.wasm --arg 1", "not whole WebAssembly"),
        ("app.wat --stdin gone", "--stdin: cannot read gone"),
        ("app.wat --stdin /dev/zero", "not a regular file"),
        ("app.wat --guest-env NAME", "NAME=VALUE"),
        (&long, "over the limit of 64 KiB"),
    ] {
        sandbox.run(&format!("run {words}")).exits(2).says(cause);
    }
}

#[test]
fn a_module_that_is_only_compiled_needs_no_entry_and_is_not_rewritten() {
    let sandbox = scripted();
    sandbox.write("lib.wasm", wat::parse_str(LIBRARY).unwrap());
    let words = "run lib.wasm -e fake.so --processes 1 --stop-after compilation --format json";
    assert!(sandbox.run(words).exits(0).json()["modules"][0]["rewritten_sha256"].is_null());
}

#[test]
fn runs_with_other_arguments_are_never_compared_or_pooled() {
    let sandbox = scripted();
    sandbox.write("lib.wat", format!("\u{feff}{LIBRARY}\r\n"));
    let run = |number: u32, more: &str| {
        sandbox.run(&format!(
            "run lib.wat -e fake.so --processes 2 --invoke add --arg {number} --arg 1 {more}"
        ))
    };
    run(1, "--save one").exits(0);
    run(2, "--save two").exits(0);
    sandbox.run("report one two").says("lib is left out");
    run(2, "--save one --resume").exits(2).says("cannot resume");

    let header = &records(&sandbox.path("one"), "header")[0];
    let module = &header["benchmarks"][0];
    assert_eq!(module["sha256"], sandbox.shell("sha256sum lib.wat")[..64]);
    assert_eq!(module["rewritten_sha256"].as_str().unwrap().len(), 64);
    assert_eq!(header["schema"], 2);
}

#[test]
fn a_page_states_the_command_without_its_secrets() {
    let sandbox = scripted();
    sandbox.write("app.wat", r#"(module (func (export "_start")))"#);
    sandbox
        .run("run app.wat -e fake.so --guest-env A=secret --guest-env=B=secret=x --arg https://me:secret@example.org --processes 1 --format html")
        .says("A=...")
        .says("B=...")
        .never_says("secret");
}
