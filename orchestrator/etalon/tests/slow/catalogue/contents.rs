//! What the catalogue promises of its benchmarks and suites.

use std::collections::BTreeSet;

use crate::support::catalogue::{ONCE, column, listed};
use crate::support::{built, in_repository, repository, rows};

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
fn wamr_gives_every_expected_output_and_skips_only_simd_and_components() {
    let words = format!("run all -e wamr --small-workload --phase execution {ONCE}");
    let report = in_repository(&words)
        .exits(0)
        .never_says("no checksums")
        .json();
    let mut lacking = listed("--feature simd");
    lacking.insert("serde-json-component".into());
    let skipped = column(&report["skipped"], "benchmark")
        .into_iter()
        .map(String::from);
    assert_eq!(skipped.collect::<BTreeSet<_>>(), lacking);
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
