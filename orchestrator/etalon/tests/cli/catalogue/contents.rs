//! What the catalogue promises of its benchmarks and suites.

use std::collections::BTreeSet;

use crate::support::catalogue::listed;
use crate::support::{Sandbox, in_repository, repository};

#[test]
fn all_holds_every_benchmark_and_each_other_suite_what_its_name_says() {
    let folders = repository()
        .join("benchmarks")
        .read_dir()
        .unwrap()
        .flatten();
    let recipes = folders.filter(|entry| entry.path().join("benchmark.yaml").exists());
    let names: BTreeSet<_> = recipes
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    assert!(names.len() >= 24);
    assert_eq!(listed("all"), names);
    for language in ["c", "cpp", "go", "ocaml", "rust", "zig"] {
        assert_eq!(listed(language), listed(&format!("--lang {language}")));
    }
    for feature in ["exceptions", "gc", "memory64", "relaxed-simd", "tail-call"] {
        assert_eq!(listed(feature), listed(&format!("--feature {feature}")));
    }
    let vectorised = &listed("--feature simd") - &listed("relaxed-simd");
    let pairs = vectorised
        .iter()
        .flat_map(|name| [name.clone(), name.replace("-simd", "")]);
    assert_eq!(listed("--suite simd"), pairs.collect());
    assert!(vectorised.len() >= 3);
    in_repository("list")
        .exits(0)
        .says("winch")
        .says("compile")
        .never_says("warning");
    in_repository("list --feature smid")
        .exits(2)
        .says("relaxed-simd");
}

#[test]
fn all_takes_in_a_workspaces_own_benchmark() {
    let sandbox = Sandbox::new();
    sandbox.run("new mine").exits(0);
    sandbox.run("list all").exits(0).says("mine").says("sqlite");
}

#[test]
fn suites_that_include_each_other_are_refused_and_hide_no_other_from_the_list() {
    let sandbox = Sandbox::new();
    sandbox.write("suites/one.suite", "bzip2\ntwo\n");
    sandbox.write("suites/two.suite", "one.suite\n");
    sandbox
        .run("list one")
        .exits(2)
        .says("two.suite:1")
        .says("includes itself");
    sandbox
        .run("list")
        .exits(0)
        .says("includes itself")
        .says("simd");
}

#[test]
fn files_are_read_as_people_write_and_name_them() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.suite", "bzip2  # small\n");
    sandbox.write(
        "etalon.yaml",
        "history: {threshold: 0.5%}\ngate: {tolerance: 5 %}",
    );
    sandbox.run("list mine.suite").exits(0).says("bzip2");
    let module = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func))
        (memory (export "memory") 1) (func (export "_start") (call 0) (call 1)))"#;
    sandbox.write("A.WAT", module);
    sandbox.run("validate A.WAT --no-run").exits(0);
    sandbox.run("triage '#1'").exits(2).says("no regression 1");
    sandbox.shell("mv etalon.yaml etalon.yml");
    sandbox
        .run("list")
        .exits(2)
        .says("rename it to etalon.yaml");
}
