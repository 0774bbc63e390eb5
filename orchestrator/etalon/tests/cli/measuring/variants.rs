//! Files as variants, on the scripted engine.

use serde_json::Value;

use crate::support::measuring::{executions, logged, records, scripted};
use crate::support::{Sandbox, rows};

const ROUNDS: &str = "--processes 3 --iterations-per-process 1";

/// Beside `ok.wasm` of 8 bytes, it has `copy.wasm`, and `large.wasm` of 12.
fn with_variants() -> Sandbox {
    let sandbox = scripted();
    sandbox.shell("cp ok.wasm copy.wasm");
    sandbox.write("large.wasm", b"\0asm\x01\0\0\0\0\x02\x01x");
    sandbox
}

fn pairs(rows: Vec<&Value>) -> Vec<String> {
    let pair = |row: &Value| format!("{} < {}", row["baseline"], row["candidate"]).replace('"', "");
    rows.into_iter().map(pair).collect()
}

#[test]
fn variants_go_by_their_names_and_have_their_sizes_beside_the_phases() {
    let sandbox = with_variants();
    let words = format!(
        "run --variant ok.wasm --variant large.wasm -e fake.so {ROUNDS} --save run --format json"
    );
    let report = sandbox
        .run(&words)
        .exits(0)
        .never_says("no expected output")
        .json();
    assert_eq!(
        pairs(executions(&report["comparisons"], "nanoseconds")),
        ["ok.wasm < large.wasm"]
    );
    assert_eq!(report["sizes"][0]["ratio"], 1.5);
    assert_eq!(
        report["modules"][1]["sha256"],
        sandbox.shell("sha256sum large.wasm")[..64]
    );
    assert_eq!(records(&sandbox.path("run"), "header")[0]["schema"], 2);
    for format in ["text", "markdown", "html"] {
        let shown = sandbox.run(&format!("report run --format {format}"));
        shown.exits(0).says("12 B").says("1.50x larger");
    }
    sandbox
        .run("report run --format csv")
        .says("size,ok,,,large.wasm,ok.wasm,12.0,");
    let turned = sandbox
        .run("report run --baseline large.wasm --format json")
        .json();
    assert_eq!(pairs(rows(&turned["sizes"], &[])), ["large.wasm < ok.wasm"]);

    let named = sandbox
        .run(&format!("{words} -n old -n new --baseline new"))
        .exits(0)
        .json();
    assert_eq!(
        pairs(executions(&named["comparisons"], "nanoseconds")),
        ["new < old"]
    );
}

#[test]
fn variants_are_compared_within_each_engine_and_in_its_rounds_alone() {
    let sandbox = with_variants();
    let words = "run --variant ok.wasm --variant large.wasm -e fake.so -n a -e fake.so -n b --save run --format json";
    sandbox.run(&format!("{words} --processes 2")).exits(0);
    let report = sandbox.run(&format!(
        "{words} --processes 3 --resume --fail-on slower --threshold 2"
    ));
    let report = report.never_says("cannot be judged").json();
    let compared = executions(&report["comparisons"], "nanoseconds");
    assert!(compared.iter().all(|row| row["observations"] == 3));
    assert_eq!(
        pairs(compared),
        ["a ok.wasm < a large.wasm", "b ok.wasm < b large.wasm"]
    );
    assert_eq!(rows(&report["rankings"], &[]).len(), 0);
    let rounds = records(&sandbox.path("run"), "round");
    assert_eq!(rounds.len(), 6);
    assert!(
        rounds
            .iter()
            .all(|round| rows(&round["trials"], &[]).len() == 2)
    );

    let turned = sandbox
        .run("report run --baseline large.wasm --format json")
        .json();
    assert_eq!(
        pairs(rows(&turned["sizes"], &[])),
        ["a large.wasm < a ok.wasm", "b large.wasm < b ok.wasm"]
    );
    let alone = sandbox.run(&format!(
        "run --variant large.wasm -e fake.so -n a -e fake.so -n b {ROUNDS} --format json"
    ));
    assert_eq!(
        pairs(executions(&alone.json()["comparisons"], "nanoseconds")),
        ["a large.wasm < b large.wasm"]
    );
}

