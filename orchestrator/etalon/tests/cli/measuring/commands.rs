//! `-e cmd:…`, and the phase `process`.

use std::fs;

use crate::support::catalogue::column;
use crate::support::guests::{END, START, guest};
use crate::support::measuring::{distinct, logged, scripted};
use crate::support::{Sandbox, rows};

fn script(sandbox: &Sandbox, name: &str, lines: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{lines}\n"));
    sandbox.shell(&format!("chmod +x {name}"));
}

#[test]
fn a_command_is_timed_until_its_last_child_ends_and_a_library_beside_it_is_a_process_too() {
    let sandbox = scripted();
    script(&sandbox, "runtime", "(sleep 0.2; echo ok) &");
    let log = sandbox.path("log");
    let words = format!(
        "run ok.wasm -e fake.so -e 'cmd:./runtime {{wasm}}' --engine-flags 'log={} compile-us=50000 work-us=50000' \
         --processes 2 --iterations-per-process 2 --save run --format json",
        log.display()
    );
    let report = sandbox.run(&words).exits(0).json();
    assert_eq!(distinct(&report["summaries"], "phase"), ["process"]);
    assert_eq!(
        column(&report["engines"], "name"),
        ["fake", "cmd:./runtime {wasm}"]
    );
    let row = rows(&report["comparisons"], &[("event", "nanoseconds")])[0];
    assert!(row["baseline_median"].as_f64().unwrap() >= 100e6, "{row}");
    assert!(row["candidate_median"].as_f64().unwrap() >= 200e6, "{row}");
    let mut processes: Vec<_> = logged(&sandbox).iter().map(|line| line[0]).collect();
    processes.dedup();
    assert_eq!(processes.len(), 4);

    // Phases inside an engine are never held against it.
    sandbox
        .run("run ok.wasm -e fake.so --processes 2 --save phases")
        .exits(0);
    let both = sandbox
        .run("report phases run --format json")
        .exits(0)
        .says("is left out")
        .json();
    assert!(rows(&both["comparisons"], &[("baseline", "fake")]).is_empty());
}

#[test]
fn a_command_gets_the_module_without_markers_as_one_word_and_files_by_their_full_paths() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "a b/$(touch hacked);", &format!("{START} {END}"));
    sandbox.write("options", "");
    sandbox.write("run", "");
    script(
        &sandbox,
        "runtime",
        r#"test "$1" = run && shift && test $# = 3 && test "$2" = '*; $HOME' && cp "${3#--in=}" "$1""#,
    );
    let words = r#"run 'a b/$(touch hacked);.wasm' -e 'cmd:./runtime run ./options "*; $HOME" --in={wasm}' --processes 1"#;
    sandbox.run(words).exits(0).says("cmd:runtime");
    let given = fs::read(sandbox.path("options")).unwrap();
    assert!(given.starts_with(b"\0asm") && !given.windows(5).any(|bytes| bytes == b"bench"));
    assert_eq!(sandbox.shell("find .. -name hacked"), "");
}

#[test]
fn a_benchmark_that_is_skipped_gets_no_logs_and_not_those_of_another() {
    let sandbox = scripted();
    script(&sandbox, "runtime", "echo ok");
    sandbox.write(
        "parts/marked.wat",
        r#"(component (import "bench" (instance (export "start" (func)) (export "end" (func)))))"#,
    );
    for targets in ["parts/marked.wat ok.wasm", "ok.wasm parts/marked.wat"] {
        sandbox
            .run(&format!(
                "run {targets} -e 'cmd:./runtime {{wasm}}' --processes 1 --keep-logs"
            ))
            .says("which a command lacks");
        assert_eq!(
            sandbox.shell("ls stdout-*.log; rm *.log"),
            "stdout-ok-cmd-runtime.log"
        );
    }
}

#[test]
fn a_command_that_fails_prints_wrongly_or_never_ends_fails_its_row() {
    let sandbox = scripted();
    for (lines, text) in [
        ("echo broken >&2; exit 3", "standard error:\n    broken"),
        ("echo other", "+ other"),
        ("echo ok; sleep 1000 &", "did not end within 2 s"),
    ] {
        script(&sandbox, "runtime", lines);
        sandbox
            .run("run ok.wasm -e 'cmd:./runtime {wasm}' --timeout 2")
            .exits(1)
            .says(text);
    }
}

#[test]
fn a_bad_command_or_an_option_that_needs_a_library_is_refused() {
    let sandbox = scripted();
    for (words, text) in [
        ("run ok.wasm -e cmd:", "{wasm} among its arguments"),
        (
            "run ok.wasm -e 'cmd:cat ok.wasm'",
            "{wasm} among its arguments",
        ),
        (
            "run ok.wasm -e 'cmd:no-such-runtime {wasm}'",
            "no program \"no-such-runtime\"",
        ),
        ("run ok.wasm -e 'cmd:cat \"{wasm}'", "left open"),
        ("run ok.wasm -e 'cmd:cat {wasm} > out'", "no shell runs it"),
        (
            "run ok.wasm -e 'cmd:cat {wasm}' --engine-flags=-n",
            "a command takes no flags",
        ),
        (
            "run ok.wasm -e 'cmd:cat {wasm}' --phase compilation",
            "--phase",
        ),
        (
            "run ok.wasm -e 'cmd:cat {wasm}' --measure callgrind",
            "--measure callgrind",
        ),
        ("profile ok.wasm -e 'cmd:cat {wasm}'", "whole process"),
        ("engine check 'cmd:cat {wasm}'", "no library to check"),
        ("engine build 'cmd:cat {wasm}'", "no recipe to build"),
    ] {
        sandbox.run(words).exits(2).says(text);
    }
}
