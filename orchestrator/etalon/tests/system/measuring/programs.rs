//! Ordinary programs on real engines. The slow tier runs these again on all the others.

use crate::support::measuring::executions;
use crate::support::{Sandbox, real_engine, repository, rows};

const ONCE: &str = "--processes 1 --iterations-per-process 2";

/// It ends through `exit`, which never returns from `_start`.
const ECHO: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    for (int index = 0; index < count; index++) printf("[%s]", words[index]);
    printf(" %s %d ", getenv("GREETING"), getenv("WASM_BENCH_USE_SMALL_WORKLOAD") != NULL);
    for (int byte; (byte = getchar()) != EOF;) putchar(byte);
    fflush(stdout);
    _Exit(0);
}"#;

fn engine_names() -> &'static [&'static str] {
    match env!("CARGO_CRATE_NAME") {
        "slow" => &["wasmtime", "wazero", "v8", "spidermonkey", "wasmer"],
        _ => &["wasmi", "wamr", "wasm3"],
    }
}

fn engines() -> String {
    let option = |name: &&str| format!("-e {} -n {name} ", real_engine(name));
    engine_names().iter().map(option).collect()
}

#[test]
fn a_program_gets_its_arguments_variables_and_input_on_every_engine() {
    let sandbox = Sandbox::with_image();
    let keys = "args: [30, two words, '']\nguest_env: {GREETING: héllo}\nstdin: text";
    sandbox.recipe(
        "echo",
        &[
            "$CC $CFLAGS main.c -o $OUT/benchmark.wasm",
            "echo read >$OUT/text",
        ],
        keys,
    );
    sandbox.write("benchmarks/echo/main.c", ECHO);
    sandbox.write(
        "benchmarks/echo/default.stdout.expected",
        "[echo][30][two words][] héllo 0 read\n",
    );
    let engines = engines();
    let ran = sandbox
        .run(&format!(
            "run echo {engines} -e native {ONCE} --format json"
        ))
        .exits(0);
    let report = ran
        .says("echo has no markers, so all of `_start` is measured")
        .json();
    assert_eq!(
        executions(&report["summaries"], "nanoseconds").len(),
        engine_names().len() + 1
    );
    sandbox
        .run(&format!(
            "run echo {engines} -e native {ONCE} --phase process"
        ))
        .exits(0);

    // The recipe's expected output is for its own arguments.
    sandbox.write("other", "typed");
    let asked = "--arg -x --guest-env GREETING=a=b --stdin other --small-workload";
    sandbox
        .run(&format!(
            "run echo {engines} -e native {ONCE} {asked} --keep-logs"
        ))
        .exits(0);
    assert_eq!(
        sandbox.shell("cat stdout-echo-native.log"),
        "[echo][-x] a=b 1 typed"
    );

    sandbox.run("build echo -o out").exits(0);
    sandbox.write(
        "out/echo/default.small.stdout.expected",
        "[echo][-x] a=b 1 typed",
    );
    let by_path = sandbox.run(&format!(
        "run out/echo/benchmark.wasm {engines} {ONCE} {asked}"
    ));
    by_path.exits(0).never_says("no expected output");
}

#[test]
fn an_invoked_export_prints_its_results_and_a_reactor_is_initialised_first() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "sum.wat",
        r#"(module (global $base (mut i64) (i64.const 0))
             (func (export "_initialize") (global.set $base (i64.const 100)))
             (func (export "sum") (param i32 i64 f64) (result i64 i32)
               (i64.add (global.get $base) (i64.add (local.get 1) (i64.trunc_f64_s (local.get 2))))
               (local.get 0)))"#,
    );
    sandbox.write("sum.stdout.expected", "-9223372036854775698\n-1\n");
    let arguments = "--arg 0xffffffff --arg -9223372036854775808 --arg 1e1";
    let ran = sandbox.run(&format!(
        "run sum.wat --invoke sum {arguments} {} {ONCE}",
        engines()
    ));
    ran.exits(0)
        .never_says("no expected output")
        .never_says("skips");
}

/// A program that prints eight bytes, which this code leaves at address 16.
fn printing(code: &str) -> String {
    format!(
        r#"(module
             (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
             (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
             (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\08") (data (i32.const 16) "answer 1")
             (func (export "_start") {code} (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    )
}

#[test]
fn with_no_expected_output_variants_are_held_to_each_other_unless_one_disagrees_with_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("right.wat", printing(""));
    sandbox.write("also.wat", printing("nop"));
    sandbox.write(
        "wrong.wat",
        printing("(i32.store8 (i32.const 23) (i32.const 50))"),
    );
    sandbox.write(
        "random.wat",
        printing("(drop (call $random (i32.const 16) (i32.const 8)))"),
    );
    let engines = engines();
    let variants = "--variant right.wat --variant wrong.wat --variant also.wat";
    let report = sandbox
        .run(&format!(
            "run {variants} {engines} --processes 2 --format json"
        ))
        .exits(1)
        .json();
    let failures = rows(&report["failures"], &[]);
    assert_eq!(failures.len(), engine_names().len());
    for failure in failures {
        assert!(
            failure["engine"].as_str().unwrap().ends_with("wrong.wat"),
            "{failure}"
        );
        assert!(
            failure["message"]
                .as_str()
                .unwrap()
                .contains("- answer 1\n    + answer 2")
        );
    }
    assert_eq!(
        executions(&report["comparisons"], "nanoseconds").len(),
        engine_names().len()
    );
    sandbox
        .run(&format!("run random.wat {engines} --processes 2"))
        .exits(0)
        .says("prints something else on standard output each time");
    let engine = real_engine("wasmi");
    sandbox
        .run(&format!(
            "run --variant right.wat --variant random.wat -e {engine} --processes 2"
        ))
        .exits(1)
        .says("its standard output differs from that of right.wat");
}

#[test]
fn a_go_program_finds_the_files_of_its_folder() {
    let sandbox = Sandbox::with_image();
    let gofmt = repository().join("benchmarks/gofmt");
    let recipe = std::fs::read_to_string(gofmt.join("benchmark.yaml")).unwrap();
    let layers = &recipe[recipe.find("layers:").unwrap()..recipe.find("build:").unwrap()];
    let build = "GOOS=wasip1 GOARCH=wasm /usr/lib/go-*/bin/go build -o $OUT/benchmark.wasm main.go";
    sandbox.recipe(
        "cat",
        &[build, "echo found >$OUT/text"],
        &format!("args: [text]\n{layers}"),
    );
    sandbox.shell(&format!("cp {}/*.lock benchmarks/cat", gofmt.display()));
    sandbox.write(
        "benchmarks/cat/main.go",
        "package main\nimport \"os\"\nfunc main() { text, _ := os.ReadFile(os.Args[1]); os.Stdout.Write(text) }\n",
    );
    sandbox.write("benchmarks/cat/default.stdout.expected", "found\n");
    sandbox
        .run(&format!("run cat {} {ONCE}", engines()))
        .exits(0)
        .never_says("skips");
}
