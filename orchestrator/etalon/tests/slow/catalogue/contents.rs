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

/// Each engine, and the features that it lacks.
const ENGINES: [(&str, &[&str]); 8] = [
    ("wasmtime", &[]),
    ("wasmi", &["component-model", "exceptions"]),
    (
        "wamr",
        &["component-model", "exceptions", "memory64", "simd"],
    ),
    (
        "wasm3",
        &["component-model", "exceptions", "memory64", "simd"],
    ),
    (
        "wazero",
        &["component-model", "gc", "memory64", "relaxed-simd"],
    ),
    ("wasmer", &["component-model", "memory64", "tail-call"]),
    ("v8", &["component-model"]),
    ("spidermonkey", &["component-model", "relaxed-simd"]),
];

/// Runs every small workload, and gives the benchmarks that were skipped.
fn skipped_by(engine: &str) -> BTreeSet<String> {
    let words = format!("run all -e {engine} --small-workload --phase execution {ONCE}");
    let report = in_repository(&words)
        .exits(0)
        .never_says("no expected output")
        .never_says("no checksums")
        .json();
    let skipped = column(&report["skipped"], "benchmark");
    let measured = rows(&report["summaries"], &[("event", "nanoseconds")]);
    assert!(measured.len() + skipped.len() > listed("all").len());
    skipped.into_iter().map(String::from).collect()
}

#[test]
fn each_engine_gives_every_expected_output_and_skips_only_what_needs_a_feature_that_it_lacks() {
    for (engine, lacking) in ENGINES {
        let needing = lacking
            .iter()
            .flat_map(|feature| listed(&format!("--feature {feature}")));
        assert_eq!(skipped_by(engine), needing.collect(), "{engine}");
    }
}

#[test]
fn native_code_gives_every_expected_output_of_the_recipes_that_build_it() {
    let mut foreign = listed("go ocaml zig memory64 relaxed-simd");
    foreign.insert("wasm3-tail-call".into());
    assert_eq!(skipped_by("native"), foreign);
}

#[test]
fn each_engine_keeps_the_rules_of_the_header() {
    let list = in_repository("list --format json").exits(0).json();
    let listed: BTreeSet<_> = column(&list["engines"], "name").into_iter().collect();
    assert_eq!(listed, ENGINES.map(|(engine, _)| engine).into());
    for engine in listed {
        in_repository(&format!("engine check {engine}")).exits(0);
    }
}

#[test]
fn a_javascript_engine_names_its_tier_and_counts_its_shells_work_and_memory() {
    for engine in ["v8", "spidermonkey"] {
        let words = format!(
            "run lua -e {engine} --engine-flags= --engine-flags baseline --small-workload {ONCE}"
        );
        let report = in_repository(&words).exits(0).json();
        let tiers = column(&report["engines"], "tier");
        assert!(tiers[0] != tiers[1] && tiers.iter().all(|tier| tier.ends_with("eagerly")));
        assert_eq!(report["engines"][0]["lineage"]["builder"], "prebuilt");
        let count = |event| {
            let found = rows(
                &report["summaries"],
                &[("phase", "compilation"), ("event", event)],
            );
            found[0]["median"].as_f64().unwrap()
        };
        assert!(count("cpu-nanoseconds") > count("nanoseconds") / 10.0);
        assert!(count("peak-memory-bytes") > 30e6);
    }
}
