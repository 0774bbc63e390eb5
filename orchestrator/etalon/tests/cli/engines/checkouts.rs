//! Engines from a working tree.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::engines::{code_sizes, manifest};

#[test]
fn what_is_on_disk_is_built_incrementally_with_its_siblings_and_marked() {
    let sandbox = Sandbox::new();
    let commit = sandbox.rust_repository();
    let clean = sandbox
        .run_without_docker("engine build repo -o before.so --format json")
        .exits(0)
        .target();
    let lineage = &clean["lineage"];
    assert_eq!(
        (&clean["rev"], &lineage["hermetic"], &lineage["dirty"]),
        (&json!(commit), &json!(false), &json!(false))
    );

    sandbox.write("sibling/Cargo.toml", manifest("sibling", "[workspace]"));
    sandbox.write("sibling/src/lib.rs", "pub const SIZE: usize = 42;");
    sandbox.write(
        "repo/core/Cargo.toml",
        manifest(
            "runtime",
            "[dependencies]\nsibling = { path = \"../../sibling\" }",
        ),
    );
    sandbox.write("repo/core/src/lib.rs", "pub use sibling::SIZE;");
    let report = sandbox.measure("-e ./before.so -e repo --features big");
    assert_eq!(code_sizes(&report), [1, 142]);
    assert_eq!(report["engines"][1]["lineage"]["dirty"], true);
    assert!(
        sandbox.has_logged("Compiling sibling")
            && !sandbox.has_logged("Compiling etalon-engine-abi")
    );
    let text = format!("repo@{commit} (tiny-bench-api, dirty,");
    sandbox
        .run_without_docker("run ok.wasm --processes 1 -e repo")
        .exits(0)
        .says(&text)
        .says("non-hermetic");
}

#[test]
fn a_working_tree_is_copied_before_measuring() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    let run = sandbox.spawn("run ok.wasm -e repo --processes 100 --save run");
    crate::support::wait_until("it measures", || sandbox.path("run").exists());
    sandbox.shell("rm -r repo/target");
    crate::support::Ran::wait(run).exits(0);
}

#[test]
fn our_adapter_is_built_against_a_working_tree_without_changing_it() {
    let sandbox = Sandbox::new();
    sandbox.toy_adapter();
    sandbox.write("tree/Cargo.toml", manifest("itoa", "[workspace]"));
    sandbox.write("tree/.gitignore", "Cargo.lock");
    for size in [5, 6] {
        sandbox.write(
            "tree/src/lib.rs",
            format!("pub struct Buffer(pub [u8; {size}]);"),
        );
        let report = sandbox.measure("-e tree");
        assert_eq!(
            (code_sizes(&report), &report["engines"][0]["name"]),
            (vec![size], &json!("toy"))
        );
    }
    assert!(
        !sandbox.has_logged("Compiling etalon-engine-abi") && !sandbox.path("tree/target").exists()
    );
}

#[test]
fn a_working_tree_cannot_be_pushed_or_verified_and_its_errors_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    sandbox
        .run("engine push repo --store store")
        .exits(2)
        .says("cannot be pushed");
    sandbox.run("verify -e repo").exits(2).says("working tree");
    sandbox
        .run("engine build benchmarks")
        .exits(2)
        .says("no Cargo.toml");
    assert!(!sandbox.path("store").exists() && !sandbox.path("repo/target").exists());
    sandbox.write("repo/core/src/lib.rs", "nonsense");
    sandbox.write("kept.so", "kept");
    sandbox
        .run("engine build repo -o kept.so")
        .exits(1)
        .says("nonsense")
        .says("full log: ");
    assert_eq!(sandbox.shell("cat kept.so"), "kept");
}

#[test]
fn a_working_tree_does_not_take_the_name_of_an_engine_that_it_is_not() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    sandbox.shell("mv repo wasmtime");
    sandbox.set_repository("wasmi", "wasmtime");
    assert_eq!(
        sandbox.measure("-e ./wasmtime")["engines"][0]["name"],
        "wasmtime-tree"
    );
}
