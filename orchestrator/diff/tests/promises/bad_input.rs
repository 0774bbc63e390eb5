//! Files that cannot be compared get an error, never a panic.

use std::fs::File;
use std::panic;
use std::path::Path;

use etalon_diff::{Error, compare_files};
use etalon_support::Fault;
use tempfile::{NamedTempFile, TempDir};

use crate::components::COMPONENT;
use crate::elf::SOURCE;
use crate::support::{CPP_NAME, RUST_NAME, Report, library, patched, try_compare, wasm};

const MUTANTS: u64 = 600;

fn module() -> Vec<u8> {
    wasm(&format!(
        r#"(module $sample
            (import "bench" "start" (func $start))
            (memory 1) (table 2 funcref) (global (mut i32) (i32.const 4096)) (tag)
            (elem (i32.const 0) ${RUST_NAME} ${CPP_NAME})
            (func ${RUST_NAME} (param i32) (result i32) (local i64)
                local.get 0 (block (param i32) (result i32) i32.load offset=1024)
                i32.const 1 call_indirect (param i32) (result i32))
            (func ${CPP_NAME} (export "run") (param i32) (result i32)
                call $start i32.const 1030 v128.load i32x4.extract_lane 1 call ${RUST_NAME})
            (data $.rodata (i32.const 1024) "/src/main.c\00Mar  7 2025\00\00\04\00\00")
            (@custom ".debug_str" "/home/ann/src\00") (@custom "build_id" "\02\ab\cd")
            (@producers (processed-by "clang" "20.1.0")))"#
    ))
}

/// Compares in both directions. Either outcome will do, but damage must not pass for identity.
fn survives(original: &[u8], damaged: &[u8], what: &str) -> bool {
    let attempt = |a, b| match try_compare(a, b) {
        Ok(difference) => {
            assert_eq!(difference.is_identical(), a == b);
            Report::new(difference);
            true
        }
        Err(error) => {
            assert!(matches!(error, Error::Malformed { .. }), "{error}");
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            false
        }
    };
    panic::catch_unwind(|| attempt(original, damaged) & attempt(damaged, original))
        .unwrap_or_else(|_| panic!("{what} caused a panic"))
}

fn mutate(original: &[u8]) {
    // Most of an ELF file is padding, which is not worth a mutant.
    let busy = |&i: &usize| original[i.saturating_sub(8)..=i].iter().any(|&x| x != 0);
    let offsets: Vec<_> = (0..original.len()).filter(busy).collect();
    let compared = (0..MUTANTS).filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut mutant = original.to_vec();
        for _ in 0..random.usize(1..=3) {
            let rest = &mut mutant[offsets[random.usize(..offsets.len())]..];
            match random.u8(..5) {
                0 => rest.iter_mut().take(8).for_each(|byte| *byte = 0xff),
                1 => rest[0] = 0,
                2 => rest[0] = random.u8(..),
                _ => rest[0] ^= 1 << random.u8(..8),
            }
        }
        survives(original, &mutant, &format!("seed {seed}"))
    });
    let compared = compared.count() as u64;
    assert!(
        (MUTANTS / 20..MUTANTS).contains(&compared),
        "mutants must reach both the comparison and the errors; {compared} were compared"
    );
}

#[test]
fn mutated_modules_never_panic() {
    mutate(&module());
}

#[test]
fn mutated_components_never_panic() {
    mutate(&wasm(COMPONENT));
}

#[test]
fn mutated_libraries_never_panic() {
    mutate(&library(SOURCE, &["-g"]));
}

#[test]
fn mutated_object_files_never_panic() {
    mutate(&library(SOURCE, &["-c"]));
}

#[test]
fn truncated_wasm_never_panics() {
    for original in [module(), wasm(COMPONENT)] {
        for length in 0..original.len() {
            survives(&original, &original[..length], &format!("length {length}"));
        }
    }
}

#[test]
fn truncated_elf_is_an_error() {
    let original = library(SOURCE, &[]);
    for length in (4..original.len()).step_by(37) {
        let what = format!("length {length}");
        assert!(!survives(&original, &original[..length], &what), "{what}");
    }
}

#[test]
fn malformed_file_is_named_in_the_error() {
    let original = module();
    let error = try_compare(&original, &original[..40]).unwrap_err();
    assert_eq!(error.fault(), Fault::Input);
    let message = error.to_string();
    assert!(message.contains("/b is cut short"), "{message}");
}

#[test]
fn unknown_instruction_is_an_error_even_in_equal_files() {
    let module = wasm("(module (func nop nop nop))");
    let broken = patched(&module, b"\x01\x01\x01\x0b", b"\x01\xff\x01\x0b");
    let outcome = try_compare(&broken, &broken);
    assert!(matches!(outcome, Err(Error::Malformed { .. })));
}

#[test]
fn missing_file_and_folder_are_errors() {
    let folder = TempDir::new().unwrap();
    let error = |path: &Path| compare_files(path, path).unwrap_err();
    let missing = error(&folder.path().join("missing"));
    assert!(matches!(missing, Error::Unreadable { .. }));
    assert!(matches!(error(folder.path()), Error::NotAFile { .. }));
}

#[test]
fn huge_file_is_refused_before_it_is_read() {
    let file = NamedTempFile::new().unwrap();
    File::set_len(file.as_file(), 1 << 30).unwrap();
    let outcome = compare_files(file.path(), file.path());
    assert!(matches!(outcome, Err(Error::TooLarge { .. })));
}
