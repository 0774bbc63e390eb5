//! A fetched engine is native code, so it is accepted only on a checksum or a trusted signature.

use std::fs;

use serde_json::{Value, json};

use crate::support::publishing::{consumer, folder_store, publisher};
use crate::support::{Ran, Sandbox, flip_a_byte};

fn entry(id: &str) -> String {
    format!("store/v1/entries/linux-amd64/engines/plain/{id}.json")
}

#[track_caller]
fn rejects(sandbox: &Sandbox, words: &str, why: &str) {
    sandbox
        .run_without_docker(&format!("engine build {words}"))
        .exits(1)
        .says("rejected")
        .says(why);
    assert!(sandbox.cached("engines").is_empty());
}

#[test]
fn a_valid_engine_under_another_commit_name_variant_or_platform_is_rejected() {
    let (source, commit) = publisher();
    let other = "b".repeat(40);
    let sandbox = consumer(&source, &folder_store(&source));
    source.run("engine build plain@main").exits(0);
    source.shell(&format!(
        "cp {} {}; cd store/v1/entries; cp -R linux-amd64/engines/plain linux-amd64/engines/fancy; cp -R linux-amd64 linux-arm64",
        entry(&commit),
        entry(&other)
    ));
    rejects(
        &sandbox,
        &format!("plain@{other}"),
        &format!("for another build, plain@{commit}"),
    );
    rejects(&sandbox, &format!("fancy@{commit}"), "for another build");
    let images = crate::support::repository().join("images");
    sandbox.shell(&format!("cp -R '{}' .; sed s/linux-amd64/linux-arm64/ images/linux-amd64.lock >images/linux-arm64.lock", images.display()));
    let mut foreign = sandbox.command(&format!("engine fetch plain@{commit}"));
    Ran::of(foreign.env("ETALON_PLATFORM", "linux-arm64"))
        .exits(1)
        .says("on linux-amd64");

    let rust = Sandbox::with_image();
    let commit = rust.rust_repository();
    rust.run("engine keygen key").exits(0);
    rust.run("engine push tiny@main --repo repo --features big --store store --sign key")
        .exits(0);
    rust.shell(&format!(
        "cd store/v1/entries/*/engines/tiny; cp $(ls | head -n 1) {commit}.json"
    ));
    let sandbox = consumer(&rust, &folder_store(&rust));
    rejects(&sandbox, &format!("tiny@{commit}"), "--features=big");
    sandbox
        .run(&format!("engine fetch tiny@{commit} --features big"))
        .exits(0);
}

#[test]
fn an_unknown_key_no_signature_or_an_edited_statement_is_rejected() {
    let (source, commit) = publisher();
    let word = format!("plain@{commit}");
    let sandbox = consumer(&source, &folder_store(&source));
    let original: Value =
        serde_json::from_slice(&fs::read(source.path(entry(&commit))).unwrap()).unwrap();
    let edited = original["statement"]
        .as_str()
        .unwrap()
        .replace("A test", "A hoax");
    for (field, value, why) in [
        ("statement", json!(edited), "no good signature"),
        ("signatures", json!([]), "not signed"),
        ("statement", json!("{}"), "malformed"),
    ] {
        let mut forged = original.clone();
        forged[field] = value;
        source.write(entry(&commit), forged.to_string());
        rejects(&sandbox, &word, why);
    }
    source.run("engine keygen stranger").exits(0);
    source
        .run("engine push plain@main --store store --sign stranger")
        .exits(1)
        .says("--replace");
    source
        .run("engine push plain@main --store store --sign stranger --replace")
        .exits(0);
    rejects(&sandbox, &word, "trusted_keys");
    sandbox
        .run("engine list plain")
        .exits(0)
        .says("unknown key");
}

#[test]
fn a_checksum_stands_in_for_a_signature_and_overrules_one() {
    let (source, commit) = publisher();
    source
        .run("build -e plain@main --update-checksums")
        .exits(0);
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("cp -R '{}' .", source.path("checksums").display()));
    sandbox
        .run_without_docker(&format!(
            "engine fetch plain@{commit} --store {}",
            folder_store(&source)
        ))
        .exits(0);

    let sandbox = consumer(&source, &folder_store(&source));
    sandbox.write(
        format!("checksums/linux-amd64/engines/plain@{commit}.sha256"),
        format!("{}  libengine.so\n", "0".repeat(64)),
    );
    rejects(
        &sandbox,
        &format!("plain@{commit}"),
        "not those in checksums/",
    );
}

