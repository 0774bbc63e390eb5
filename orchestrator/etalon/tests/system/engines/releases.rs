//! Engines from published releases.

use std::fs;

use serde_json::json;

use crate::support::publishing::{consumer, folder_store};
use crate::support::{Sandbox, in_repository, rows};

#[test]
fn a_release_and_the_commit_that_its_crate_records_name_one_engine() {
    let default = in_repository("engine build wasmi --format json")
        .exits(0)
        .target();
    let release = default["rev"].as_str().unwrap();
    let commit = default["lineage"]["commit"].as_str().unwrap();
    for rev in [release, &format!("v{release}"), commit, &commit[..7]] {
        let same =
            in_repository(&format!("engine build wasmi@{rev} --offline --format json")).exits(0);
        assert_eq!(same.target()["files"], default["files"]);
    }
    Sandbox::new()
        .run_without_docker("engine build wasmi@0.31.0")
        .exits(2)
        .says(">=1.1, <3");
}

#[test]
fn another_release_is_locked_on_first_build_and_the_lock_travels_with_it() {
    let sandbox = Sandbox::with_image();
    sandbox.toy_adapter();
    sandbox.run("engine keygen key").exits(0);
    sandbox
        .run_without_docker("engine build toy@1.0.999")
        .exits(2)
        .says("no such release");
    let built = sandbox
        .run("engine push toy@v1.0.9 --store store --sign key --format json")
        .exits(0);
    assert!(
        built
            .output_text("Cargo.lock")
            .contains("name = \"itoa\"\nversion = \"1.0.9\"")
    );
    let commit = built.target()["lineage"]["commit"]
        .as_str()
        .unwrap()
        .to_owned();

    for rev in ["1.0.9", &commit[..10]] {
        let other = consumer(&sandbox, &folder_store(&sandbox));
        let fetched = other
            .run_without_docker(&format!("engine fetch toy@{rev} --format json"))
            .exits(0)
            .target();
        assert_eq!(
            (&fetched["rev"], &fetched["files"]),
            (&json!("1.0.9"), &built.target()["files"])
        );
    }
    let other = consumer(&sandbox, &folder_store(&sandbox));
    other.shell(&format!("cp -R '{}' .", sandbox.path("engines").display()));
    other
        .run(&format!("verify -e toy@{commit}"))
        .exits(0)
        .says("fetched")
        .says("reproduced");
}

#[test]
fn cataloguing_a_release_pins_it_and_rebuilds_no_other() {
    let sandbox = Sandbox::with_image();
    sandbox.toy_adapter();
    sandbox.run("build -e toy --update-checksums").exits(0);
    sandbox.run("engine lock toy toy@1.0.10").exits(0);
    sandbox
        .run_without_docker("build -e toy")
        .exits(0)
        .says("cached");
    sandbox
        .run("build --all-releases --update-checksums")
        .exits(0);
    assert!(fs::exists(sandbox.path("checksums/linux-amd64/engines/toy@1.0.10.sha256")).unwrap());
    let verified = sandbox
        .run("verify --all-releases --format json")
        .exits(0)
        .json();
    assert_eq!(
        rows(&verified["targets"], &[("status", "reproduced")]).len(),
        2
    );
    let report = sandbox.measure("-e toy -e toy@1.0.10");
    assert_eq!(report["engines"][1]["label"], "toy@1.0.10");
    sandbox
        .run("engine lock wasmi@1.1.0")
        .exits(2)
        .says("the workspace has no engines/wasmi");
}

#[test]
fn a_release_past_the_adapters_range_builds_but_is_not_catalogued() {
    let sandbox = Sandbox::with_image();
    sandbox.toy_adapter();
    sandbox.shell("sed -i 's/<2/<1.0.12/' engines/toy/Cargo.toml");
    let built = sandbox
        .run("engine build toy@1.0.14 --format json")
        .exits(0);
    assert_eq!(built.target()["lineage"]["release"], "1.0.14");
    sandbox
        .run("verify -e toy@1.0.14")
        .exits(0)
        .says("reproduced");
    sandbox
        .run("engine lock toy@1.0.14")
        .exits(2)
        .says("widen that");
}
