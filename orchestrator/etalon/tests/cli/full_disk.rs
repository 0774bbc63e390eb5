//! A full disk is named as the cause, with exit code 3, whoever was writing to it.

use crate::support::measuring::scripted;
use crate::support::{Ran, Sandbox};

const RUN: &str = "run ok.wasm -e ./fake.so --processes 1";

/// Runs `etalon` with a small file system at `folder`, which `fill` fills. It keeps the folder's files.
fn with_small(sandbox: &Sandbox, folder: &str, fill: &str, words: &str) -> Ran {
    let script = format!(
        r#"set -e; mkdir -p {folder}; rm -rf saved; cp -a {folder} saved
           mount -t tmpfs -o size=16m,nr_inodes=4000 small {folder}; cp -a saved/. {folder}
           (cd {folder}; {fill}) 2>/dev/null || true
           exec "$0" {words}"#
    );
    let mut command = sandbox.unshared(&script, &[]);
    let nowhere = format!("unix://{}", sandbox.path("no.sock").display());
    Ran::of(command.env("DOCKER_HOST", nowhere))
}

fn with_full(sandbox: &Sandbox, folder: &str, words: &str) -> Ran {
    with_small(sandbox, folder, "cat /dev/zero >fill", words)
}

#[test]
fn an_engine_is_not_blamed_for_output_that_had_no_room() {
    let sandbox = scripted();
    with_full(&sandbox, "../cache", RUN)
        .exits(3)
        .says("free some space");
    with_full(&sandbox, "../data", RUN)
        .exits(3)
        .says("free some space");
}

#[test]
fn git_needs_no_room_in_the_cache_and_its_own_lack_of_room_is_named() {
    let sandbox = scripted();
    sandbox.c_repository();
    sandbox.run(&format!("{RUN} --save run.jsonl")).exits(0);
    let record = "record run.jsonl --repo repo --env ci";
    with_full(&sandbox, "repo", record)
        .exits(3)
        .says("free some space");
    with_full(&sandbox, "../cache", record).exits(0);

    sandbox.shell("head -c 1000000 /dev/urandom >repo/large");
    sandbox.commit("repo");
    let fill = "cat /dev/zero >fill; truncate -s -200000 fill";
    sandbox.run("list").exits(0);
    with_small(
        &sandbox,
        "../cache",
        fill,
        "engine build plain@main --repo repo",
    )
    .exits(3)
    .says("free some space")
    .never_says("not a git repository");
}

#[test]
fn a_cache_with_no_room_for_a_folder_can_still_be_cleaned() {
    let sandbox = Sandbox::new();
    sandbox.run("clean logs").exits(0);
    sandbox.write(sandbox.cache().join("v1/logs/a-0123456789ab.log"), "old");
    let fill = "seq 4000 | xargs touch";
    with_small(&sandbox, "../cache", fill, "list")
        .exits(3)
        .says("free some space");
    let cleaned = with_small(&sandbox, "../cache", fill, "clean logs --format json");
    assert_eq!(
        cleaned.exits(0).json()["kinds"][0]["items"][0]["fate"],
        "removed"
    );
}
