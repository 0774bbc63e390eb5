//! `new` and `build --update-expected`, as docs/benchmarks.md has them.

use crate::support::catalogue::{ONCE, column};
use crate::support::{Sandbox, real_engine};

fn follow_the_guide(language: &str) {
    let sandbox = Sandbox::with_image();
    let engines = format!("-e {} -e native", real_engine("wasmi"));
    sandbox.shell("rmdir benchmarks");
    sandbox
        .run(&format!("new mine --lang {language}"))
        .exits(0)
        .says("etalon validate mine");
    sandbox
        .run(&format!("validate mine {engines}"))
        .exits(0)
        .says("mine: valid");
    let recorded = sandbox
        .run(&format!(
            "build mine --update-expected {engines} --format json"
        ))
        .exits(0)
        .json();
    assert_eq!(
        column(&recorded["targets"], "kind"),
        ["benchmark", "native"]
    );
    assert!(
        sandbox
            .shell("cat benchmarks/mine/default.small.stdout.expected")
            .starts_with("5000 numbers")
    );
    let ran = sandbox.run(&format!("run mine {engines} {ONCE}")).exits(0);
    ran.never_says("no expected output")
        .never_says("no checksums")
        .never_says("building");
    sandbox.run("verify mine").exits(0).says("reproduced");
}

#[test]
fn a_new_c_benchmark_runs_and_is_recorded_in_an_empty_folder() {
    follow_the_guide("c");
}

#[test]
fn a_new_cpp_benchmark_runs_and_is_recorded_in_an_empty_folder() {
    follow_the_guide("cpp");
}

#[test]
fn a_new_rust_benchmark_runs_and_is_recorded_in_an_empty_folder() {
    follow_the_guide("rust");
}

#[test]
fn nothing_is_recorded_when_engines_disagree() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("wide", "");
    let source = "#include <bench.h>\n#include <stdio.h>\nint main(void) { bench_start(); bench_end(); printf(\"%zu\", sizeof(long)); }";
    sandbox.write("benchmarks/wide/main.c", source);
    let words = format!(
        "build --update-expected -e {} -e native",
        real_engine("wasmi")
    );
    sandbox
        .run(&words)
        .exits(1)
        .says("printed different things");
    assert_eq!(
        sandbox.shell("find . -name '*.expected' -o -name '*.sha256'"),
        ""
    );
    sandbox
        .run("build bzip2 --update-expected")
        .exits(2)
        .says("name only your own");
}
