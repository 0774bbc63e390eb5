//! Builds that cannot finish, and recipes that cannot start.

use crate::support::{Ran, Sandbox, rows, signal, wait_until};

#[test]
fn a_failed_build_gives_its_code_and_log_and_does_not_stop_the_others() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("bad", &["echo last words; exit 3"], "");
    sandbox.recipe("half", &["false && true", "echo >$OUT/benchmark.wasm"], "");
    sandbox.recipe("idle", &["true"], "");
    sandbox.hello("good", "hi");
    let ran = sandbox.run("build --jobs 1 --format json").exits(1);
    let ran = ran
        .says("bad: the build exited with code 3")
        .says("    last words")
        .says("half: the build exited")
        .says("left nothing in $OUT");
    let log = ran
        .stderr
        .split("full log: ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    assert!(std::fs::read_to_string(log).unwrap().contains("last words"));
    assert_eq!(
        rows(&ran.json()["targets"], &[("name", "good")])[0]["files"][0]["path"],
        "benchmark.wasm"
    );
    assert!(sandbox.containers().is_empty() && sandbox.artifacts().len() == 1);
}

#[test]
fn ctrl_c_removes_the_container_and_keeps_no_artifact() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("slow", &["echo half >$OUT/benchmark.wasm", "sleep 600"], "");
    let build = sandbox.spawn("build");
    wait_until("the build has begun", || sandbox.has_logged("sleep"));
    assert_eq!(sandbox.containers().len(), 1);
    signal(&build, "INT");
    Ran::wait(build).exits(130);
    assert!(
        sandbox.containers().is_empty()
            && sandbox.artifacts().is_empty()
            && sandbox.cached("scratch").is_empty()
    );
}

#[test]
fn a_full_disk_leaves_no_part_of_an_artifact() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe(
        "large",
        &["head -c 5000000 /dev/zero >$OUT/benchmark.wasm"],
        "",
    );
    // The first size holds the output's tar, but not its files as well.
    for size in ["9m", "3m"] {
        let script = format!(
            r#"mkdir -p "$ETALON_CACHE_DIR"; mount -t tmpfs -o size={size} small "$ETALON_CACHE_DIR"
               "$0" build; status=$?; find "$ETALON_CACHE_DIR" -name benchmark.wasm; exit $status"#
        );
        let mut command = sandbox.unshared(&script, &[]);
        Ran::of(&mut command)
            .exits(3)
            .says("free some space")
            .never_says("files/benchmark.wasm\n");
    }
    assert!(sandbox.containers().is_empty());
}

#[test]
fn a_misspelt_key_gets_its_line_and_a_suggestion_and_windows_text_is_read_as_usual() {
    let sandbox = Sandbox::with_image();
    let recipe = "description: A test\nlicense: MIT\nbuild:\n  - echo >$OUT/benchmark.wasm\n";
    sandbox.write(
        "benchmarks/a/benchmark.yaml",
        recipe.replace("build", "biuld"),
    );
    sandbox
        .run("build")
        .exits(2)
        .says("benchmarks/a/benchmark.yaml:3: unknown key `biuld`; did you mean `build`?");
    sandbox.write("benchmarks/a/benchmark.yaml", recipe);
    sandbox.run("build --update-checksums").exits(0);
    sandbox.write(
        "benchmarks/a/benchmark.yaml",
        format!("\u{feff}{}", recipe.replace('\n', "\r\n")),
    );
    sandbox.write("suites/mine.suite", "\u{feff}a\r\n\r\n# comment\r\n");
    sandbox
        .run_without_docker("build mine")
        .exits(0)
        .says("cached");
    sandbox.write("suites/mine.suite", "a\nsqlit\n");
    sandbox
        .run("build mine")
        .exits(2)
        .says("mine.suite:2: no benchmark or suite named `sqlit`; did you mean `sqlite`?");
}

#[test]
fn a_download_or_a_verification_that_finds_the_disk_full_says_so() {
    let sandbox = Sandbox::with_image();
    let hash = sandbox.shell("head -c 5000000 /dev/zero >large; sha256sum large | cut -c-64");
    let url = format!("file://{}", sandbox.path("large").display());
    sandbox.recipe(
        "a",
        &["true"],
        &format!("sources: [{{url: '{url}', sha256: {hash}}}]"),
    );
    let script = r#"mkdir -p "$ETALON_CACHE_DIR"; mount -t tmpfs -o size=4m small "$ETALON_CACHE_DIR"; "$0" "$@""#;
    for command in ["build", "verify"] {
        Ran::of(&mut sandbox.unshared(script, &[command]))
            .exits(3)
            .says("free some space")
            .never_says("the network");
    }
}
