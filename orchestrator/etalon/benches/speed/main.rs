//! Measures Etalon's own speed and memory against its targets: `cargo bench -p etalon --bench speed [-- NAME...]`.
//!
//! It uses the user's cache and Docker, and wants an idle machine.

mod engines;
mod farm;
mod gate;
mod history;
mod rebuild;
mod rewrite;
mod support;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod testing;

use support::{Usage, etalon, median_seconds, report};

fn main() {
    support::run_chosen(&[
        ("idle", idle_build),
        ("supervisor", supervisor_memory),
        ("image", image_memory),
        ("cold", rebuild::cold),
        ("rebuild", rebuild::against_the_compilers),
        ("docker", rebuild::with_docker_build),
        ("rewrite", rewrite::large_module),
        ("gate", gate::long_history),
        ("history", history::large),
        ("farm", farm::cost_of_a_job),
        ("fetch", engines::fetch),
        ("neighbour", engines::neighbour),
    ]);
}

/// With no daemon to reach, it can start no container.
fn idle_build() {
    Usage::of(&mut etalon("build --all"));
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
    Usage::of(&mut etalon("build --all"));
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
    Usage::of(&mut etalon("image build"));
    let usage = Usage::of(&mut etalon("verify --image"));
    report("assembling the image", usage.seconds, "s", None);
    report(
        "peak memory while assembling it",
        usage.megabytes,
        "MB",
        Some(200.0),
    );
}
