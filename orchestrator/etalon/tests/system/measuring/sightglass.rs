//! Sightglass's command lines.

use crate::support::measuring::scripted;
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

#[test]
fn callgrind_has_sightglasss_counts_of_processes_its_one_thread_and_its_events_name() {
    let sandbox = scripted();
    sandbox.write(
        "threads.c",
        "#include <stdlib.h>\n\
         __attribute__((constructor)) void check(void) { if (atoi(getenv(\"RAYON_NUM_THREADS\")) != 1) abort(); }",
    );
    sandbox.shell("cc -O1 -shared -fPIC -pthread scripted.c threads.c -o fake.so");
    sandbox
        .run("benchmark -e ./fake.so -m callgrind --benchmark-phase execution ok.wasm")
        .exits(0);
    assert_eq!(
        sandbox.shell("sed 1d sightglass-data.csv | cut -d, -f6,8 | xargs"),
        ["0,instructions-retired"; 3].join(" ")
    );
}
