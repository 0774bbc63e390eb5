//! The usual reasons why two builds of a module differ.

use crate::support::{Report, edited, modules};

fn strings(a: &str, b: &str) -> Report {
    let program = |text| format!(r#"(memory 1) (data $.rodata (i32.const 1024) "{text}\00")"#);
    modules(&program(a), &program(b))
}

#[test]
fn embedded_path_is_recognised() {
    strings("/home/ann/zlib/inflate.c", "/build/zlib/inflate.c")
        .concludes("Data differs in `.rodata`: an embedded path")
        .says("A: /home/ann/zlib/inflate.c\n  B: /build/zlib/inflate.c")
        .comparable(false);
}

#[test]
fn path_is_recognised_among_rust_strings_which_have_no_terminator() {
    strings(
        "index out of range/home/ann/src/lib.rscapacity overflow",
        "index out of range/home/bob/src/lib.rscapacity overflow",
    )
    .suspects(&["path"]);
}

#[test]
fn embedded_date_is_recognised_in_its_common_spellings() {
    for (a, b) in [
        ("Mar  7 2025", "Nov 21 2026"),
        ("2025-03-07", "2026-11-21"),
        ("2025-03-07T10:00:00Z", "2025-03-07T10:00:09Z"),
        (
            "Fri Mar  7 10:00:00 UTC 2025",
            "Fri Mar  7 10:00:09 UTC 2025",
        ),
        (
            "Fri, 07 Mar 2025 10:00:00 +0100",
            "Sat, 08 Mar 2025 10:00:00 +0100",
        ),
    ] {
        strings(&format!("built on {a}"), &format!("built on {b}"))
            .suspects(&["date"])
            .says(&format!("A: {a}\n  B: {b}\n"));
    }
}

#[test]
fn embedded_time_is_recognised() {
    strings("built at 09:15:02", "built at 17:40:59").suspects(&["time"]);
}

#[test]
fn path_and_date_that_did_not_change_are_not_blamed() {
    strings(
        r"/src/main.c\00Mar  7 2025\00fast mode",
        r"/src/main.c\00Mar  7 2025\00slow mode",
    )
    .suspects(&["string"])
    .says("B: slow mode");
}

#[test]
fn longer_path_does_not_implicate_code_whose_addresses_it_shifts() {
    let program = |path: &str| {
        let greeting = 1024 + path.len() + 1;
        format!(
            r#"(memory 1) (func $greeting (result i32) i32.const {greeting})
               (data $.rodata (i32.const 1024) "{path}\00hello, world\00")"#
        )
    };
    modules(&program("/src/a.c"), &program("/home/ann/src/a.c"))
        .concludes("Data differs in `.rodata`: an embedded path")
        .lists("functions", &[])
        .comparable(false);
}

#[test]
fn path_in_debug_information_keeps_measurements_comparable() {
    let program = r#"(func nop) (@custom ".debug_str" "main\00/home/ann/zlib\00")"#;
    edited(program, "/home/ann", "/build")
        .concludes("Only debug information differs: an embedded path")
        .comparable(true);
}

#[test]
fn reordered_functions_are_recognised() {
    let one = "(func $one nop)";
    let two = "(func $two return)";
    let main = "(func $main call $one call $two)";
    modules(&[one, two, main].concat(), &[two, one, main].concat())
        .concludes("The layout differs: reordered functions")
        .says("A: one before two\n  B: two before one")
        .lists("functions", &[])
        .comparable(false);
}

#[test]
fn reordered_functions_are_recognised_without_names() {
    modules(
        "(func nop) (func return) (func call 0 call 1)",
        "(func return) (func nop) (func call 1 call 0)",
    )
    .concludes("The layout differs: reordered functions");
}

#[test]
fn another_compiler_version_is_recognised() {
    let program = |version, body| {
        format!(r#"(func $f {body}) (@producers (processed-by "rustc" "{version}"))"#)
    };
    let old = program("1.90.0 (1159e78c4 2025-09-14)", "nop");
    modules(&old, &program("1.91.0 (f8297e351 2025-10-28)", "return"))
        .concludes("Code differs in `f`: another compiler version")
        .says("B: rustc 1.91.0")
        .comparable(false);
    modules(&old, &program("1.91.0", "nop"))
        .concludes("Only producers differ: another compiler version")
        .comparable(true);
}

#[test]
fn name_of_the_output_file_is_recognised() {
    edited("$a.wasm (func nop)", "a.wasm", "b.wasm")
        .suspects(&["output-name"])
        .comparable(true);
}

#[test]
fn another_build_id_is_recognised() {
    edited(r#"(@custom "build_id" "\02\ab\cd")"#, "cd", "ef")
        .suspects(&["build-id"])
        .says("B: abef")
        .comparable(true);
}

#[test]
fn number_before_a_string_is_not_taken_for_a_changed_string() {
    strings(r"\00\00sorting", "Y@sorting").suspects(&[]);
    strings("/src/main.c", "/a/src/main.c").suspects(&["path"]);
}
