//! Choosing what is measured, and how.

use crate::support::in_repository;

#[test]
fn code_size_gets_an_exact_verdict_and_the_first_measure_decides_when_to_stop() {
    let words = "run bzip2 --engine-flags= --engine-flags=-Oopt-level=0 -n a -n b -m code-bytes --phase compilation --time-limit 600 --threshold 0";
    let printed = in_repository(words).exits(0).stdout;
    assert!(
        printed
            .lines()
            .any(|line| line.contains("x ") && line.contains("exact") && line.ends_with(" 2")),
        "{printed}"
    );
}
