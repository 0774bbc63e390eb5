//! A recipe's own layers, and `source pin`.

use std::fs;

use etalon_workspace::LayerLock;

use crate::support::catalogue::ONCE;
use crate::support::site::Site;
use crate::support::{Sandbox, in_repository};

const LAYER: &str =
    "layers: [{name: tool, debian: {suites: [trixie], dependencies: false, packages: [hello]}}]";

#[test]
fn a_layer_is_locked_and_seen_by_its_own_recipe_alone() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe(
        "plain",
        &["command -v hello >$OUT/text || echo none >$OUT/text"],
        "",
    );
    sandbox.run("build plain --update-checksums").exits(0);
    sandbox.recipe("layered", &["hello >$OUT/text"], LAYER);
    sandbox
        .run("build layered")
        .exits(2)
        .says("etalon source pin");
    sandbox.run("source pin").exits(0).says("tool/hello");
    sandbox.run("source pin").exits(0).says("No pin changed");
    sandbox.run("build plain").exits(0).says("cached");
    assert!(sandbox.cached("downloads").is_empty());

    let built = sandbox
        .run("build layered --update-checksums --format json")
        .exits(0);
    assert_eq!(built.output_text("text"), "Hello, world!\n");
    sandbox
        .run("verify plain layered")
        .exits(0)
        .says("2 reproduced");

    sandbox.shell(&format!(
        "sed -i 's/sha256: .*/sha256: {}/' benchmarks/layered/*.lock",
        "ab".repeat(32)
    ));
    sandbox
        .run("build layered")
        .exits(1)
        .says("is pinned to abab");
    sandbox.recipe("layered", &["true"], &LAYER.replace("hello", "sl"));
    sandbox
        .run("build layered")
        .exits(2)
        .says("older than layer `tool`");
    sandbox.shell("echo '<<<<<<< HEAD' >>$(ls benchmarks/layered/*.lock)");
    sandbox.run("source pin").exits(2).says("restore the lock");
    sandbox.run("source pin --update").exits(0).says("tool/sl");
}

#[test]
fn a_layer_keeps_its_date_in_the_snapshot_archive_when_another_is_locked() {
    let sandbox = Sandbox::new();
    sandbox.recipe("a", &["true"], LAYER);
    sandbox.run("source pin").exits(0);
    sandbox.shell("sed -i 's/^date: .*/date: 20200101T000000Z/' benchmarks/a/*.lock");
    let second =
        "}}, {name: second, debian: {suites: [trixie], dependencies: false, packages: [sl]}}]";
    sandbox.recipe("a", &["true"], &LAYER.replace("}}]", second));
    sandbox.run("source pin").exits(0).says("second/sl");
    sandbox.run("source pin").exits(0).says("No pin changed");
    let lock = LayerLock::read(&sandbox.path(&sandbox.shell("ls benchmarks/a/*.lock"))).unwrap();
    assert_eq!(
        lock.layers["tool"].date.as_deref(),
        Some("20200101T000000Z")
    );
    assert_eq!(lock.layers["second"].date, None);
    assert!(*lock.date > *"2026");
}

#[test]
fn the_password_in_a_layers_address_stays_out_of_the_provenance() {
    let sandbox = Sandbox::with_image();
    let hash = sandbox.shell(
        "mkdir lib site; echo upstream >lib/text; tar -cf site/lib.tar lib; sha256sum site/lib.tar | cut -c-64",
    );
    let site = Site::serve(&sandbox.path("site"));
    let url = site.url().replace("://", "://me:hunter2@");
    let layer = format!(
        "layers: [{{name: tool, into: opt/tool, archive: {{url: '{url}/lib.tar', sha256: {hash}}}}}]"
    );
    sandbox.recipe("a", &["cp /opt/tool/text $OUT"], &layer);
    sandbox.run("source pin").exits(0);
    let built = sandbox.run("build a --format json").exits(0).json();
    let statement =
        fs::read_to_string(built["targets"][0]["provenance"].as_str().unwrap()).unwrap();
    assert!(
        statement.contains(&format!("url: '{}/lib.tar'", site.url())),
        "{statement}"
    );
    assert!(!statement.contains("hunter2"), "{statement}");
}

#[test]
fn source_pin_fills_in_a_missing_hash_and_keeps_the_rest_of_the_recipe() {
    let sandbox = Sandbox::with_image();
    let hash = sandbox.shell(
        "mkdir lib; echo upstream >lib/text; tar -cf lib.tar lib; sha256sum lib.tar | cut -c-64",
    );
    let source = format!(
        "sources:\n  # Mine.\n  - url: file://{}\n",
        sandbox.path("lib.tar").display()
    );
    sandbox.recipe("a", &["cp up/text $OUT"], &format!("{source}    into: up"));
    sandbox.run("build a").exits(2).says("etalon source pin");
    sandbox
        .run("source pin b")
        .exits(2)
        .says("no recipe named `b`");
    sandbox.run("source pin a").exits(0).says(&hash);
    let recipe = fs::read_to_string(sandbox.path("benchmarks/a/benchmark.yaml")).unwrap();
    assert!(
        recipe.contains(&format!("{source}    sha256: {hash}\n    into: up")),
        "{recipe}"
    );
    assert_eq!(
        sandbox
            .run("build a --format json")
            .exits(0)
            .output_text("text"),
        "upstream\n"
    );
}

#[test]
fn a_guest_in_go_builds_to_its_checksums_and_gives_its_expected_output() {
    in_repository(&format!(
        "run gofmt -e wasm3 -e wamr --small-workload {ONCE}"
    ))
    .exits(0)
    .never_says("no checksums")
    .never_says("no expected output")
    .never_says("skips");
}
