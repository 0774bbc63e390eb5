//! Engines from the source of a real runtime, which take minutes to build.

use serde_json::{Value, json};

use crate::runtime;
use crate::support::{Sandbox, built, repository};

/// Wasmi's workspace in `repo/`, and a real benchmark with its expected output in `bzip2/`.
fn wasmi(own_library: bool) -> Sandbox {
    let sandbox = Sandbox::with_image();
    sandbox.shell(&runtime::wasmi_repository(&repository(), own_library));
    let expected = repository().join("benchmarks/bzip2");
    sandbox.shell(&format!(
        "cp -R '{}' bzip2; cp '{}'/*.expected bzip2",
        built("bzip2").display(),
        expected.display()
    ));
    sandbox
}

fn measure(sandbox: &Sandbox, engines: &str) -> Value {
    let words =
        format!("run bzip2/benchmark.wasm --small-workload --processes 2 --format json {engines}");
    sandbox
        .run(&words)
        .exits(0)
        .never_says("no expected output")
        .json()
}

#[test]
fn our_adapter_is_built_against_a_commit_of_a_real_runtime() {
    let sandbox = wasmi(false);
    let commit = sandbox.commit("repo");
    let lineage = &measure(&sandbox, "-e wasmi@main --repo repo")["engines"][0]["lineage"];
    assert_eq!(
        (&lineage["builder"], &lineage["commit"]),
        (&json!("adapter"), &json!(commit))
    );
    assert!(sandbox.has_logged("(/build/src/repository/crates/wasmi)"));
}

#[test]
fn a_real_runtimes_own_library_is_built_from_neighbouring_commits_and_from_its_working_tree() {
    let sandbox = wasmi(true);
    sandbox.commit("repo");
    sandbox.set_repository("wasmi", "repo");
    sandbox.run("engine build wasmi@main").exits(0);
    sandbox.shell(&format!("cd repo; {}", runtime::EDIT_RUNTIME));
    sandbox.commit("repo");
    sandbox
        .run("engine build wasmi@main")
        .exits(0)
        .says("building on an earlier commit");
    sandbox
        .run("verify -e wasmi@main")
        .exits(0)
        .says("reproduced");

    sandbox.shell("echo >>repo/crates/wasmi/src/lib.rs");
    let report = measure(&sandbox, "-e wasmi@main~1 -e wasmi@main -e repo");
    let engines = &report["engines"];
    assert_ne!(engines[0]["sha256"], engines[1]["sha256"]);
    assert_eq!(
        (&engines[2]["name"], &engines[2]["lineage"]["dirty"]),
        (&json!("wasmi"), &json!(true))
    );
}

/// The repository is the source that the engine's own recipe pins, with one message changed.
#[test]
fn the_recipes_in_c_and_go_build_a_commit_in_place_of_their_release() {
    for (engine, folder, message) in [
        (
            "wamr",
            "upstream/wasm-micro-runtime",
            "magic header not detected",
        ),
        ("wasm3", "upstream/wasm3", "malformed Wasm binary"),
        (
            "wazero",
            "/usr/share/gocode/src/github.com/tetratelabs/wazero",
            "invalid magic number",
        ),
    ] {
        let sandbox = Sandbox::with_image();
        sandbox.shell(&format!(
            "cp -R '{}/engines/{engine}' benchmarks/source; cd benchmarks/source
             sed '/^shared:/d; /^build:/,$d' engine.yaml >benchmark.yaml
             echo 'build: [tar -chf $OUT/source.tar -C {folder} .]' >>benchmark.yaml",
            repository().display()
        ));
        let source = sandbox
            .run("build source --format json")
            .exits(0)
            .output("source.tar");
        sandbox.shell(&format!(
            "mkdir repo; tar --no-same-owner -xf '{}' -C repo; grep -rlI '{message}' repo | xargs sed -i 's/{message}/from the commit/'",
            source.display()
        ));
        let commit = sandbox.commit("repo");
        sandbox
            .run(&format!("engine check {engine}@{commit} --repo repo"))
            .exits(0);
        sandbox.write("bad/text.wasm", "not a module");
        sandbox
            .run(&format!("run bad/text.wasm -e {engine}@main --repo repo"))
            .exits(1)
            .says("from the commit");
    }
}
