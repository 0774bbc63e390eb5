//! Modules, by section, function and data segment.

use crate::support::{CPP_NAME, RUST_NAME, compare, edited, modules, wasm};

const PROGRAM: &str = r#"
    (import "bench" "start" (func $start))
    (memory 1)
    (func $scale (param i32) (result i32) local.get 0 i32.const 3 i32.mul)
    (func $run (export "run") (result i32) call $start i32.const 1024 i32.load call $scale)
    (data $.rodata (i32.const 1024) "\01\02\03\04")"#;

#[test]
fn equal_modules_are_identical() {
    let report = modules(PROGRAM, PROGRAM);
    report.concludes("The files are identical").comparable(true);
    assert!(report.difference.is_identical());
}

#[test]
fn changed_function_is_named_and_disassembled() {
    let report = edited(PROGRAM, "i32.mul", "i32.shl");
    report
        .concludes("Code differs in `scale`")
        .comparable(false)
        .lists("sections", &["code"])
        .lists("functions", &["scale"])
        .says("    i32.const 3\n  - i32.mul\n  + i32.shl\n    end\n");
    assert!(!report.difference.is_identical());
}

#[test]
fn changed_constant_is_not_taken_for_a_moved_address() {
    edited(
        PROGRAM,
        "i32.const 1024 i32.load",
        "i32.const 1025 i32.load",
    )
    .lists("functions", &["run"])
    .says("- i32.const 1024\n  + i32.const 1025");
}

#[test]
fn disassembly_names_callees() {
    let program = "(func $left nop) (func $right unreachable) (func $main call $left)";
    edited(program, "call $left", "call $right").says("- call left\n  + call right");
}

#[test]
fn disassembly_shows_changed_types_and_locals() {
    edited("(func $f (param i32))", "i32", "i64").says("+ (func (param i64))");
    edited("(func $f (local i32))", "i32", "i32 f64 f64").says("+ (local i32 f64*2)");
}

#[test]
fn disassembly_starts_near_a_difference_deep_in_a_function() {
    let padding = "nop ".repeat(5000);
    let program = format!("(func $f {padding} v128.const i64x2 1 2 i8x16.abs drop {padding})");
    edited(&program, "abs", "neg").says("- i8x16.abs\n  + i8x16.neg");
}

#[test]
fn rust_and_cpp_names_are_demangled() {
    let program = format!(
        "(func ${RUST_NAME} nop) (func $_RNvNtCs1234_5regex4exec4find nop) (func ${CPP_NAME} nop)"
    );
    edited(&program, "nop", "unreachable").lists(
        "functions",
        &[
            "blake3::portable::compress",
            "regex::exec::find",
            "image::Decoder::read(int)",
        ],
    );
}

#[test]
fn rust_function_is_matched_although_its_hash_changed() {
    let other = RUST_NAME.replace("0123", "9999");
    modules(
        &format!("(func ${RUST_NAME} nop)"),
        &format!("(func ${other} unreachable)"),
    )
    .concludes("Code differs in `blake3::portable::compress`: another Rust symbol hash");
}

#[test]
fn function_without_a_name_goes_by_its_export_or_index() {
    edited(
        r#"(func (export "go") nop) (func nop nop)"#,
        "nop",
        "return",
    )
    .lists("functions", &["go", "func[1]"]);
}

#[test]
fn added_function_does_not_implicate_the_callers_that_it_renumbers() {
    edited(PROGRAM, "(func $scale", "(func $extra nop) (func $scale")
        .lists("functions", &["extra"])
        .says("only in B")
        .says("in 1 only indices or addresses shifted");
}

#[test]
fn changed_import_is_named() {
    edited(PROGRAM, r#""start""#, r#""begin""#)
        .comparable(false)
        .says("import bench.start")
        .says("import bench.begin");
}

#[test]
fn changed_data_is_shown_by_segment() {
    edited(PROGRAM, r"\03", r"\ff")
        .concludes("Data differs in `.rodata`")
        .comparable(false)
        .says("01 02 ff 04");
}

#[test]
fn changed_memory_size_is_shown_by_section() {
    edited(PROGRAM, "(memory 1)", "(memory 2)")
        .concludes("The files differ in `memory`")
        .comparable(false);
}

#[test]
fn debug_information_alone_keeps_measurements_comparable() {
    let debug = |info| format!(r#"{PROGRAM} (@custom ".debug_info" "{info}")"#);
    for other in [debug("two"), PROGRAM.into()] {
        modules(&debug("one"), &other)
            .concludes("Only debug information differs")
            .says("measurements stay comparable")
            .comparable(true);
    }
}

#[test]
fn names_alone_keep_measurements_comparable() {
    edited(PROGRAM, "$scale", "$triple")
        .concludes("Only names differ: a renamed function")
        .comparable(true);
    modules("(func $named nop)", "(func nop)")
        .concludes("Only names differ")
        .comparable(true);
}

#[test]
fn swapped_names_implicate_no_function_or_segment() {
    let program = |x, y| {
        format!(r#"(func ${x} nop) (func ${y} return) (data ${x} "left") (data ${y} "right")"#)
    };
    modules(&program("p", "q"), &program("q", "p"))
        .comparable(true)
        .lists("functions", &[])
        .lists("data", &[]);
}

#[test]
fn debug_information_does_not_hide_a_change_of_code() {
    let program = r#"(func $f nop) (@custom ".debug_info" "nop")"#;
    edited(program, "nop", "return")
        .comparable(false)
        .lists("sections", &["code", ".debug_info"]);
}

#[test]
fn renamed_export_is_more_than_a_name() {
    edited(PROGRAM, r#""run""#, r#""walk""#).comparable(false);
}

#[test]
fn unknown_custom_section_is_not_assumed_harmless() {
    edited(r#"(@custom "hints" "one")"#, "one", "two")
        .comparable(false)
        .lists("sections", &["custom hints"]);
}

#[test]
fn broken_name_section_leaves_a_module_readable() {
    let program = r#"(func nop) (@custom "name" "\01\7f\ff")"#;
    edited(program, "nop", "return").lists("functions", &["func[0]"]);
}

#[test]
fn padded_section_size_is_not_called_identical() {
    let padded = b"\0asm\x01\0\0\0\x05\x83\x00\x01\x00\x01";
    compare(&wasm("(module (memory 1))"), padded).says("Every section is the same");
}

#[test]
fn stripping_keeps_measurements_comparable() {
    let full = r#"(func $f nop) (@custom ".debug_info" "x") (@custom "target_features" "\00")"#;
    modules(full, "(func nop)")
        .concludes("Only debug information, names and producers differ")
        .comparable(true);
}
