//! Shared libraries, by section and symbol.

use crate::support::{CPP_NAME, RUST_NAME, Report, compare, library, patched};

pub(crate) const SOURCE: &str = r#"
    int weights[4] = {1, 2, 3, 4};
    __attribute__((noinline)) static int scale(int x) { return x * 1234; }
    int run(int x) { return scale(x) + weights[x]; }
    const char *origin(void) { return "/home/ann/lib.c"; }
    const char *built(void) { return "Mar  7 2025"; }
"#;

fn edited(source: &str, from: &str, to: &str) -> Report {
    assert!(source.contains(from));
    compare(
        &library(source, &[]),
        &library(&source.replace(from, to), &[]),
    )
}

#[test]
fn two_builds_of_one_source_are_identical() {
    let report = compare(&library(SOURCE, &[]), &library(SOURCE, &[]));
    assert!(report.difference.is_identical(), "{}", report.text);
}

#[test]
fn changed_function_is_named_under_its_section() {
    edited(SOURCE, "1234", "1235")
        .concludes("Code differs in `scale`")
        .lists("sections", &[".text", ".note.gnu.build-id"])
        .says("First difference in `scale`")
        .comparable(false);
}

#[test]
fn changed_variable_is_named() {
    edited(SOURCE, "3, 4", "3, 5")
        .concludes("Data differs in `weights`")
        .comparable(false);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn grown_function_does_not_implicate_those_that_it_moves() {
    edited(SOURCE, "x * 1234", "x * 1234 / (x + 77) % (x - 9)").lists("functions", &["scale"]);
}

#[test]
fn rust_and_cpp_symbols_are_demangled() {
    for (symbol, name) in [
        (RUST_NAME, "blake3::portable::compress"),
        (CPP_NAME, "image::Decoder::read(int)"),
    ] {
        let source = format!(r#"int f(void) __asm__("{symbol}"); int f(void) {{ return 77; }}"#);
        edited(&source, "77", "78").lists("functions", &[name]);
    }
}

#[test]
fn embedded_path_is_recognised() {
    edited(SOURCE, "/home/ann", "/home/bob")
        .suspects(&["path"])
        .says("B: /home/bob/lib.c")
        .comparable(false);
}

#[test]
fn embedded_date_is_recognised() {
    edited(SOURCE, "Mar  7", "Nov 21").suspects(&["date"]);
}

#[test]
fn library_search_path_is_recognised() {
    compare(
        &library(SOURCE, &["-Wl,-rpath,/home/ann/lib"]),
        &library(SOURCE, &["-Wl,-rpath,/home/bob/lib"]),
    )
    .suspects(&["path"])
    .comparable(false);
}

#[test]
fn reordered_functions_are_recognised() {
    let one = "int one(int x) { return x * 77; }";
    let two = "int two(int x) { return x / 1234; }";
    compare(
        &library(&[one, two].concat(), &[]),
        &library(&[two, one].concat(), &[]),
    )
    .concludes("The layout differs: reordered functions")
    .comparable(false);
}

#[test]
fn another_compiler_version_is_recognised() {
    let source = format!(r#"{SOURCE} __asm__(".ident \"clang version 20.1.0\"");"#);
    edited(&source, "20.1.0", "21.1.4")
        .suspects(&["compiler"])
        .says("B: clang version 21.1.4")
        .comparable(true);
}

#[test]
fn another_architecture_is_recognised() {
    const MACHINE: usize = 18;
    const RISC_V: u8 = 243;
    let a = library(SOURCE, &[]);
    let mut b = a.clone();
    b[MACHINE] = RISC_V;
    compare(&a, &b)
        .suspects(&["architecture"])
        .comparable(false);
}

#[test]
fn another_build_id_is_recognised() {
    compare(
        &library(SOURCE, &["-Wl,--build-id=0x01020304"]),
        &library(SOURCE, &["-Wl,--build-id=0x01020305"]),
    )
    .concludes("Only build ids differ: another build id")
    .comparable(true);
}

#[test]
fn build_folder_in_debug_information_keeps_measurements_comparable() {
    compare(&library(SOURCE, &["-g"]), &library(SOURCE, &["-g"]))
        .says("Only debug information")
        .suspects(&["path"])
        .comparable(true);
}

#[test]
fn stripping_keeps_measurements_comparable() {
    compare(&library(SOURCE, &["-g"]), &library(SOURCE, &["-s"]))
        .says("Only debug information, names")
        .comparable(true);
}

#[test]
fn names_alone_keep_measurements_comparable() {
    let a = library(SOURCE, &[]);
    compare(&a, &patched(&a, b"scale", b"times"))
        .concludes("Only names differ: a renamed function")
        .comparable(true);
}

#[test]
fn renamed_export_is_more_than_a_name() {
    edited(SOURCE, "origin", "source").comparable(false);
}

#[test]
fn changed_program_header_is_not_hidden_by_equal_sections() {
    compare(
        &library(SOURCE, &["-Wl,-z,noexecstack"]),
        &library(SOURCE, &["-Wl,-z,execstack", "-g"]),
    )
    .says("headers or loaded segments")
    .comparable(false);
}

#[test]
fn object_files_are_compared_by_symbol() {
    let flags = ["-c", "-ffunction-sections"];
    compare(
        &library(SOURCE, &flags),
        &library(&SOURCE.replace("1234", "1235"), &flags),
    )
    .concludes("Code differs in `scale`");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn longer_path_does_not_implicate_the_code_that_uses_it() {
    edited(SOURCE, "/home/ann", "/home/ann/projects/benchmarks/nightly")
        .concludes("Data differs: an embedded path");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn moved_jump_tables_and_imports_implicate_no_function() {
    let switch = |name: &str| {
        let cases: String = (0..9)
            .map(|n| format!("case {n}: return {name}{n}(x) + {n};"))
            .collect();
        let imports: String = (0..9).map(|n| format!("int {name}{n}(int);")).collect();
        format!("{imports} int {name}(int x) {{ switch (x) {{ {cases} }} return 0; }}")
    };
    let one = switch("one");
    let two = switch("two");
    compare(
        &library(&format!("{one}{two}"), &["-fno-plt"]),
        &library(&format!("{two}{one}"), &["-fno-plt"]),
    )
    .concludes("The layout differs: reordered functions");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn changed_function_without_a_symbol_is_not_taken_for_a_move() {
    let grown = SOURCE.replace("x * 1234", "x * 1234 / (x + 77) % (x - 9)");
    compare(&library(SOURCE, &["-s"]), &library(&grown, &["-s"])).concludes("Code differs");
}

#[test]
fn symbols_that_differ_only_in_their_units_hash_are_listed_and_point_to_hash_order() {
    let build = |name: &str, hash: u32| {
        let symbol = format!("_RINvCs1a_4core{name}hECs2b_9some_wasi.llvm.{hash}");
        let source = format!(
            "__attribute__((noinline)) static int f(int x) __asm__(\"{symbol}\");\n\
             static int f(int x) {{ return x * 1234; }} int run(int x) {{ return f(x) + 1; }}"
        );
        library(&source, &[])
    };
    compare(&build("4swap", 111), &build("4swap", 222))
        .concludes("Only names differ: signs of a hash map's order")
        .lists("renamed", &["core::swap::<u8>"])
        .says("in 1 codegen unit of `some_wasi`")
        .comparable(true);
    compare(&build("4swap", 111), &build("4drop", 222))
        .concludes("Only names differ: a renamed function");
}
