//! Profiles of the real Wasmtime, and of engines whose work is known.

use std::fs;

use serde_json::Value;

use super::work;
use crate::measuring::scripted;
use crate::support::{Ran, Sandbox, in_repository, real_engine, rows};

/// Has the kernel refuse perf events to a command, as a container's default profile does.
const FORBID: &str = r#"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **words) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return 99;
    return execv(words[1], words + 1);
}"#;

/// `split.wasm` spends 70% of its measured region in `heavy` and 30% in `light`, and as long again
/// outside it. Gives the words that profile it on Wasmtime.
fn split(sandbox: &Sandbox, steps: u32) -> String {
    let spin = |name: &str, tenths: u32| {
        format!(
            "(func ${name} (local $x i64) (local $i i32) (local.set $x (global.get $g))
               (loop (local.set $x (i64.add (i64.mul (local.get $x) (local.get $x)) (i64.const 1)))
                 (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {}))))
               (global.set $g (local.get $x)))",
            steps / 10 * tenths
        )
    };
    let text = format!(
        r#"(module (import "bench" "start" (func $start)) (import "bench" "end" (func $end))
             (memory (export "memory") 1) (global $g (mut i64) (i64.const 1)) {} {} {}
             (func $main (export "_start") (call $outside) (call $start) (call $heavy) (call $light) (call $end)))"#,
        spin("heavy", 7),
        spin("light", 3),
        spin("outside", 10)
    );
    sandbox.write("split.wasm", wat::parse_str(text).unwrap());
    format!(
        "profile split.wasm -e {} --format json",
        real_engine("wasmtime")
    )
}

fn share(profile: &Value, name: &str) -> f64 {
    let found = rows(&profile["functions"], &[("name", name)]);
    found
        .first()
        .map_or(0.0, |own| 100.0 * own["share"].as_f64().unwrap())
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

/// `a.so` and `b.so`. In the second `planted` doubles, and `shrunk` takes less time but a larger share.
fn two_engines() -> Sandbox {
    let sandbox = scripted();
    for (name, [big, shrunk, planted]) in [("a", [24, 12, 4]), ("b", [2, 8, 8])] {
        sandbox.write(
            "work.c",
            work(&[("big", big), ("shrunk", shrunk), ("planted", planted)]),
        );
        sandbox.shell(&format!(
            "cc -O1 -shared -fPIC -pthread scripted.c work.c -o {name}.so"
        ));
    }
    sandbox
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
    sandbox.write("forbid.c", FORBID);
    sandbox.shell("cc forbid.c -o forbid");
    let words = split(&sandbox, 200_000);
    let mut command = sandbox.unshared(
        r#"exec ./forbid "$0" "$@""#,
        &Vec::from_iter(words.split(' ')),
    );
    let ran = Ran::of(&mut command).exits(0).says("refuses sampling");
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
        let own = rows(&profile["functions"], &[("origin", "guest")]);
        assert!(
            own.iter()
                .any(|own| own["name"].as_str().unwrap().contains("serde_json::")),
            "{profile}"
        );
    }
}

#[test]
fn a_planted_slowdown_tops_the_difference_and_a_share_that_merely_grew_is_not_blamed() {
    let sandbox = two_engines();
    let found = sandbox
        .run("profile ok.wasm -e a.so -e b.so --save stored --format json")
        .exits(0)
        .json();
    let functions = &found["differences"][0]["functions"];
    assert_eq!(
        (&functions[0]["name"], &functions[0]["origin"]),
        (&"planted".into(), &"engine".into())
    );
    assert!(share(&found["profiles"][1], "shrunk") > share(&found["profiles"][0], "shrunk"));
    assert!(
        rows(functions, &[("name", "shrunk")])[0]["difference"]
            .as_f64()
            .unwrap()
            < 0.0
    );
    let text = sandbox.run("profile --from stored").exits(0).stdout;
    assert!(text.lines().nth(2).unwrap().ends_with("planted"), "{text}");

    let report = sandbox.run("report stored --format json").exits(0).json();
    assert_eq!(
        (&report["summaries"], &report["comparisons"]),
        (&Value::Array(vec![]), &Value::Array(vec![]))
    );
    assert_eq!(
        report["engines"][1]["sha256"],
        sandbox.shell("sha256sum b.so")[..64]
    );
}

#[test]
fn a_run_with_profiles_shows_them_in_each_report_and_compares_only_its_own_rounds() {
    let sandbox = two_engines();
    let words =
        "run ok.wasm -e a.so -e b.so --processes 2 --iterations-per-process 1 --profile --save run";
    sandbox
        .run(words)
        .exits(0)
        .says("Profile of ok on b, execution")
        .says("planted");
    let report = sandbox.run("report run --format json").exits(0).json();
    assert!(
        report["comparisons"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row["observations"] == 2)
    );
    assert_eq!(report["profiles"][0]["functions"][0]["name"], "big");
    sandbox
        .run("report run --format html")
        .says("<td>planted</td>");
    sandbox
        .run("report run --format markdown")
        .says("| planted |");
}

#[test]
fn a_version_1_profile_is_exported_in_each_format_with_its_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("stored", include_str!("../../fixtures/v1/profile.jsonl"));
    let export = |file: &str| {
        sandbox
            .run(&format!("profile --from stored -o {file}"))
            .exits(0);
        fs::read_to_string(sandbox.path(file)).unwrap()
    };
    assert_eq!(
        export("a.folded"),
        "main 1000000 1000000\nmain;<b>&[u8, 4] 7_ 3000000 6000000\n"
    );
    assert!(export("a.svg").contains("&lt;b&gt;&amp;[u8, 4] 7_ (6,000,000 ns"));
    sandbox.shell("xmllint --noout --nonet a.svg");

    let speedscope: Value = serde_json::from_str(&export("a.speedscope.json")).unwrap();
    let second = &speedscope["profiles"][1];
    let leaf = second["samples"][1][1].as_u64().unwrap() as usize;
    assert_eq!(
        speedscope["shared"]["frames"][leaf]["name"],
        "<b>&[u8; 4] 7"
    );
    assert_eq!(
        (&second["weights"][1], &second["endValue"]),
        (&6e6.into(), &7e6.into())
    );
    let firefox: Value = serde_json::from_str(&export("a.firefox.json")).unwrap();
    assert_eq!(
        firefox["threads"][1]["samples"]["weight"],
        serde_json::json!([1000, 6000])
    );
    sandbox
        .run("report stored --format html")
        .exits(0)
        .never_says("<b>");

    let stored = fs::read_to_string(sandbox.path("stored")).unwrap();
    sandbox.write("stored", stored.replace("[[0,1],", "[[0,2],"));
    sandbox
        .run("profile --from stored")
        .exits(2)
        .says("stored:2: this profile's parts do not fit");
    sandbox.write("stored", crate::formats::RUN_V1);
    sandbox
        .run("profile --from stored")
        .exits(2)
        .says("holds no profile");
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
