//! Engines, benchmarks and the image through each kind of store, and stores that fail.

use serde_json::json;

use crate::support::publishing::{consumer, folder_store, publisher};
use crate::support::registry::Registry;
use crate::support::site::{Reply, Site};
use crate::support::{Ran, Sandbox, flip_a_byte, in_repository, rows};

#[test]
fn a_signed_commit_is_fetched_listed_and_measured_from_each_kind_of_store_without_docker() {
    let (source, commit) = publisher();
    let site = Site::serve(&source.path("store"));
    let registry = Registry::start();
    let oci = format!("oci+http://{}/engines", registry.host());
    source
        .run(&format!("engine push plain@main --store {oci} --sign key"))
        .exits(0);
    for store in [folder_store(&source), site.url(), oci] {
        let sandbox = consumer(&source, &store);
        let listed = sandbox
            .run(&format!("engine list --store {store} --format json"))
            .exits(0)
            .json();
        assert_eq!(
            (
                &listed["engines"][0]["rev"],
                &listed["engines"][0]["trusted"]
            ),
            (&json!(commit), &json!(true))
        );
        assert_eq!(listed["engines"].as_array().unwrap().len(), 1);
        sandbox
            .run(&format!("engine fetch plain@{commit} --offline"))
            .exits(2);
        sandbox
            .run_without_docker(&format!(
                "run ok.wasm --processes 1 -e plain@{}",
                &commit[..7]
            ))
            .exits(0)
            .says("fetched")
            .says(&commit);
        site.script(|_| Reply::File);
        sandbox
            .run_without_docker(&format!("engine fetch plain@{}", &commit[..7]))
            .exits(0)
            .says("cached");
        assert!(site.requests().is_empty());
        sandbox
            .run(&format!("engine fetch plain@{}", "a".repeat(40)))
            .exits(3)
            .says("neither the cache nor a store");
    }
}

#[test]
fn a_pusher_with_an_empty_cache_trusts_its_own_key_and_builds_what_it_replaces() {
    let (source, _) = publisher();
    let push = |words: &str| {
        source.run("clean engines").exits(0);
        source.run(&format!("engine push plain@main --store store {words}"))
    };
    push("--sign key").exits(0).says("fetched");
    source.run("engine keygen other").exits(0);
    push("--sign other").exits(1).says("is rejected");
    push("--sign other --replace").exits(0).says("built");
}

#[test]
fn a_measuring_machine_gets_real_artifacts_on_their_checksums_with_no_docker_compiler_or_key() {
    let sandbox = Sandbox::new();
    in_repository(&format!(
        "build bzip2 -e wasmi --push --store {}",
        folder_store(&sandbox)
    ))
    .exits(0);
    let mut command =
        sandbox.command("run bzip2 -e wasmi --small-workload --processes 1 --store store");
    Ran::of(
        command
            .env("PATH", "/nowhere")
            .env("DOCKER_HOST", "unix:///dev/null"),
    )
    .exits(0)
    .says("bzip2: fetched");
    sandbox
        .run_without_docker("build zstd --no-build --store store")
        .exits(3)
        .says("neither the cache nor a store");
}

#[test]
fn the_image_outlives_its_sources_in_a_store() {
    let sandbox = Sandbox::with_image();
    let registry = Registry::start();
    sandbox.stub_image("stored");
    let tag = sandbox
        .run("image build --update-checksums --format json")
        .exits(0)
        .json()["tag"]
        .clone();
    sandbox.shell("rm root.tar");
    sandbox.run("clean downloads").exits(0);
    let forget = || sandbox.shell(&format!("docker rmi {tag}"));
    for store in [
        "store".to_owned(),
        format!("oci+http://{}/images", registry.host()),
    ] {
        sandbox
            .run(&format!("image push --store {store}"))
            .exits(0)
            .says("Pushed");
        forget();
        sandbox.run("image fetch --store empty").exits(3);
        assert_eq!(
            sandbox
                .run(&format!("image fetch --store {store} --format json"))
                .exits(0)
                .json()["fetched"],
            true
        );
    }
    forget();
    flip_a_byte(sandbox.shell("echo $PWD/store/v1/blobs/sha256/*").as_ref());
    sandbox
        .run("image fetch --store store")
        .exits(1)
        .says("rejected");
    assert_eq!(sandbox.shell(&format!("docker images -q {tag}")), "");
}

#[test]
fn verify_shows_drift_against_old_bytes_that_only_a_store_has() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "before");
    sandbox
        .run("build --update-checksums --push --store store")
        .exits(0);
    sandbox.run("clean artifacts").exits(0);
    sandbox.hello("hello", "after!");
    sandbox.run("verify").exits(1).says("in no cache or store");
    sandbox
        .run("verify --store store")
        .exits(1)
        .says("before")
        .never_says("in no cache or store");
}

