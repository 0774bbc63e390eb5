//! What is fetched for a commit's build. With no Docker, each command stops just before building.

use crate::support::{Ran, Sandbox};

fn fetch(sandbox: &Sandbox, rev: &str) -> Ran {
    let url = format!("file://{}", sandbox.path("repo").display());
    sandbox.run(&format!("engine build tiny@{rev} --repo {url}"))
}

/// The number of commits in each mirror, by its repository's name.
fn mirrors(sandbox: &Sandbox) -> Vec<(String, String)> {
    let mut folders = sandbox.cached("mirrors");
    folders.retain(|path| path.is_dir());
    folders.sort();
    let describe = |folder: &std::path::PathBuf| {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let count = sandbox.shell(&format!(
            "git -C '{}' rev-list --all --count",
            folder.display()
        ));
        (name.split('-').next().unwrap().to_owned(), count)
    };
    folders.iter().map(describe).collect()
}

/// `repo/`, with a history, and with the submodules `core/spec` and `tests/suite` that have one too.
fn with_submodules() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    for (name, path) in [("spec", "core/spec"), ("suite", "tests/suite")] {
        for text in ["old", "new"] {
            sandbox.write(format!("{name}/file"), format!("{text} {name}"));
            sandbox.commit(name);
        }
        sandbox.shell(&format!(
            "cd repo; git -c protocol.file.allow=always submodule -q add ../{name} {path}"
        ));
    }
    sandbox.commit("repo");
    sandbox
}

#[test]
fn a_build_fetches_no_history_and_no_submodule_that_only_tests_use() {
    let sandbox = with_submodules();
    let one = |name: &str| (name.to_owned(), "1".to_owned());
    fetch(&sandbox, "main")
        .exits(3)
        .says("must be built")
        .says("only tests use: tests/suite");
    assert_eq!(mirrors(&sandbox), [one("repo"), one("spec")]);

    sandbox.write(
        "repo/core/src/lib.rs",
        r#"include!("../../tests/suite/file");"#,
    );
    sandbox.commit("repo");
    fetch(&sandbox, "main")
        .exits(3)
        .never_says("only tests use");
    assert_eq!(mirrors(&sandbox)[2], one("suite"));
}

#[test]
fn a_server_that_hands_out_only_branches_still_serves_an_older_commit() {
    let sandbox = Sandbox::new();
    let older = sandbox.rust_repository();
    sandbox.commit("repo");
    let words = format!("engine build tiny@{older} --repo repo");
    let mut command = sandbox.command(&words);
    Ran::of(command.env("GIT_CONFIG_PARAMETERS", "'protocol.version=0'"))
        .exits(3)
        .says("must be built");
}

#[test]
fn each_thing_that_is_missing_has_its_own_message_with_gits_words_and_leaves_no_mirror() {
    let sandbox = with_submodules();
    let commit = sandbox.shell("git -C repo rev-parse HEAD");
    let absent = "a".repeat(40);
    for (rev, ours, gits) in [
        (
            "nope",
            "no such commit, tag or branch",
            "couldn't find remote ref nope",
        ),
        (&absent, "has no commit", "not our ref"),
    ] {
        fetch(&sandbox, rev).exits(2).says(ours).says(gits);
    }
    sandbox
        .run("engine build tiny@main~9 --repo repo")
        .exits(2)
        .says("bad revision 'main~9'");
    sandbox.shell("mv repo away");
    fetch(&sandbox, &commit)
        .exits(3)
        .says("cannot reach the repository")
        .says("does not appear to be a git repository");
    assert_eq!(mirrors(&sandbox), []);

    sandbox.shell("mv away repo; rm -rf spec");
    fetch(&sandbox, "main")
        .exits(3)
        .says("submodule core/spec: its repository")
        .says("cannot be reached")
        .says("does not appear to be a git repository");
    sandbox.write("spec/other", "");
    sandbox.commit("spec");
    fetch(&sandbox, "main")
        .exits(2)
        .says("lacks the pinned commit")
        .says("not our ref");
    assert_eq!(mirrors(&sandbox).len(), 1);
    // The checkout has a copy of its own.
    sandbox
        .run("engine build tiny@main --repo repo")
        .exits(3)
        .says("must be built");
}
