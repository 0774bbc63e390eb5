//! The cache of artifacts, and `checksums/`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::support::{Ran, Sandbox, flip_a_byte, wait_until};

const SUMS: &str = "checksums/*/benchmarks/hello.sha256";

/// A build line that goes on only after `release`.
const HOLD: &str = "echo holding; until [ -e /tmp/released ]; do sleep 0.1; done";

fn release(sandbox: &Sandbox) {
    let [container] = sandbox.containers().try_into().unwrap();
    sandbox.shell(&format!(
        "docker exec {container} sh -c ': >/tmp/released' || true"
    ));
}

/// Starts a build, and waits until it holds.
fn begin_holding(sandbox: &Sandbox) -> Child {
    sandbox.shell("rm -f ../cache/v1/logs/*");
    let build = sandbox.spawn("build --format json");
    wait_until("the build holds", || sandbox.has_logged("holding\n"));
    build
}

fn was_cached(ran: &Ran) -> bool {
    ran.json()["targets"][0]["cached"].as_bool().unwrap()
}

#[test]
fn a_build_with_nothing_to_do_needs_no_docker_and_any_other_says_so_in_one_line() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    let refused = sandbox
        .run_without_docker("build")
        .exits(3)
        .says("hello must be built")
        .says("start Docker Engine");
    assert_eq!(refused.stderr.lines().count(), 1);
    assert!(!was_cached(&sandbox.run("build --format json").exits(0)));
    assert!(was_cached(
        &sandbox.run_without_docker("build --format json").exits(0)
    ));
}

#[test]
fn only_update_checksums_rewrites_them() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.run("build").exits(0).says("has no checksums");
    assert!(!sandbox.path("checksums").exists());
    let folder = sandbox
        .run("build --update-checksums --format json")
        .exits(0)
        .output("");
    let pinned = sandbox.shell(&format!("cat {SUMS}"));
    sandbox.shell(&format!(
        "cat {SUMS} | (cd {} && sha256sum --check)",
        folder.display()
    ));

    sandbox.hello("hello", "a longer greeting");
    for words in ["build", "build", "run hello -e /bin/sh"] {
        let ran = sandbox.run(words).never_says("Wall time");
        assert_ne!(ran.code, Some(0));
    }
    sandbox.run("build").exits(1).says("file main.c changed");
    assert_eq!(sandbox.shell(&format!("cat {SUMS}")), pinned);
    sandbox
        .run("build --update-checksums")
        .exits(0)
        .says("DIFFERENCE")
        .says("+1");
    sandbox.run("build").exits(0).never_says("warning");
}

#[test]
fn a_flipped_byte_in_a_cached_artifact_is_never_used() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    let module = sandbox
        .run("build --format json")
        .exits(0)
        .output("benchmark.wasm");
    let whole = fs::read(&module).unwrap();
    flip_a_byte(&module);
    assert!(!was_cached(
        &sandbox.run("build --format json").exits(0).says("damaged")
    ));
    assert_eq!(fs::read(&module).unwrap(), whole);
}

#[test]
fn a_source_edited_during_the_build_is_cached_under_the_bytes_that_were_built() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("slow", &[HOLD, "cp text $OUT"], "");
    sandbox.write("benchmarks/slow/text", "before");
    for built in ["before", "after"] {
        let build = begin_holding(&sandbox);
        sandbox.write("benchmarks/slow/text", "after");
        release(&sandbox);
        assert_eq!(Ran::wait(build).exits(0).output_text("text"), built);
    }
    sandbox.write("benchmarks/slow/text", "before");
    assert_eq!(
        sandbox
            .run_without_docker("build --format json")
            .output_text("text"),
        "before"
    );
}

#[test]
fn two_builds_of_one_target_at_once_share_one_artifact() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe(
        "random",
        &[HOLD, "head -c 64 /dev/urandom >$OUT/benchmark.wasm"],
        "",
    );
    let first = begin_holding(&sandbox);
    let mut second = sandbox.spawn("build --format json");
    let mut said = BufReader::new(second.stderr.as_mut().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().contains("waiting for another build")));
    release(&sandbox);
    let [a, b] = [first, second].map(|build| Ran::wait(build).exits(0));
    assert_eq!(
        a.json()["targets"][0]["files"],
        b.json()["targets"][0]["files"]
    );
    assert_eq!((was_cached(&a), was_cached(&b)), (false, true));
    assert_eq!(sandbox.artifacts().len(), 1);
}

#[test]
fn targets_build_side_by_side() {
    let sandbox = Sandbox::with_image();
    for name in ["a", "b", "c"] {
        sandbox.recipe(name, &[&format!("echo started-{name}; sleep 600")], "");
    }
    let build = sandbox.spawn("build --jobs 2");
    wait_until("two are building", || {
        sandbox.has_logged("started-a") && sandbox.has_logged("started-b")
    });
    assert_eq!(sandbox.containers().len(), 2);
    crate::support::signal(&build, "TERM");
    Ran::wait(build).exits(130);
}

#[test]
fn built_files_are_copied_to_a_folder_for_each_target() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    let built = sandbox
        .run("build hello --update-checksums -o out --format json")
        .exits(0);
    assert_eq!(
        fs::read(sandbox.path("out/hello/benchmark.wasm")).unwrap(),
        fs::read(built.output("benchmark.wasm")).unwrap()
    );
}
