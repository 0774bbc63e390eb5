//! Measures Etalon's own speed and memory against its targets: `cargo bench -p etalon [-- NAME...]`.
//!
//! It uses the user's cache and Docker, and wants an idle machine.

use std::env;

mod engines;
mod rebuild;
mod support;

use support::{Usage, etalon, median_seconds, report};

const BENCHMARKS: [(&str, fn()); 6] = [
    ("idle", idle_build),
    ("supervisor", supervisor_memory),
    ("image", image_memory),
    ("rebuild", rebuild::measure),
    ("fetch", engines::fetch),
    ("neighbour", engines::neighbour),
];

fn main() {
    let chosen = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    for word in &chosen {
        assert!(
            BENCHMARKS.iter().any(|(name, _)| name == word),
            "no benchmark named {word}"
        );
    }
    Usage::of(&mut etalon("build --all"));
    for (name, measure) in BENCHMARKS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            measure();
        }
    }
}

/// With no daemon to reach, it can start no container.
fn idle_build() {
    for words in ["build", "build --all"] {
        let seconds = median_seconds(|| {
            Usage::of(etalon(words).env("DOCKER_HOST", "unix:///dev/null")).seconds
        });
        report(
            &format!("`{words}` with nothing to do"),
            seconds,
            "s",
            Some(0.2),
        );
    }
}

fn supervisor_memory() {
    let data = tempfile::tempdir().unwrap();
    let usage = Usage::of(etalon("run -e wasmtime -e wasmi").env("ETALON_DATA_DIR", data.path()));
    report(
        "supervisor's peak memory",
        usage.megabytes,
        "MB",
        Some(50.0),
    );
}

fn image_memory() {
    let usage = Usage::of(&mut etalon("verify --image"));
    report("assembling the image", usage.seconds, "s", None);
    report(
        "peak memory while assembling it",
        usage.megabytes,
        "MB",
        Some(200.0),
    );
}
