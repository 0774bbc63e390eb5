//! `-e native`.

use crate::support::catalogue::{ONCE, column};
use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, real_engine, rows};

fn program(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.hello(name, "");
    let headers =
        ["bench", "stdio", "stdlib", "unistd"].map(|name| format!("#include <{name}.h>\n"));
    sandbox.write(
        format!("benchmarks/{name}/main.c"),
        format!("{}int main(void) {{ {body} }}", headers.concat()),
    );
}

#[test]
fn each_execution_starts_afresh_and_only_the_marked_region_has_figures() {
    let sandbox = Sandbox::with_image();
    // It touches 4,000 pages before the marked region, and 100 in it.
    let body = r#"static volatile int runs; static volatile char pages[4100][4096];
                  #ifdef __linux__
                  int prctl(int, ...); prctl(41 /* PR_SET_THP_DISABLE */, 1L, 0L, 0L, 0L);
                  #endif
                  for (int page = 0; page < 4000; page++) pages[page][0] = 1;
                  bench_start(); usleep(2000); runs++;
                  for (int page = 4000; page < 4100; page++) pages[page][0] = 1;
                  bench_end(); printf("run %d\n", runs); exit(0);"#;
    program(&sandbox, "counter", body);
    sandbox.write("benchmarks/counter/default.stdout.expected", "run 1\n");
    let words = format!(
        "run counter -e native -e {} -n native -n wasmi --processes 2 --iterations-per-process 3",
        real_engine("wasmi")
    );
    let report = sandbox
        .run(&format!("{words} --save run --format json"))
        .exits(0)
        .json();
    let native = rows(&report["summaries"], &[("engine", "native")]);
    assert!(native.iter().all(|row| row["phase"] == "execution"));
    let least = |event| {
        native.iter().find(|row| row["event"] == event).unwrap()["min"]
            .as_f64()
            .unwrap()
    };
    assert!(least("nanoseconds") >= 2e6);
    assert!(
        (100.0..1000.0).contains(&least("page-faults")),
        "{native:?}"
    );
    let phases = column(&report["comparisons"], "phase");
    assert!(!phases.is_empty() && phases.iter().all(|phase| *phase == "execution"));
    for format in ["text", "markdown", "html", "csv"] {
        sandbox
            .run(&format!("report run --format {format}"))
            .exits(0)
            .says("native");
    }
}

#[test]
fn native_builds_are_pinned_and_verified_and_their_drift_fails_the_run() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox
        .run("build hello -e native --update-checksums")
        .exits(0);
    let verified = sandbox
        .run("verify -e native --vary --format json")
        .exits(0)
        .json();
    assert_eq!(column(&verified["targets"], "kind"), ["native"]);
    let source = sandbox.shell("cat benchmarks/hello/main.c");
    sandbox.write(
        "benchmarks/hello/main.c",
        format!("{source}\n#ifndef __wasm__\nint more = 1;\n#endif\n"),
    );
    let report = sandbox
        .run(&format!("run hello -e native {ONCE}"))
        .exits(1)
        .says("native/hello.sha256")
        .json();
    assert_eq!(column(&report["failures"], "engine"), ["native"]);
    sandbox.run("build hello --update-checksums").exits(0);
    sandbox.run(&format!("run hello -e native {ONCE}")).exits(0);
}

#[test]
fn a_native_fault_is_named_and_what_has_no_native_build_is_skipped_by_name() {
    let sandbox = Sandbox::with_image();
    program(&sandbox, "crashes", "bench_start(); abort();");
    program(
        &sandbox,
        "repeats",
        "bench_start(); bench_end(); bench_start(); bench_end();",
    );
    program(&sandbox, "hangs", "bench_start(); for (;;) sleep(1);");
    sandbox.hello("opts-out", "hi");
    sandbox.shell("echo 'native: false' >>benchmarks/opts-out/benchmark.yaml");
    guest(&sandbox, "loose", &format!("{START} {END}"));
    let words =
        format!("run crashes repeats hangs opts-out loose.wasm -e native --timeout 2 {ONCE}");
    let report = sandbox.run(&words).exits(1).says("SIGABRT").json();
    assert_eq!(
        column(&report["failures"], "kind"),
        ["error", "markers", "timeout"]
    );
    assert_eq!(
        column(&report["skipped"], "benchmark"),
        ["opts-out", "loose"]
    );
    for (more, why) in [
        ("--engine-flags winch", "takes no flags"),
        ("--stop-after compilation", "no phase but execution"),
        ("-m callgrind", "Callgrind does not follow"),
        ("-e native@1", "no revisions"),
    ] {
        sandbox
            .run(&format!("run loose.wasm -e native {more}"))
            .exits(2)
            .says(why);
    }
}
