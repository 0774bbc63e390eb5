//! Builds that cannot finish, and recipes that cannot start.

use crate::support::Sandbox;

#[test]
fn an_engine_that_needs_a_newer_rust_is_refused_before_any_container() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "engines/future/engine.yaml",
        "description: A test\nlicense: MIT\nbuild: [cargo build]\n",
    );
    sandbox.write(
        "engines/future/Cargo.toml",
        "[package]\nname = \"future\"\nrust-version = \"1.999\"\n",
    );
    let ran = sandbox
        .run_without_docker("build -e future")
        .exits(1)
        .says("1.999");
    assert!(ran.stderr.matches(" 1.").count() >= 2, "{}", ran.stderr);
}

#[test]
fn deep_yaml_is_refused_in_every_file_that_is_read() {
    for (file, words) in [
        ("etalon.yaml", "list"),
        ("benchmarks/a/benchmark.yaml", "build a"),
        ("engines/a/engine.yaml", "build -e a"),
        ("engines/configurations.yaml", "list"),
        ("images/image.yaml", "image lock"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, format!("a: {}", "[".repeat(200_000)));
        sandbox
            .run_without_docker(words)
            .exits(2)
            .says(&format!("{file}:1: lists and maps nest over 32 deep"));
    }
}
