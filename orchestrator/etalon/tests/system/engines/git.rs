//! Engines from a commit of a repository.

use serde_json::json;

use crate::support::engines::{code_sizes, manifest};
use crate::support::{Sandbox, rows};

#[test]
fn the_repositorys_own_library_is_built_at_the_commit_and_the_checkout_is_untouched() {
    let sandbox = Sandbox::with_image();
    let first = sandbox.rust_repository();
    sandbox.set_size(2);
    let second = sandbox.commit("repo");
    sandbox.set_size(3);
    let state = || sandbox.shell("find repo -printf '%p %T@ %s\\n' | sort");
    let before = state();

    let report = sandbox.measure(&format!("-e tiny@{} -e tiny@main --repo repo", &first[..8]));
    assert_eq!(code_sizes(&report), [1, 2]);
    let engine = &report["engines"][1];
    assert_eq!(
        (&engine["rev"], &engine["label"]),
        (&json!(second), &json!(format!("tiny@{}", &second[..12])))
    );
    let lineage = &engine["lineage"];
    assert_eq!(
        (
            &lineage["builder"],
            &lineage["package"],
            &lineage["hermetic"]
        ),
        (&json!("repository"), &json!("tiny-bench-api"), &json!(true))
    );
    assert!(state() == before && sandbox.cached("mirrors").len() == 1);

    sandbox.shell("mv repo gone");
    for rev in [&first, &first[..7]] {
        sandbox
            .run_without_docker(&format!("engine build tiny@{rev} --offline -o plain.so"))
            .exits(0)
            .says("cached")
            .says(&first);
    }
    assert_eq!(code_sizes(&sandbox.measure("-e ./plain.so")), [1]);
}

#[test]
fn features_and_the_package_are_part_of_an_engines_identity() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    sandbox.set_repository("tiny", "repo");
    sandbox.engine_package("repo/other", "other", "7", "");
    sandbox.shell(
        r#"cd repo; sed -i 's/"api"/"api", "other"/' Cargo.toml; cargo generate-lockfile -q"#,
    );
    sandbox.commit("repo");
    for (options, size) in [
        ("--features big", 101),
        ("--package other", 7),
        ("", 1),
        ("--no-default-features", 1001),
    ] {
        assert_eq!(
            code_sizes(&sandbox.measure(&format!("-e tiny@main --repo repo {options}"))),
            [size]
        );
    }
    for options in ["--features big", "--package tiny-bench-api"] {
        sandbox
            .run_without_docker(&format!("engine build tiny@main {options}"))
            .exits(0)
            .says("cached");
    }
    for (options, message) in [
        ("--package othre", "did you mean `other`?"),
        ("--package runtime", "is no cdylib"),
        ("--adapter", "no crate that we have an adapter for"),
    ] {
        sandbox
            .run_without_docker(&format!("engine build tiny@main {options}"))
            .exits(2)
            .says(message);
    }
}

#[test]
fn submodules_and_git_dependencies_are_taken_at_their_pinned_commits() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    sandbox.write("inner/number", "20");
    sandbox.commit("inner");
    sandbox.write("outer/README", "");
    sandbox.commit("outer");
    let add = |to: &str, name: &str| {
        sandbox.shell(&format!(
            "cd {to}; git -c protocol.file.allow=always submodule -q add ../{name} {name}"
        ))
    };
    add("outer", "inner");
    sandbox.commit("outer");
    add("repo", "outer");
    // It inherits from its workspace, and needs a sibling.
    sandbox.write(
        "dep/Cargo.toml",
        "[workspace]\nmembers = [\"a\", \"b\"]\npackage.version = \"1.0.0\"\n",
    );
    sandbox.write(
        "dep/a/Cargo.toml",
        manifest("a", "[dependencies]\nb = { path = \"../b\" }")
            .replace("version = \"1.0.0\"", "version.workspace = true"),
    );
    sandbox.write("dep/a/src/lib.rs", "pub use b::N;");
    sandbox.write("dep/b/Cargo.toml", manifest("b", ""));
    sandbox.write("dep/b/src/lib.rs", "pub const N: usize = 300;");
    sandbox.commit("dep");
    sandbox.shell("cd dep; git checkout -qb topic/x");
    let dependency = format!(
        "[dependencies]\na = {{ git = \"file://{}\", branch = \"topic/x\" }}",
        sandbox.path("dep").display()
    );
    sandbox.write("repo/core/Cargo.toml", manifest("runtime", &dependency));
    sandbox.write(
        "repo/core/src/lib.rs",
        r#"pub const SIZE: usize = a::N + include!("../../outer/inner/number");"#,
    );
    sandbox.write("repo/.gitattributes", "core/** export-ignore\n");
    sandbox.shell("cd repo; cargo generate-lockfile -q");
    sandbox.commit("repo");
    sandbox.write("inner/number", "0");
    sandbox.write("dep/b/src/lib.rs", "pub const N: usize = 0;");
    let _ = ["inner", "dep"].map(|moved| sandbox.commit(moved));

    let url = format!("file://{}", sandbox.path("repo").display());
    assert_eq!(
        code_sizes(&sandbox.measure(&format!("-e tiny@main --repo {url}"))),
        [320]
    );
    sandbox
        .run("verify -e tiny@main --repo repo")
        .exits(0)
        .says("reproduced");
}