#[test]
fn a_variant_with_the_baselines_bytes_is_reported_and_not_measured() {
    let sandbox = with_variants();
    let log = sandbox.path("log");
    let words = format!(
        "--variant ok.wasm --variant copy.wasm -e fake.so --engine-flags log={}",
        log.display()
    );
    sandbox
        .run(&format!("run {words} {ROUNDS} --fail-on unsure"))
        .exits(0)
        .says("1 with the same bytes")
        .says("copy.wasm gives the same bytes as ok.wasm for ok");
    sandbox
        .run(&format!("profile {words}"))
        .exits(0)
        .says("the same bytes");
    assert_eq!(logged(&sandbox).len(), 0);

    let three = sandbox.run(&format!(
        "run {words} --variant large.wasm {ROUNDS} --save three --format json"
    ));
    sandbox
        .run("report three --baseline copy.wasm --fail-on slower")
        .exits(1)
        .says("ok was not measured on copy.wasm");
    let report = three.exits(0).never_says("left out").json();
    assert_eq!(
        pairs(executions(&report["comparisons"], "nanoseconds")),
        ["ok.wasm < large.wasm"]
    );
    assert_eq!(
        rows(&report["sizes"], &[("candidate", "copy.wasm")])[0]["identical"],
        true
    );
}

#[test]
fn a_run_of_variants_is_never_taken_for_a_commits_result() {
    let sandbox = with_variants();
    sandbox
        .run(&format!(
            "run --variant large.wasm -e fake.so {ROUNDS} --save run"
        ))
        .exits(0);
    sandbox.shell("git init -q; git commit -q --allow-empty -m first");
    for words in ["import run --revision 1", "record run --env ci"] {
        sandbox.run(words).exits(2).says("it is a run of variants");
    }
}

#[test]
fn a_variant_that_makes_no_sense_is_refused_with_the_cause() {
    let sandbox = with_variants();
    for (words, cause) in [
        ("--variant -O3", "NAME+=VALUE"),
        ("--variant 'CFLAGS+=-O3 @main'", "`@main` is out of place"),
        ("--variant cflags+=-O3", "in capitals"),
        ("--variant \"CFLAGS='-O3\"", "left open"),
        ("--variant 'ok.wasm CFLAGS+=-O3'", "a file is built already"),
        (
            "--variant ok.wasm --variant gone.wasm",
            "variant gone.wasm: cannot read",
        ),
        (
            "ok.wasm --variant CFLAGS+=-O3",
            "has no recipe to build again",
        ),
        (
            "ok.wasm copy.wasm --variant large.wasm",
            "name one benchmark, or none",
        ),
        (
            "lua --variant @HEAD --variant @worktree",
            "git knows no commit `HEAD`",
        ),
        ("--variant ok.wasm -n a -n b", "2 times for 1 variants"),
        (
            "--variant ok.wasm --variant large.wasm -b larg.wasm",
            "did you mean `large.wasm`",
        ),
    ] {
        sandbox
            .run(&format!("run -e fake.so {words}"))
            .exits(2)
            .says(cause);
    }
}

#[test]
fn texts_are_compared_as_what_they_assemble_to_and_only_over_the_same_work() {
    let sandbox = scripted();
    let start = r#"(func (export "_start"))"#;
    sandbox.write("plain.wat", format!("(module {start})"));
    sandbox.write("noted.wat", format!("(module {start}) ;; A note."));
    let marker = |name| format!(r#"(import "bench" "{name}" (func))"#);
    let markers = marker("start") + &marker("end");
    sandbox.write("marked.wat", format!("(module {markers} {start})"));
    let against_plain = |file| {
        sandbox.run(&format!(
            "run --variant plain.wat --variant {file} -e fake.so"
        ))
    };
    against_plain("noted.wat").exits(0).says("the same bytes");
    against_plain("marked.wat")
        .exits(2)
        .says("variant marked.wat has markers and variant plain.wat has none");
}
