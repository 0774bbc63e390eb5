//! What the catalogue promises of its benchmarks and suites.

use std::collections::BTreeSet;

use super::{ONCE, column};
use crate::support::{Sandbox, built, in_repository, repository, rows};

fn listed(words: &str) -> BTreeSet<String> {
    let list = in_repository(&format!("list {words} --format json"))
        .exits(0)
        .json();
    column(&list["benchmarks"], "name")
        .into_iter()
        .map(String::from)
        .collect()
}

#[test]
fn all_holds_every_benchmark_and_each_other_suite_what_its_name_says() {
    let folders = repository()
        .join("benchmarks")
        .read_dir()
        .unwrap()
        .flatten();
    let recipes = folders.filter(|entry| entry.path().join("benchmark.yaml").exists());
    let names = BTreeSet::from_iter(recipes.map(|entry| entry.file_name().into_string().unwrap()));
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
fn each_recipe_states_exactly_the_features_that_its_modules_need_and_has_both_outputs() {
    let list = in_repository("list --format json").exits(0).json();
    let checked = in_repository("validate all --no-run --format json")
        .exits(0)
        .json();
    for module in checked["files"].as_array().unwrap() {
        let name = module["path"].as_str().unwrap();
        let (recipe, stem) = name.split_once('/').unwrap_or((name, "default"));
        assert_eq!(
            rows(&list["benchmarks"], &[("name", recipe)])[0]["features"],
            module["features"],
            "{name}"
        );
        let [default, small] = ["", ".small"].map(|size| {
            std::fs::read(
                repository().join(format!("benchmarks/{recipe}/{stem}{size}.stdout.expected")),
            )
            .unwrap()
        });
        assert!(default != small && !small.is_empty(), "{name}");
    }
    assert!(
        built("naga")
            .join("benchmark.wasm")
            .metadata()
            .unwrap()
            .len()
            > 3 << 20
    );
}

#[test]
fn every_small_workload_gives_its_expected_output_on_both_engines_and_natively() {
    let words =
        format!("run all -e wasmtime -e wasmi -e native --small-workload --phase execution {ONCE}");
    let ran = in_repository(&words)
        .exits(0)
        .never_says("no expected output")
        .never_says("no checksums");
    let report = ran.json();
    assert_eq!(
        (
            column(&report["skipped"], "benchmark"),
            column(&report["skipped"], "engine")
        ),
        (vec!["serde-json-component"], vec!["wasmi"])
    );
    let measured = |engine| {
        rows(
            &report["summaries"],
            &[("engine", engine), ("event", "nanoseconds")],
        )
        .len()
    };
    let all = measured("wasmtime");
    assert!(all > listed("all").len());
    assert_eq!([measured("wasmi"), measured("native")], [all - 1, all]);
}

#[test]
fn one_module_of_a_recipe_is_a_target_and_is_measured_once() {
    let measured = |targets: &str| {
        let report = in_repository(&format!("run {targets} -e wasmi --small-workload {ONCE}"))
            .exits(0)
            .json();
        BTreeSet::from_iter(
            column(&report["summaries"], "benchmark")
                .into_iter()
                .map(String::from),
        )
    };
    assert_eq!(measured("kernels/gemm"), ["kernels/gemm".into()].into());
    assert_eq!(
        measured("kernels/gemm kernels kernels/nbody"),
        measured("kernels/*")
    );
    in_repository("run kernels/gem -e wasmi")
        .exits(2)
        .says("did you mean `gemm`");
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
