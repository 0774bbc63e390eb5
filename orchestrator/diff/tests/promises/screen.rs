//! `Report::new` checks the size and the characters of every screen. These are the hard cases.

use std::fs;

use etalon_diff::compare_files;
use tempfile::TempDir;

use crate::support::{Report, compare, edited, library, modules, patched};

#[test]
fn modules_that_differ_everywhere_fit_one_screen() {
    let program = |n: usize| {
        let long = "long".repeat(100);
        let body = format!("i64.const {n} drop ").repeat(50);
        let parts = (0..300).map(|i| {
            format!(
                r#"(func $f{i}{long} {body}) (@custom "c{i}{long}" "{n}")
                   (data $d{i}{long} "/home/u{n}/{long}.c\002025-03-0{n}\0010:00:0{n}\00word{n}")"#
            )
        });
        let parts: String = parts.into_iter().collect();
        format!(r#"$m{n} {parts} (@producers (processed-by "clang" "{n}{long}"))"#)
    };
    let report = modules(&program(1), &program(2));
    report
        .says("Code differs in 300 functions: another compiler version")
        .says("Data: 300 differ")
        .says("- i64.const 1")
        .says("+ i64.const 2");
    let listed = report.json["functions"]["changes"].as_array().unwrap();
    assert_eq!(listed.len(), 200);
}

#[test]
fn long_values_are_clipped_around_their_difference() {
    let long = "/folder".repeat(200);
    let program = format!(r#"(data "{long}/ann{long}/main.c")"#);
    edited(&program, "ann", "bob").says("/ann/").says("/bob/");
}

#[test]
fn control_characters_in_wasm_names_are_escaped() {
    let name = r"red\1b[31m\n\u{202e}\u{9b}";
    let program = format!(
        r#"(func (@name "{name}") nop) (func $caller call 0 nop) (data (@name "{name}") "nop")
           (@custom "{name}" "nop") (@producers (processed-by "{name}" "nop"))"#
    );
    let report = edited(&program, "nop", "return");
    report
        .says(r"red\u{1b}[31m\n\u{202e}\u{9b}")
        .omits("\u{202e}");
    assert!(!report.json.to_string().contains(['\u{202e}', '\u{9b}']));
}

#[test]
fn control_characters_in_elf_names_are_escaped() {
    let [a, b] = [1, 2].map(|n| {
        let source = format!("static int marker(void) {{ return {n}; }} void *p = marker;");
        patched(&library(&source, &[]), b"marker", b"\x1b[2J\n\xff")
    });
    compare(&a, &b).says(r"\u{1b}[2J\n");
}

#[test]
fn control_characters_in_file_names_are_escaped() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(format!("{}\x1b[2J\n", "x".repeat(200)));
    let error = compare_files(&path, &path).unwrap_err().to_string();
    assert!(!error.contains(char::is_control), "{error:?}");
    fs::write(&path, "text").unwrap();
    Report::new(compare_files(&path, &path).unwrap()).says(r"x\u{1b}[2J\n");
}
