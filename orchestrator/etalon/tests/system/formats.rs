//! Files as each released version stored them. A fixture is never edited: a new version adds one.

use crate::support::Sandbox;

#[test]
fn a_version_1_cache_entry_is_used() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("one", &["echo module >$OUT/benchmark.wasm"], "");
    let manifest = sandbox
        .run("build --format json")
        .exits(0)
        .output("../manifest.json");
    sandbox.write(manifest, include_str!("../fixtures/v1/manifest.json"));
    sandbox.run_without_docker("build").exits(0).says("cached");
}