#[test]
fn a_cached_engine_is_checked_again_on_each_use() {
    let (source, commit) = publisher();
    let sandbox = consumer(&source, &folder_store(&source));
    let fetch = |more: &str| {
        sandbox.run_without_docker(&format!("engine fetch plain@{commit} --format json {more}"))
    };
    flip_a_byte(&fetch("").exits(0).output("libengine.so"));
    assert_eq!(fetch("").exits(0).says("damaged").target()["fetched"], true);
    sandbox.write("etalon.yaml", "trusted_keys: []");
    fetch("--offline").exits(3);
}

#[test]
fn verify_rebuilds_a_fetched_engine_and_catches_a_signer_who_built_something_else() {
    let (source, commit) = publisher();
    let verify = |sandbox: &Sandbox| {
        sandbox.write(
            "engines/plain/engine.yaml",
            fs::read(source.path("honest.yaml")).unwrap(),
        );
        sandbox.run(&format!(
            "verify -e plain@{commit} --repo {} --format json",
            source.path("repo").display()
        ))
    };
    source.shell("cp engines/plain/engine.yaml honest.yaml; sed -i s/-shared/'-O0 -shared'/ engines/plain/engine.yaml");
    assert_eq!(
        verify(&consumer(&source, &folder_store(&source)))
            .exits(0)
            .says("fetched")
            .target()["status"],
        "reproduced"
    );

    source.run("clean engines").exits(0);
    source.run("engine build plain@main").exits(0);
    source
        .run("engine push plain@main --store store --sign key --replace")
        .exits(0);
    // Having built the commit already is no reason to pass over the store's copy.
    let sandbox = consumer(&source, &folder_store(&source));
    let repo = source.path("repo").display().to_string();
    sandbox.write(
        "engines/plain/engine.yaml",
        fs::read(source.path("honest.yaml")).unwrap(),
    );
    sandbox
        .run(&format!(
            "engine build plain@main --repo {repo} --store empty"
        ))
        .exits(0);
    let caught = verify(&sandbox).exits(1).target();
    assert_eq!(
        (&caught["status"], &caught["causes"]),
        (&json!("drifted"), &json!(["recipe engine.yaml changed"]))
    );
    assert!(caught["mismatches"][0]["difference"].is_object());
}

#[test]
fn a_checksum_vouches_for_the_bytes_and_not_for_the_claims_that_come_with_them() {
    let (source, commit) = publisher();
    source
        .run("build -e plain@main --update-checksums")
        .exits(0);
    let sandbox = Sandbox::new();
    sandbox.shell(&format!(
        "cp -R '{0}'/checksums '{0}'/store '{0}'/key .",
        source.path("").display()
    ));
    let honest = fs::read_to_string(sandbox.path(entry(&commit))).unwrap();
    let lie = honest.replace(r#"\"release\": null"#, r#"\"release\": \"9.9.9\""#);
    sandbox.write(entry(&commit), &lie);
    rejects(
        &sandbox,
        &format!("plain@{commit} --store store"),
        "plain@9.9.9",
    );

    sandbox.write(entry(&format!("{commit}-release")), lie);
    sandbox.write(entry(&commit), honest);
    sandbox
        .run(&format!("engine fetch plain@{commit} --store store"))
        .exits(0);
    sandbox.run("engine keygen stranger").exits(0);
    let push = format!("engine push plain@{commit} --store other --sign");
    sandbox
        .run(&format!("{push} stranger"))
        .exits(1)
        .says("nobody vouches");
    // This key has signed these very claims.
    sandbox.run(&format!("{push} key")).exits(0);
}

#[test]
fn a_benchmark_that_only_a_signature_vouches_for_goes_with_its_key_and_is_never_pinned_unbuilt() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.run("engine keygen key").exits(0);
    sandbox
        .run("build --push --store store --sign key")
        .exits(0);
    sandbox.run("clean artifacts").exits(0);
    for (words, code, text) in [
        ("build --offline", 3, "not in the cache"),
        ("build --update-checksums", 0, "built"),
    ] {
        sandbox.write("etalon.yaml", "stores: store\ntrusted_keys: key.pub");
        sandbox.run_without_docker("build").exits(0).says("fetched");
        sandbox.run_without_docker("build --offline").exits(0);
        if code != 0 {
            sandbox.write("etalon.yaml", "");
        }
        sandbox.run(words).exits(code).says(text);
    }
}
