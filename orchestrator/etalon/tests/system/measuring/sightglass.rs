//! Sightglass's command lines.

use crate::support::{Sandbox, built, real_engine};

#[test]
fn a_real_module_finds_its_input_in_the_working_directory_and_validates() {
    let sandbox = Sandbox::new();
    let folder = built("bzip2");
    sandbox.shell(&format!(
        "cp -R '{}' data; mv data/benchmark.wasm .",
        folder.display()
    ));
    let words = format!(
        "benchmark benchmark.wasm -e {} --processes 1 --iterations-per-process 2 --small-workloads",
        real_engine("wasmi")
    );
    sandbox.run(&words).exits(1);
    sandbox.run(&format!("{words} -d data")).exits(0);
    sandbox
        .run(&format!("{words} -d nowhere"))
        .exits(2)
        .says("nowhere");

    sandbox
        .run("validate benchmark.wasm --no-run")
        .exits(0)
        .says("valid");
    sandbox.write(
        "bare.wasm",
        wat::parse_str(r#"(module (import "env" "f" (func)) (import "bench" "start" (func)))"#)
            .unwrap(),
    );
    sandbox
        .run("validate bare.wasm")
        .exits(1)
        .says("`env.f`")
        .says("import `bench.end`")
        .says("export `_start`")
        .never_says("`bench.start`");
    sandbox
        .run("validate data/small.input")
        .exits(1)
        .says("not whole WebAssembly");
}
