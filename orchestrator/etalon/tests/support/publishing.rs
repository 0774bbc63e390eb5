//! Machines that push engines to a store, and take them from it.

use super::{Ran, Sandbox};

/// A machine that has built `plain` at a commit, and pushed it, signed with `key`, to `store/`.
pub(crate) fn publisher() -> (Sandbox, String) {
    let sandbox = Sandbox::with_image();
    let commit = sandbox.c_repository();
    sandbox.set_repository("plain", "repo");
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
pub(crate) fn consumer(publisher: &Sandbox, store: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ok.wasm", b"\0asm\x01\0\0\0");
    let key = publisher.shell("tail -n 1 key.pub");
    sandbox.write(
        "etalon.yaml",
        format!("stores: ['{store}']\ntrusted_keys: ['{key}']\n"),
    );
    sandbox
}

pub(crate) fn folder_store(publisher: &Sandbox) -> String {
    publisher.path("store").display().to_string()
}

/// `etalon` whose git takes `repo/` for this address.
pub(crate) fn with_alias(sandbox: &Sandbox, address: &str, words: &str) -> Ran {
    let alias = format!("url.{}.insteadOf", sandbox.path("repo").display());
    let settings = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", &alias),
        ("GIT_CONFIG_VALUE_0", address),
    ];
    Ran::of(sandbox.command(words).envs(settings))
}
