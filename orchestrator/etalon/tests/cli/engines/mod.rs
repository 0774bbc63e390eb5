//! Engines by `name@rev`, and stores.

mod checkouts;
mod git;
mod libraries;
mod names;
mod releases;
mod reuse;
mod stores;
mod trust;

use crate::support::Sandbox;

/// A machine that has built `plain` at a commit, and pushed it, signed with `key`, to `store/`.
fn publisher() -> (Sandbox, String) {
    let sandbox = Sandbox::with_image();
    let commit = sandbox.c_repository();
    sandbox
        .run("engine keygen key")
        .exits(0)
        .says("trusted_keys");
    sandbox
        .run(&format!(
            "engine push plain@{commit} --repo repo --store store --sign key"
        ))
        .exits(0)
        .says("Pushed to store, signed");
    (sandbox, commit)
}

/// A machine with no recipe, repository or cache, which takes the publisher's word from `store`.
fn consumer(publisher: &Sandbox, store: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ok.wasm", b"\0asm\x01\0\0\0");
    let key = publisher.shell("tail -n 1 key.pub");
    sandbox.write(
        "etalon.yaml",
        format!("stores: ['{store}']\ntrusted_keys: ['{key}']\n"),
    );
    sandbox
}

fn folder_store(publisher: &Sandbox) -> String {
    publisher.path("store").display().to_string()
}
