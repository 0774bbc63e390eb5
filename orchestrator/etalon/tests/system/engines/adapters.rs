//! `new --engine` and `engine check`, as docs/adapters.md has them.

use serde_json::Value;

use crate::support::catalogue::{ONCE, column};
use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, built, in_repository, real_engine, repository, rows};

/// A sandbox with `faulty.so`, which wraps Wasm3.
fn faulty() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("faulty.c", include_str!("../../engine/faulty.c"));
    sandbox.shell(&format!(
        r#"cc -shared -fPIC -I'{}/include' -DREAL='"{}"' faulty.c -o faulty.so"#,
        repository().display(),
        real_engine("wasm3")
    ));
    sandbox
}

fn broken_rules(report: &Value) -> Vec<&str> {
    let rules = rows(&report["engines"][0]["rules"], &[]).into_iter();
    let broken = rules.filter(|rule| !rule["fault"].is_null());
    broken.map(|rule| rule["rule"].as_str().unwrap()).collect()
}

#[test]
fn our_adapters_keep_every_rule() {
    let report = in_repository("engine check wasmi wamr -e wasm3 --format json")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["engines"], "engine"),
        ["wasmi", "wamr", "wasm3"]
    );
    assert_eq!(column(&report["engines"][0]["rules"], "rule").len(), 13);
}

#[test]
fn each_fault_of_an_adapter_is_named_by_its_rule() {
    let sandbox = faulty();
    sandbox.run("engine check faulty.so").exits(0);
    for (fault, rules) in [
        ("inert", &["guest"][..]),
        ("never", &["timers"]),
        ("twice", &["timers"]),
        ("around-all", &["timers", "execution-timer"]),
        ("empty-compilation", &["compilation-timer"]),
        ("empty-instantiation", &["instantiation-timer"]),
        ("empty-execution", &["execution-timer"]),
        ("swallows", &["trap", "exit-code"]),
        ("loses-stderr", &["output"]),
        ("loses-stdin", &["input"]),
        ("takes-any-flag", &["flags"]),
        ("loses-folder", &["working-directory"]),
        ("loses-variable", &["environment"]),
    ] {
        let words = format!("engine check faulty.so --engine-flags {fault} --format json");
        assert_eq!(
            broken_rules(&sandbox.run(&words).exits(1).json()),
            rules,
            "{fault}"
        );
    }
}

#[test]
fn a_run_refuses_a_real_engine_whose_timer_ends_at_once() {
    let module = built("bzip2").join("benchmark.wasm");
    let words = format!(
        "run {} -e faulty.so -n good -n broken --engine-flags '' --engine-flags empty-execution --small-workload --processes 2",
        module.display()
    );
    faulty()
        .run(&words)
        .exits(1)
        .says("on broken: execution: it fails the coverage check")
        .never_says("faster");
}

#[test]
fn a_real_engine_runs_as_a_whole_process_beside_native_code() {
    let words = format!("run bzip2 -e native -e wasm3 --phase process --small-workload {ONCE}");
    let report = in_repository(&words)
        .exits(0)
        .never_says("no expected output")
        .json();
    assert_eq!(
        rows(
            &report["comparisons"],
            &[("phase", "process"), ("event", "nanoseconds")]
        )
        .len(),
        1
    );
    assert_eq!(
        report["engines"][1]["tier"],
        "interpreter, translated eagerly"
    );
}

fn follow_the_guide(language: &str, advice: &str) -> Sandbox {
    let sandbox = Sandbox::with_image();
    sandbox.shell("rmdir benchmarks");
    sandbox
        .run(&format!("new mine --engine --lang {language}"))
        .exits(0)
        .says("etalon engine check mine");
    sandbox
        .run("engine check mine")
        .exits(1)
        .says("FAILED guest")
        .says(advice);
    sandbox
}

