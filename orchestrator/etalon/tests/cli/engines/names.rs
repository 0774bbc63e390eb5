//! From `name@rev` to a full commit. `fetch` shows it in its error, so nothing is built here.

use std::collections::HashMap;

use crate::support::Sandbox;
use crate::support::publishing::with_alias;

fn resolved(sandbox: &Sandbox, words: &str) -> String {
    let ran = sandbox
        .run_without_docker(&format!("engine fetch {words} --format json"))
        .exits(3);
    ran.target()["rev"].as_str().unwrap().to_owned()
}

/// A path is read in place and a URL through the mirror, so each is tried.
fn addresses(sandbox: &Sandbox) -> [String; 2] {
    [
        "repo".to_owned(),
        format!("file://{}", sandbox.path("repo").display()),
    ]
}

#[test]
fn commits_tags_and_branches_resolve_to_the_full_commit_and_a_branch_afresh() {
    for index in 0..2 {
        let sandbox = Sandbox::new();
        let first = sandbox.c_repository();
        sandbox.shell(
            "cd repo; git tag light; git tag -am notes v1.2.3; git branch topic/x; git branch rel",
        );
        let second = sandbox.next_c_commit();
        sandbox.shell("cd repo; git tag vrel");
        let repo = &addresses(&sandbox)[index];
        assert_eq!(
            resolved(&sandbox, &format!("mine@main --repo {repo}")),
            second
        );
        sandbox.set_repository("mine", repo);
        for rev in [
            &first,
            &first[..7],
            &first[..9].to_uppercase(),
            "light",
            "v1.2.3",
            "1.2.3",
            "topic/x",
            "main~1",
            "HEAD^",
            "rel",
            "rel",
        ] {
            assert_eq!(resolved(&sandbox, &format!("mine@{rev}")), first, "{rev}");
        }
        let third = sandbox.next_c_commit();
        sandbox
            .run("engine fetch mine@main")
            .says(&format!("mine@main is commit {third}"));
        assert_eq!(resolved(&sandbox, "mine"), third);
        sandbox
            .run("engine build mine@no-such")
            .exits(2)
            .says("no such commit, tag or branch");
        sandbox
            .run("engine build mine@mian")
            .exits(2)
            .says("did you mean `main`?");
        sandbox
            .run_without_docker(&format!("engine build mine@{}", "a".repeat(40)))
            .exits(2)
            .says("has no commit");
    }
}

#[test]
fn an_ambiguous_prefix_is_an_error_that_lists_the_commits() {
    let sandbox = Sandbox::new();
    sandbox.c_repository();
    let all = sandbox.shell(
        r"cd repo; for n in $(seq 2000); do printf 'commit refs/heads/many\ncommitter T <t@example.org> %s +0000\ndata 0\n' $n; done |
          git fast-import --quiet; git rev-list many",
    );
    let mut seen = HashMap::new();
    let (a, b) = all
        .lines()
        .find_map(|commit| Some((seen.insert(&commit[..4], commit)?, commit)))
        .unwrap();
    for repo in addresses(&sandbox) {
        sandbox
            .run(&format!("engine build mine@{} --repo {repo}", &a[..4]))
            .exits(2)
            .says("ambiguous")
            .says(a)
            .says(b);
    }
}

#[test]
fn a_bad_name_revision_or_repository_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.c_repository();
    for (words, message) in [
        ("engine build wasmtmie@main", "did you mean `wasmtime`?"),
        (
            &format!("engine fetch wasmii@{}", "a".repeat(40)),
            "did you mean `wasmi`?",
        ),
        ("engine build wasmii@1.1.0", "did you mean `wasmi`?"),
        ("run -e wasmii", "did you mean `wasmi`?"),
        (
            "engine build 'plain@--upload-pack=touch pwned' --repo repo",
            "cannot start with a dash",
        ),
        ("engine build plain@ --repo repo", "no usable revision"),
        (
            "engine build plain@main '--repo=--upload-pack=touch pwned'",
            "is no repository",
        ),
        (
            "engine build plain@main --repo benchmarks",
            "is not a git repository",
        ),
        (
            "engine build plain@main --repo nowhere",
            "is not a git repository",
        ),
        ("engine build plain@main", "give one with --repo"),
        (
            "engine build a@main b@main --repo repo",
            "engines of one name",
        ),
        ("build --adapter", "need an engine"),
    ] {
        sandbox.run_without_docker(words).exits(2).says(message);
    }
    assert!(!sandbox.path("etalon.yaml").exists() && !sandbox.path("pwned").exists());
}

#[test]
fn the_repository_defaults_to_the_crates_and_offline_takes_a_branch_as_last_seen() {
    let sandbox = Sandbox::new();
    let first = sandbox.c_repository();
    let run = |words| with_alias(&sandbox, "https://github.com/wasmi-labs/wasmi", words);
    run("engine fetch wasmi@main --offline")
        .exits(3)
        .says("not known here");
    run("engine fetch wasmi@main").says(&first);
    sandbox.next_c_commit();
    run("engine fetch wasmi@main --offline")
        .says(&first)
        .says("last seen");

    // Where the catalogue has noted none, the crate itself is read.
    sandbox.toy_adapter();
    with_alias(
        &sandbox,
        "https://github.com/dtolnay/itoa",
        "engine fetch toy@main~1",
    )
    .says(&first);
}

#[test]
fn the_flag_beats_the_settings_repository_for_one_command_and_changes_no_file() {
    let sandbox = Sandbox::new();
    let commit = sandbox.c_repository();
    sandbox.write("fork/file", "");
    let forked = sandbox.commit("fork");
    assert_eq!(resolved(&sandbox, "mine@main --repo fork"), forked);
    assert!(!sandbox.path("etalon.yaml").exists());

    sandbox.set_repository("mine", "repo");
    let settings = sandbox.shell("cat etalon.yaml");
    assert_eq!(resolved(&sandbox, "mine@main --repo fork"), forked);
    sandbox
        .run(&format!("engine fetch mine@{commit} --repo ropo"))
        .exits(2)
        .says("not a git repository");
    assert_eq!(sandbox.shell("cat etalon.yaml"), settings);
    assert_eq!(resolved(&sandbox, "mine@main"), commit);
}

#[test]
fn a_fetch_that_fails_is_not_called_a_missing_repository() {
    let sandbox = Sandbox::new();
    sandbox.c_repository();
    sandbox.shell("cd repo; rm .git/objects/$(git rev-parse HEAD:engine.c | sed 's,..,&/,')");
    for repo in addresses(&sandbox) {
        sandbox
            .run_without_docker(&format!("engine build plain@main --repo {repo}"))
            .exits(3)
            .says("`git fetch` from")
            .never_says("not a git repository");
    }
}

#[test]
fn repo_goes_to_a_version_beside_a_branch_but_not_to_the_bare_name() {
    let sandbox = Sandbox::new();
    let tagged = sandbox.c_repository();
    sandbox.shell("git -C repo tag v47.0.0");
    let tip = sandbox.next_c_commit();
    let words = "engine fetch wasmtime@v47.0.0 wasmtime@main wasmtime --repo repo --format json";
    let targets = &sandbox.run(words).exits(3).json()["targets"];
    assert_eq!([&targets[0]["rev"], &targets[1]["rev"]], [&tagged, &tip]);
    assert!(targets[2]["rev"].as_str().unwrap().contains('.'));
}
