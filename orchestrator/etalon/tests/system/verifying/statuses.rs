//! The five statuses, and what each report explains.

use std::fs;

use serde_json::{Value, json};

use crate::support::verifying::target;
use crate::support::{Ran, Sandbox, rows};

fn pinned_hello() -> Sandbox {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "first greeting");
    sandbox.run("build --update-checksums").exits(0);
    sandbox
}

#[test]
fn each_target_gets_its_status_in_every_format_and_no_checksum_changes() {
    let sandbox = Sandbox::with_image();
    for name in ["reproduced", "drifted", "failed"] {
        sandbox.recipe(name, &["echo 1 >$OUT/benchmark.wasm"], "");
    }
    sandbox.recipe(
        "nondeterministic",
        &["head -c 16 /dev/urandom >$OUT/workload"],
        "",
    );
    sandbox.run("build --update-checksums").exits(0);
    sandbox.recipe("drifted", &["echo 2 >$OUT/benchmark.wasm"], "");
    sandbox.recipe("failed", &[r"printf '<b>]]>\033[2J ``` &'; exit 1"], "");
    sandbox.recipe("unpinned", &["echo >$OUT/benchmark.wasm"], "");
    let checksums = || sandbox.shell("find checksums -type f | sort | xargs sha256sum");
    let before = checksums();

    let report = sandbox.run("verify --format json").exits(1).json();
    let all = rows(&report["targets"], &[]);
    assert!(
        all.len() == 5 && all.iter().all(|row| row["name"] == row["status"]),
        "{report}"
    );
    sandbox
        .run("verify reproduced")
        .exits(0)
        .says("1 reproduced");
    let markdown = sandbox
        .run("verify failed reproduced --format markdown")
        .exits(1)
        .says("| `failed` | **failed** |")
        .stdout;
    assert!(
        markdown
            .lines()
            .filter(|line| line.contains("<b>"))
            .all(|line| line.starts_with("    "))
            && !markdown.contains('\x1b')
    );
    sandbox
        .run("verify failed drifted reproduced --format junit -o junit.xml")
        .exits(1);
    let counts = "concat(count(//testcase), count(//failure[@type=\"drifted\"]), count(//error[contains(., \"<b>]]>\")]))";
    assert_eq!(
        sandbox.shell(&format!("xmllint --xpath '{counts}' junit.xml")),
        "311"
    );
    assert_eq!(checksums(), before);
}

#[test]
fn drift_names_the_input_keeps_both_sides_and_shows_the_difference() {
    let sandbox = pinned_hello();
    sandbox.hello("hello", "other greeting");
    let hello = target(&sandbox.run("verify --format json").exits(1), "hello");
    assert_eq!(hello["causes"], json!(["file main.c changed"]));
    for (side, greeting) in [("old", "first greeting"), ("new", "other greeting")] {
        let kept = fs::read(hello["mismatches"][0][side]["kept"].as_str().unwrap()).unwrap();
        assert!(String::from_utf8_lossy(&kept).contains(greeting));
    }
    sandbox
        .run("verify")
        .exits(1)
        .says("Data differs")
        .says("A: first greeting");

    fs::remove_dir_all(sandbox.cache()).unwrap();
    sandbox
        .run("verify")
        .exits(1)
        .says("file main.c changed")
        .says("old bytes are in no cache or store");
}

#[test]
fn drift_with_no_changed_input_is_said_plainly() {
    let sandbox = pinned_hello();
    sandbox.shell("sed -i 's/^......../00000000/' checksums/*/benchmarks/hello.sha256");
    sandbox
        .run("verify")
        .exits(1)
        .says("drifted")
        .says("no input changed");
}

#[test]
fn a_platform_with_no_checksums_is_unpinned() {
    let sandbox = pinned_hello();
    sandbox.shell("mv checksums/* checksums/linux-riscv64");
    assert_eq!(
        target(&sandbox.run("verify --format json").exits(1), "hello")["status"],
        "unpinned"
    );
}

#[test]
fn a_successful_verify_fills_the_cache_and_never_reads_it() {
    let sandbox = pinned_hello();
    fs::remove_dir_all(sandbox.cache()).unwrap();
    sandbox.run("verify").exits(0);
    sandbox.run_without_docker("build").exits(0).says("cached");
    sandbox
        .run_without_docker("verify")
        .exits(3)
        .says("needs Docker");
}

#[test]
fn the_image_is_verified_like_any_other_target() {
    let sandbox = Sandbox::with_image();
    let verify = || target(&sandbox.run("verify --image --format json"), "base");
    let forget = || {
        sandbox.shell(&format!(
            "docker rmi {}",
            sandbox
                .run("image build --update-checksums --format json")
                .json()["tag"]
        ))
    };
    sandbox.stub_image("first");
    assert_eq!(verify()["status"], "unpinned");
    forget();
    assert_eq!(verify()["status"], "reproduced");
    forget();
    sandbox.stub_image("second");
    let drifted = verify();
    forget();
    assert_eq!(
        (&drifted["status"], &drifted["causes"]),
        (&json!("drifted"), &json!(["image package only changed"]))
    );
    assert!(fs::exists(drifted["mismatches"][0]["new"]["kept"].as_str().unwrap()).unwrap());
}

#[test]
fn provenance_is_an_in_toto_statement_that_lists_every_input_by_digest() {
    let sandbox = pinned_hello();
    let built: Ran = sandbox.run("build --format json").exits(0);
    let row = &built.json()["targets"][0];
    let statement: Value =
        serde_json::from_slice(&fs::read(row["provenance"].as_str().unwrap()).unwrap()).unwrap();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(statement["predicateType"], "https://slsa.dev/provenance/v1");
    assert_eq!(
        statement["subject"],
        json!([{"name": "benchmark.wasm", "digest": {"sha256": row["files"][0]["sha256"]}}])
    );
    let definition = &statement["predicate"]["buildDefinition"];
    assert!(
        definition["externalParameters"]["recipe"]
            .as_str()
            .unwrap()
            .contains("$CC $CFLAGS main.c")
    );
    let inputs = &definition["resolvedDependencies"];
    assert!(
        rows(inputs, &[])
            .iter()
            .all(|input| input["digest"]["sha256"].as_str().unwrap().len() == 64)
    );
    let source = sandbox.shell("sha256sum benchmarks/hello/main.c | cut -c-64");
    assert_eq!(
        rows(inputs, &[("name", "main.c")])[0]["digest"]["sha256"],
        *source
    );
    assert!(
        rows(inputs, &[("name", "toolchain/rustc")])[0]["uri"]
            .as_str()
            .unwrap()
            .starts_with("pkg:deb/debian/rustc@")
    );
    assert_eq!(rows(inputs, &[("name", "../include/bench.h")]).len(), 1);
}