#[test]
fn a_failing_store_gets_bounded_tries_and_leaves_nothing_in_the_cache() {
    let (source, commit) = publisher();
    let site = Site::serve(&source.path("store"));
    let sandbox = consumer(&source, &site.url());
    let fetch = || {
        Ran::of(
            sandbox
                .command(&format!("engine fetch plain@{commit}"))
                .env("ETALON_STORE_TIMEOUT", "1"),
        )
    };
    for (part, reply, code, tries, message) in [
        ("blobs", Reply::Flipped, 1, 1, "rejected"),
        ("blobs", Reply::Cut, 3, 3, "cut"),
        ("blobs", Reply::StallHalfway, 3, 3, "3 times"),
        ("blobs", Reply::Status(404), 3, 1, "missing"),
        ("entries", Reply::Status(401), 3, 1, "401"),
        (
            "entries",
            Reply::Status(404),
            3,
            2,
            "neither the cache nor a store",
        ),
        ("entries", Reply::Status(500), 3, 3, "500"),
        ("entries", Reply::Stall, 3, 3, "3 times"),
    ] {
        site.misbehave(part, reply);
        fetch().exits(code).says(message);
        let asked = site
            .requests()
            .iter()
            .filter(|request| request.path.contains(part))
            .count();
        assert!(
            (asked, sandbox.cached("engines").len()) == (tries, 0),
            "{message}: {asked} tries"
        );
    }
    site.script(|_| Reply::File);
    fetch().exits(0);
}

#[test]
fn a_store_that_is_down_or_wrong_gives_way_to_the_next_and_then_to_a_build() {
    let (source, commit) = publisher();
    let site = Site::serve(&source.path("store"));
    site.misbehave("blobs", Reply::Flipped);
    let both = format!(
        "engine fetch plain@{commit} --store {} --store {}",
        site.url(),
        folder_store(&source)
    );
    consumer(&source, "unused")
        .run(&both)
        .exits(0)
        .says("rejected")
        .says("fetched");

    site.misbehave("", Reply::Status(500));
    source.run("clean engines").exits(0);
    source
        .run(&format!("engine build plain@main --store {}", site.url()))
        .exits(0)
        .says("500")
        .says("built");
}

#[test]
fn pushes_at_once_all_arrive_and_a_second_push_changes_nothing() {
    let (source, first) = publisher();
    let second = source.next_c_commit();
    source.run("engine build plain@main").exits(0);
    let registry = Registry::start();
    for store in [
        source.path("fresh").display().to_string(),
        format!("oci+http://{}/engines", registry.host()),
    ] {
        let push = |commit| {
            source.spawn(&format!(
                "engine push plain@{commit} --store {store} --sign key"
            ))
        };
        let _ = [&first, &second, &first, &second]
            .map(push)
            .map(|child| Ran::wait(child).exits(0));
        source
            .run(&format!("engine push plain@{first} --store {store}"))
            .exits(0)
            .says("Already in");
        let fetched = consumer(&source, &store)
            .run(&format!(
                "engine fetch plain@{first} plain@{second} --format json"
            ))
            .exits(0)
            .json();
        assert_eq!(rows(&fetched["targets"], &[("name", "plain")]).len(), 2);
    }
    source
        .run("engine push plain@main")
        .exits(2)
        .says("--store");
}

#[test]
fn a_registry_takes_dockers_credentials_and_no_secret_is_printed_or_kept() {
    let (source, commit) = publisher();
    let registry = Registry::with_login("me", "hunter2");
    let host = registry.host();
    let password = "ETALON_KEY_PASSWORD";
    let push = || {
        source.command(&format!(
            "engine push plain@main --store oci+http://{host}/engines --sign locked"
        ))
    };
    Ran::of(
        source
            .command("engine keygen locked")
            .env(password, "sesame"),
    )
    .exits(0);
    Ran::of(&mut push()).exits(2).says(password);
    Ran::of(
        push()
            .env(password, "sesame")
            .env("DOCKER_CONFIG", source.path("docker")),
    )
    .exits(3)
    .says("docker login");
    source.write(
        "docker/config.json",
        json!({"auths": {host: {"auth": source.shell("printf me:hunter2 | base64")}}}).to_string(),
    );
    let secret = source.shell("mv locked.pub key.pub; tail -n 1 locked");
    Ran::of(
        push()
            .env(password, "sesame")
            .env("DOCKER_CONFIG", source.path("docker")),
    )
    .exits(0)
    .never_says("hunter2")
    .never_says(&secret);

    let sandbox = consumer(&source, &format!("oci+http://me:hunter2@{host}/engines"));
    sandbox
        .run(&format!("run ok.wasm --processes 1 -e plain@{commit}"))
        .exits(0)
        .never_says("hunter2");
    sandbox
        .run("engine list")
        .exits(0)
        .says(host)
        .never_says("hunter2");
    assert_eq!(
        sandbox.shell("grep -rl hunter2 ../cache ../data || true"),
        ""
    );
}
