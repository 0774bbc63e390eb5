//! Each option of the commands that build, list and compare has its effect, or is refused.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

#[test]
fn the_output_files_extension_chooses_the_format_unless_one_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "same");
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    let verify = "verify kernels --shard 2/2 --allow-empty";
    for words in ["list", "diff a a", "clean logs", "engine list", verify] {
        let run = |more| sandbox.run_without_docker(&format!("{words} {more}"));
        run("-o out.JSON").exits(0);
        let document: Value = serde_json::from_str(&read("out.JSON")).unwrap();
        assert_eq!(document["schema"], 1, "{words}");
        run("-o out.json --format text").exits(0);
        assert!(!read("out.json").starts_with('{'), "{words}");
        run("-o out.csv").exits(2).says("no such format");
        run("-o nowhere/out").exits(2).says("folder does not exist");
    }
    sandbox.run(&format!("{verify} -o out.xml")).exits(0);
    assert!(read("out.xml").contains("<testsuites"));
}

#[test]
fn an_option_that_could_have_no_effect_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    sandbox.recipe("wasm-only", &["true"], "native: false");
    for (words, message) in [
        ("build --offline --store store", "cannot be used with"),
        (
            "engine fetch --offline --store store",
            "cannot be used with",
        ),
        ("engine fetch ./repo --offline", "is in no store"),
        ("engine list --jobs 2", "unexpected argument"),
        ("image build --jobs 2", "unexpected argument"),
        ("image build --update-checksums", "the catalogue's"),
        (
            "build -e ./repo --update-checksums",
            "can have no checksums",
        ),
        ("verify wasm-only -e native", "builds for the host"),
        ("verify --image --vary", "name a target"),
        ("verify --image --features simd", "need an engine"),
        ("diff ok.wasm ok.wasm -o ok.wasm", "reads that file"),
    ] {
        sandbox.run_without_docker(words).exits(2).says(message);
    }
}

#[test]
fn a_password_that_cannot_be_read_gives_no_unencrypted_key() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("engine keygen key");
    command.env("ETALON_KEY_PASSWORD", OsStr::from_bytes(b"caf\xe9"));
    Ran::of(&mut command).exits(2).says("not UTF-8");
    assert!(!sandbox.path("key").exists());
}
