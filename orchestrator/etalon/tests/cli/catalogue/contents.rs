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
    for language in ["c", "cpp", "rust"] {
        assert_eq!(listed(language), listed(&format!("--lang {language}")));
    }
    let vectorised = listed("--feature simd");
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