#[test]
fn a_recipe_with_its_own_lines_builds_an_engine_in_c() {
    let sandbox = Sandbox::with_image();
    let commit = sandbox.c_repository();
    sandbox.set_repository("plain", "repo");
    let engine = &sandbox.measure("-e plain@main --repo repo")["engines"][0];
    assert_eq!(
        (&engine["rev"], &engine["lineage"]["builder"]),
        (&json!(commit), &json!("recipe"))
    );
    sandbox
        .run("engine build plain@main --features x")
        .exits(2)
        .says("its own build lines");
    sandbox
        .run_without_docker("engine build plain")
        .exits(0)
        .says("cached");
    sandbox.shell("sed -i s/-shared/'-O0 -shared'/ engines/plain/engine.yaml");
    assert_ne!(
        sandbox.measure("-e plain@main")["engines"][0]["sha256"],
        engine["sha256"]
    );
}

#[test]
fn a_commit_that_does_not_build_is_named_caches_nothing_and_loses_nothing() {
    let sandbox = Sandbox::with_image();
    let good = sandbox.rust_repository();
    sandbox.set_repository("tiny", "repo");
    sandbox.run("engine build tiny@main").exits(0);
    for (edit, message) in [
        ("echo nonsense >>core/src/lib.rs", "full log: "),
        (
            "echo >api/src/lib.rs",
            "does not export `wasm_bench_create`",
        ),
        ("sed -i s/1.0.0/1.0.1/ core/Cargo.toml", "--locked"),
        ("rm Cargo.lock", "has no Cargo.lock"),
        (
            "printf '[workspace.package]\\nrust-version = \"1.999\"' >>Cargo.toml",
            "needs Rust 1.999",
        ),
    ] {
        sandbox.shell(&format!("cd repo; git reset -q --hard {good}; {edit}"));
        let bad = sandbox.commit("repo");
        sandbox
            .run("engine build tiny@main")
            .exits(1)
            .says(&format!("error: tiny@{}", &bad[..12]))
            .says(message);
    }
    assert!(sandbox.cached("engines").len() == 1 && sandbox.containers().is_empty());
    sandbox
        .run_without_docker(&format!("engine build tiny@{good}"))
        .exits(0)
        .says("cached");
}

#[test]
fn our_adapter_is_built_against_a_commit_and_mixing_builders_warns() {
    let sandbox = Sandbox::with_image();
    sandbox.toy_adapter();
    sandbox.set_repository("toy", "repo");
    sandbox.write(
        "repo/Cargo.toml",
        "[workspace]\nmembers = [\"itoa\"]\npackage.version = \"3.0.0-dev\"\n",
    );
    sandbox.write(
        "repo/itoa/Cargo.toml",
        manifest("itoa", "[features]\nwide = []")
            .replace("version = \"1.0.0\"", "version.workspace = true"),
    );
    sandbox.write(
        "repo/itoa/src/lib.rs",
        r#"pub struct Buffer(pub [u8; if cfg!(feature = "wide") { 6 } else { 5 }]);"#,
    );
    let bare = sandbox.commit("repo");
    sandbox.rust_repository();

    let report = sandbox.measure(&format!("-e toy@{bare} -e toy@main --repo repo"));
    assert_eq!(code_sizes(&report), [5, 1]);
    assert_eq!(
        rows(&report["warnings"], &[("kind", "mixed-builders")]).len(),
        1
    );
    assert_eq!(
        report["comparisons"][0]["warnings"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["kind"],
        "mixed-builders"
    );

    sandbox.shell("cd repo; git checkout -q HEAD~ -- Cargo.toml");
    sandbox.commit("repo");
    let report = sandbox.measure(&format!(
        "-e toy@{bare} -e toy@main --adapter --features wide"
    ));
    assert_eq!(code_sizes(&report), [6, 6]);
    assert!(rows(&report["warnings"], &[("kind", "mixed-builders")]).is_empty());
    sandbox.run(&format!("verify -e toy@{bare}")).exits(0);
}

#[test]
fn a_configuration_that_needs_a_feature_has_it_built_into_every_engine_of_the_run() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    sandbox.set_repository("tiny", "repo");
    sandbox.write(
        "engines/configurations.yaml",
        "engines: {tiny: {large: {flags: -O large=y, features: [big]}}}",
    );
    for (engines, sizes) in [
        (
            "-e tiny@main --engine-flags '' --engine-flags large",
            [101, 101],
        ),
        ("-e tiny@main -e ./repo --engine-flags -Olarge", [101, 101]),
        ("-e tiny@main -e ./repo", [1, 1]),
    ] {
        assert_eq!(code_sizes(&sandbox.measure(engines)), sizes, "{engines}");
    }
}
