//! Profiles of the real Wasmtime, and of engines whose work is known.

use serde_json::Value;

use crate::support::investigating::{share, two_engines};
use crate::support::{Sandbox, guests, in_repository, real_engine, rows};

/// Writes `split.wasm`, and gives the words that profile it on Wasmtime.
fn split(sandbox: &Sandbox, steps: u32) -> String {
    sandbox.write("split.wasm", guests::split(steps));
    format!(
        "profile split.wasm -e {} --format json",
        real_engine("wasmtime")
    )
}

#[track_caller]
fn assert_split(profile: &Value, within: f64) {
    for (name, wanted) in [("heavy", 70.0), ("light", 30.0)] {
        assert!((share(profile, name) - wanted).abs() < within, "{profile}");
    }
    assert_eq!(
        (
            share(profile, "outside"),
            &profile["functions"][0]["origin"]
        ),
        (0.0, &"guest".into())
    );
}

#[test]
fn a_guests_known_split_is_found_within_five_points_and_only_in_the_measured_region() {
    let sandbox = Sandbox::new();
    let words = split(&sandbox, 20_000_000);
    let profile = &sandbox
        .run(&format!("{words} --save stored"))
        .exits(0)
        .json()["profiles"][0];
    assert_split(profile, 5.0);
    let folded = sandbox
        .run("profile --from stored --format folded")
        .exits(0)
        .stdout;
    let is_whole =
        |line: &str| line.starts_with("wasm_bench_execute;") && line.contains(";main;heavy ");
    assert!(folded.lines().any(is_whole), "{folded}");

    let compiler = sandbox
        .run(&format!(
            "{words} --phase compilation --processes 1 --top 999"
        ))
        .exits(0);
    assert_eq!(
        share(&compiler.says("regalloc2::").json()["profiles"][0], "heavy"),
        0.0
    );
}

#[test]
fn where_sampling_is_forbidden_callgrind_names_the_same_functions() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run_forbidding("PERF_EVENTS", &split(&sandbox, 200_000))
        .exits(0)
        .says("refuses sampling");
    let profile = &ran.json()["profiles"][0];
    assert_eq!(profile["event"], "callgrind-instructions");
    assert_split(profile, 1.0);

    let engines = two_engines();
    let counted = engines
        .run("profile ok.wasm -e b.so -m callgrind --processes 1 --format json")
        .exits(0)
        .json();
    assert_eq!(share(&counted["profiles"][0], "shrunk").round(), 44.0);
}

#[test]
fn native_code_and_a_rust_component_have_their_functions_named() {
    let words = "profile serde-json-component -e native -e wasmtime --processes 1 --format json";
    let found = in_repository(words).exits(0).json();
    for profile in [0, 1].map(|index| &found["profiles"][index]) {
        let guest = rows(&profile["functions"], &[("origin", "guest")]);
        assert!(
            guest
                .iter()
                .any(|function| function["name"].as_str().unwrap().contains("serde_json::")),
            "{profile}"
        );
    }
}

#[test]
fn another_profiler_runs_the_worker_and_finds_the_guests_names() {
    let sandbox = Sandbox::new();
    let words = split(&sandbox, 20_000_000).replace(" --format json", "");
    let tool = "perf record -e cpu-clock --no-buildid-cache -o {benchmark}.data";
    sandbox
        .run(&format!("{words} --profiler '{tool}'"))
        .exits(0)
        .says("wrote");
    let shown = sandbox.shell("perf report -i split.data --stdio --sort symbol");
    assert!(shown.contains("heavy"), "{shown}");
    sandbox.shell("rm /tmp/perf-$(perf script -i split.data -F pid | tail -n 1 | tr -d ' ').map");

    sandbox
        .run(&format!("{words} --profiler no-such-tool"))
        .exits(3)
        .says("cannot run `no-such-tool`");
    sandbox
        .run(&format!("{words} --profiler 'perf record --nonsense'"))
        .exits(1)
        .says("the engine said");
    sandbox
        .run(&format!("{words} --profiler \"perf '\""))
        .exits(2)
        .says("is no command");
}

#[test]
fn wasmtime_gives_a_guests_code_from_both_compilers_and_an_interpreter_says_that_it_cannot() {
    let sandbox = Sandbox::new();
    let words = split(&sandbox, 20_000_000);
    let both = format!("{words} --engine-flags '' --engine-flags winch --function heavy");
    let found = sandbox.run(&both).exits(0).json();
    let change = rows(&found["differences"][0]["sizes"], &[("name", "heavy")])[0];
    assert!(change["candidate_bytes"].as_u64() > change["baseline_bytes"].as_u64());
    let listing = &found["listings"][0];
    let multiplies = |side: &Value| {
        side["mnemonic"]
            .as_str()
            .is_some_and(|name| name.contains("mul"))
    };
    assert!(
        rows(&listing["lines"], &[])
            .iter()
            .any(|line| multiplies(&line[0]) && multiplies(&line[1]))
    );
    assert!(
        rows(&listing["sides"], &[])
            .iter()
            .all(|side| side["samples"].as_u64() > Some(100))
    );

    let beside = format!(
        "{words} -e {} --processes 1 --function heavy",
        real_engine("wasmi")
    );
    sandbox
        .run(&beside)
        .exits(0)
        .says("cannot give the guest's machine code");
}
