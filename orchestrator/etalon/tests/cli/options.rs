//! Each option has its effect, or is refused.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::support::measuring::{distinct, scripted};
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
    sandbox.write("etalon.yaml", "platform: linux-amd64\n");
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
        ("build -o out.json", "redirect standard output"),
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

#[test]
fn an_option_for_measuring_or_reporting_that_could_have_no_effect_is_refused() {
    let sandbox = scripted();
    sandbox
        .run("run ok.wasm -e fake.so --processes 1 --save run")
        .exits(0);
    let clash = "cannot be used with";
    for (words, message) in [
        ("report run --pretty", "--format json"),
        (
            "report run --color always --format csv",
            "for the text format",
        ),
        ("report run --raw --event all", clash),
        ("report run --raw --threshold 5", "no effect"),
        ("report run -o out.xml", "no such format"),
        ("run --phase execution --recompile", "compiles once"),
        ("run --phase execution -m code-bytes", "only compilation"),
        ("run -m callgrind -m time", "Callgrind would distort"),
        ("run --schedule duet -m time", "in a duet"),
        (
            "run --executor slurm --detach --fail-on slower",
            "nothing to judge",
        ),
        ("profile --from run --processes 2", clash),
        ("profile --from run --no-pin", clash),
        ("profile --from run --offline", clash),
        ("profile --profiler true --top 3", clash),
        ("profile -m callgrind --frequency 99", "for sampling"),
        ("profile -o out.svg --top 3", "list of functions"),
        ("profile --threshold 5", "two engines"),
        ("bisect --predicate --format json", clash),
        ("bisect --good a --bad b --recompile", "no effect"),
        ("bisect --good a --bad b -m time -m cycles", "one event"),
        ("validate ok.wasm --no-run --features a", clash),
        ("benchmark -f csv", "--raw"),
        ("benchmark --raw --summary", clash),
    ] {
        let code = if words.contains("--predicate") {
            128
        } else {
            2
        };
        sandbox.run(words).exits(code).says(message);
    }
    let report = sandbox
        .run("report run --format json --event cpu-nanoseconds")
        .json();
    assert_eq!(distinct(&report["summaries"], "event"), ["cpu-nanoseconds"]);
}

#[test]
fn a_refused_resume_says_what_differs() {
    let sandbox = scripted();
    sandbox.shell("cp ok.wasm other.wasm");
    let words = "run ok.wasm -e fake.so -n mine --processes 1 --save run";
    sandbox.run(&format!("{words} --seed 1")).exits(0);
    let refused = |more| sandbox.run(&format!("{words} --resume {more}")).exits(2);
    refused("--threshold 5").says("settings.threshold_percent was 2.0, and is now 5.0");
    refused("--engine-flags a").says("engines.mine.flags was unset, and is now a");
    refused("other.wasm").says("benchmarks was [ok], and is now [ok, other]");
    refused("--seed 2").says("seed was 1, and is now 2");
    sandbox.shell("echo >>fake.so");
    refused("").says("engines.mine.sha256 was");
}

#[test]
fn the_help_has_everyday_commands_first_and_the_short_help_of_run_fits_a_screen() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).stdout;
    assert!(help.find("\n  run ").unwrap() < help.find("\n  benchmark ").unwrap());
    let short = sandbox.run("run -h").exits(0).never_says("--seed").stdout;
    assert!(short.lines().count() <= 40, "{short}");
    sandbox.run("run --help").says("--seed").says("Sampling:");
}
