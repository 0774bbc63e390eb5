//! `suite pick`, on a real engine.

use crate::support::catalogue::{column, share};
use crate::support::in_repository;

#[test]
fn real_modules_and_a_component_are_counted_as_they_run() {
    let words = "suite pick blake3 blake3-simd serde-json serde-json-component lz4-memory64 -k 3 --small-workload --processes 1 --format json";
    let choice = in_repository(words)
        .exits(0)
        .never_says("could not print")
        .json();
    assert!(share(&choice, "blake3-simd", "simd") > 0.1 && share(&choice, "blake3", "simd") == 0.0);
    assert!(
        (share(&choice, "serde-json", "load") - share(&choice, "component", "load")).abs() < 0.01
    );
    assert_eq!(column(&choice["clusters"], "representative").len(), 3);
}