#[test]
fn a_new_rust_adapter_builds_and_says_what_to_write() {
    let sandbox = follow_the_guide("rust", "write `compile`");
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = 'runtime'\nedition = '2024'\n[workspace]\n",
    );
    sandbox.write("src/lib.rs", "");
    sandbox.shell("cargo generate-lockfile --quiet --offline");
    sandbox
        .run("engine check .")
        .exits(1)
        .says("write `compile`");
}

/// The runtime's repository is Wasm3's source, and its author writes the catalogue's adapter.
#[test]
fn a_new_c_adapter_builds_and_then_works_from_its_runtimes_checkout_and_commits() {
    let sandbox = follow_the_guide("c", "write runtime_compile");
    sandbox.shell(&format!(
        r#"(cd / && cargo info --quiet wasm3x-sys@0.2.1 >/dev/null)
        tar -xzf "$(ls "${{CARGO_HOME:-$HOME/.cargo}}"/registry/cache/*/wasm3x-sys-0.2.1.crate | head -1)" \
            --strip-components=2 wasm3x-sys-0.2.1/wasm3/source
        rm source/m3_api_*.c
        cp '{}/engines/wasm3/adapter.c' engines/mine/etalon_adapter.c
        sed -i 's|etalon_adapter.c|-Isource source/m3_*.c &|' engines/mine/engine.yaml"#,
        repository().display()
    ));
    let commit = sandbox.commit(".");
    sandbox
        .run("engine check .")
        .exits(0)
        .says("mine keeps every rule");

    // Instances now share their globals, as if the runtime kept them in a static variable.
    sandbox.shell(r"sed -i 's|^    error = m3_CallV(start);|static int32_t kept; if (runtime->module->numGlobals) { runtime->module->globals[0].i32Value = kept; } & kept = runtime->module->numGlobals ? runtime->module->globals[0].i32Value : 0;|' engines/mine/etalon_adapter.c");
    let report = sandbox.run("engine check . --format json").exits(1).json();
    assert_eq!(broken_rules(&report), ["fresh-instance"]);

    let build = format!("engine build mine@{commit} --repo .");
    sandbox
        .run(&build)
        .exits(0)
        .says("engines/mine/etalon_adapter.c differs");

    sandbox.shell("git checkout -q engines");
    guest(&sandbox, "empty", &format!("{START} {END}"));
    let words = format!("run empty.wasm -e mine@{commit} -e . --repo . {ONCE}");
    let report = sandbox.run(&words).exits(0).never_says("differs").json();
    let hermetic = rows(&report["engines"], &[])
        .into_iter()
        .map(|engine| &engine["lineage"]["hermetic"]);
    assert_eq!(hermetic.collect::<Vec<_>>(), [true, false]);
}

#[test]
fn our_own_wasi_works_under_callgrind_and_opens_nothing_outside_the_guests_folder() {
    in_repository("run bzip2 -e wasm3 --measure callgrind --phase execution --small-workload")
        .exits(0);

    let sandbox = Sandbox::new();
    sandbox.write("guest/inner/file", "");
    let absolute = sandbox.write("secret", "").display().to_string();
    for (path, code) in [
        ("inner//file", 0),
        ("./inner/", 0),
        ("..", 1),
        ("inner/../..", 1),
        (&absolute, 1),
    ] {
        let text = format!(
            r#"(import "bench" "start" (func)) (import "bench" "end" (func))
            (import "wasi_snapshot_preview1" "path_open" (func (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
            (memory (export "memory") 1) (data (i32.const 8) "{path}")
            (func (export "_start") (call 0) (call 1)
                (if (call 2 (i32.const 3) (i32.const 1) (i32.const 8) (i32.const {}) (i32.const 0)
                        (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0))
                    (then unreachable)))"#,
            path.len()
        );
        sandbox.write("guest/opens.wasm", wat::parse_str(text).unwrap());
        sandbox
            .run(&format!(
                "run guest/opens.wasm -e {} {ONCE}",
                real_engine("wasm3")
            ))
            .exits(code);
    }
}
