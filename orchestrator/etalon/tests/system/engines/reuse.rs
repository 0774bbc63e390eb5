//! A commit is built on what the last one compiled, and gives the bytes of a cold build.

use std::fs;

use crate::support::engines::code_sizes;
use crate::support::{Sandbox, flip_a_byte};

/// Commits, measures and verifies; gives the code size, and the crates that the first build compiled.
fn advance(sandbox: &Sandbox) -> (u64, Vec<String>) {
    let compiled = || {
        let logs: String = sandbox
            .cached("logs")
            .iter()
            .map(|log| fs::read_to_string(log).unwrap())
            .into_iter()
            .collect();
        let crates = logs
            .lines()
            .filter_map(|line| line.trim().strip_prefix("Compiling ")?.split(' ').next());
        let crates: std::collections::BTreeSet<_> = crates.map(String::from).into_iter().collect();
        sandbox.run("clean logs").exits(0);
        crates.into_iter().collect::<Vec<_>>()
    };
    sandbox.commit("repo");
    let size = code_sizes(&sandbox.measure("-e tiny@main --repo repo"))[0];
    let warm = compiled();
    sandbox
        .run("verify -e tiny@main --repo repo")
        .exits(0)
        .says("reproduced");
    assert_eq!(
        compiled(),
        ["etalon-engine-abi", "runtime", "tiny-bench-api"]
    );
    (size, warm)
}

#[test]
fn only_what_a_commit_changed_is_compiled_again_and_no_kind_of_change_is_missed() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    assert_eq!(advance(&sandbox).1.len(), 3);
    sandbox.set_size(2);
    assert_eq!(
        advance(&sandbox),
        (2, vec!["runtime".into(), "tiny-bench-api".into()])
    );
    sandbox.set_size(1);
    assert_eq!(advance(&sandbox).0, 1);

    // It reads a folder without telling cargo.
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        let sum: usize = std::fs::read_dir("data").unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap().len()).sum();
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/sum", sum.to_string()).unwrap();
    }"#;
    sandbox.write("repo/core/build.rs", script);
    sandbox.write(
        "repo/core/src/lib.rs",
        r#"pub const SIZE: usize = include!(concat!(env!("OUT_DIR"), "/sum"));"#,
    );
    sandbox.shell("cd repo/core; mkdir data; printf 123 >data/a; printf 1 >data/b");
    assert_eq!(advance(&sandbox).0, 4);
    sandbox.shell("printf 12345 >repo/core/data/a");
    assert_eq!(advance(&sandbox).0, 6);
    sandbox.shell("rm repo/core/data/b");
    assert_eq!(advance(&sandbox).0, 5);
    sandbox.write("repo/README", "words");
    assert_eq!(advance(&sandbox), (5, Vec::new()));

    flip_a_byte(&sandbox.cached("compiled")[0].join("compiled.tar"));
    sandbox.write("repo/README", "more words");
    assert_eq!(advance(&sandbox).1.len(), 3);
}

#[test]
fn a_build_script_that_writes_beside_its_source_is_run_again() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    let script = r#"fn main() { println!("cargo::rerun-if-changed=build.rs"); std::fs::write("src/made", "9").unwrap(); }"#;
    sandbox.write("repo/core/build.rs", script);
    for extra in [0, 1] {
        sandbox.write(
            "repo/core/src/lib.rs",
            format!(r#"pub const SIZE: usize = {extra} + include!("made");"#),
        );
        sandbox.commit("repo");
        assert_eq!(
            code_sizes(&sandbox.measure("-e tiny@main --repo repo")),
            [9 + extra]
        );
    }
}

#[test]
fn of_two_commits_in_one_command_the_second_builds_on_the_first() {
    let sandbox = Sandbox::with_image();
    sandbox.rust_repository();
    sandbox.set_size(2);
    sandbox.commit("repo");
    sandbox
        .run("engine build tiny@main~1 tiny@main --repo repo --jobs 2")
        .exits(0)
        .says("building on an earlier commit");
}
