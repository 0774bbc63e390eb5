//! What the catalogue promises of its benchmarks and suites.

use std::collections::BTreeSet;

use crate::support::catalogue::{ONCE, column};
use crate::support::in_repository;

#[test]
fn one_module_of_a_recipe_is_a_target_and_is_measured_once() {
    let measured = |targets: &str| {
        let report = in_repository(&format!("run {targets} -e wasmi --small-workload {ONCE}"))
            .exits(0)
            .json();
        column(&report["summaries"], "benchmark")
            .into_iter()
            .map(String::from)
            .into_iter()
            .collect::<BTreeSet<_>>()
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
