//! Real repositories and real builds. Code size is exact, so it serves where timing is not the point.

use std::fs;

use serde_json::Value;

use crate::support::investigating::work;
use crate::support::{Ran, Sandbox, signal, wait_until};

const BISECT: &str = "bisect -e plain --repo repo ok.wasm";

fn by_size(sandbox: &Sandbox, good: &str, more: &str) -> Ran {
    sandbox.run(&format!(
        "{BISECT} --good {good} --bad main --measure code-bytes {more}"
    ))
}

fn commits(array: &Value) -> Vec<&str> {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|culprit| culprit["commit"].as_str().unwrap())
        .collect()
}

/// A commit for each setting.
fn history<const N: usize>(settings: [&str; N]) -> (Sandbox, [String; N]) {
    let sandbox = Sandbox::with_c_engine();
    let commits = settings.map(|setting| sandbox.change(setting, &format!("Set {setting}")));
    (sandbox, commits)
}

#[test]
fn a_planted_slowdown_is_traced_to_its_commit_and_its_function_across_an_interruption() {
    let sandbox = Sandbox::with_c_engine();
    let all = [2, 2, 2, 2, 2, 12, 12, 12].map(|millions| {
        sandbox.write("repo/work.c", work(&[("steady", 6), ("tuned", millions)]));
        sandbox.change("", "Tune")
    });
    sandbox.shell("cd repo; git switch -q --detach HEAD~6; echo edited >>a.h; touch untracked");
    let state = || {
        sandbox.shell("cd repo; git status --porcelain; find . -type f | sort | xargs sha256sum")
    };
    let before = state();

    let words = format!(
        "{BISECT} --good {} --bad main --measure callgrind --phase execution \
         --threshold 20 --revert-check --log log --format json",
        all[0]
    );
    let child = sandbox.spawn(&words);
    let log = || fs::read_to_string(sandbox.path("log")).unwrap_or_default();
    wait_until("a commit is placed", || log().contains("placed"));
    signal(&child, "INT");
    Ran::wait(child).exits(130).says("repeat the command");
    let earlier = log();

    let found = sandbox
        .run(&words)
        .exits(0)
        .says("resuming from log")
        .json();
    assert!(log().starts_with(&earlier));
    assert_eq!(log().matches("\"type\":\"round\"").count(), found["rounds"]);
    assert_eq!(commits(&found["culprits"]), [&all[5]]);
    let culprit = &found["culprits"][0];
    assert!(
        (culprit["ratio"].as_f64().unwrap() - 18.0 / 8.0).abs() < 0.01,
        "{found}"
    );
    assert_eq!(culprit["revert_check"]["verdict"], "faster");
    assert_eq!(found["difference"]["functions"][0]["name"], "tuned");
    assert!(commits(&found["tested"]).contains(&&*all[4]));
    assert_eq!(state(), before);
}

#[test]
fn it_stops_with_no_change_finds_an_improvement_and_refuses_ends_that_make_no_range() {
    let (sandbox, all) = history(["A=300", "", "A=0", "", "A=5"]);
    let same = by_size(&sandbox, &all[2], "")
        .exits(0)
        .says("There is no change of 2% or more");
    same.says("Tested 2 commits");
    by_size(&sandbox, &all[0], "")
        .exits(0)
        .says(&format!("Culprit: {} Set A=0", &all[2][..12]))
        .says("1.30x smaller");

    for (ends, why) in [
        ("--good main --bad main~2", "swap them"),
        ("--good main --bad main", "give two commits"),
        ("--good mian --bad main", "did you mean `main`?"),
    ] {
        sandbox
            .run_without_docker(&format!("{BISECT} {ends}"))
            .exits(2)
            .says(why);
    }
}

#[test]
fn a_release_tag_on_its_own_branch_is_replaced_by_the_merge_base() {
    let (sandbox, all) = history(["", "", "A=300", "", ""]);
    for (tag, fork) in [("v1", 1), ("v2", 3)] {
        sandbox.shell(&format!(
            "git -C repo switch -qc release-{tag} {}",
            all[fork]
        ));
        sandbox.change("B=-500", "Backport");
        sandbox.shell(&format!("git -C repo tag {tag}"));
    }
    let found = by_size(&sandbox, "v1", "--format json")
        .exits(0)
        .says(&format!("their merge base {} is measured", &all[1][..12]))
        .json();
    assert_eq!(commits(&found["culprits"]), [&all[2]]);
    assert_eq!(
        [&found["good"], &found["ratio"]],
        [&all[1].as_str().into(), &Value::from(1.3)]
    );
    by_size(&sandbox, "v2", "")
        .exits(0)
        .says(&format!("search it with --good {} --bad", &all[3][..12]));
}

#[test]
fn two_culprits_share_the_change_and_a_revert_that_conflicts_says_so() {
    let (sandbox, all) = history(["", "A=100", "A=101", "B=330", "", ""]);
    let found = by_size(&sandbox, &all[0], "--revert-check --format json")
        .exits(0)
        .json();
    assert_eq!(commits(&found["culprits"]), [&all[1], &all[3]]);
    let [first, second] = [0, 1].map(|index| &found["culprits"][index]);
    let shares =
        [first, second].map(|culprit| (100.0 * culprit["share"].as_f64().unwrap()).round());
    assert_eq!(shares, [27.0, 73.0]);
    assert_eq!(
        first["revert_check"]["error"],
        "reverting it conflicts with later commits"
    );
    assert_eq!(second["revert_check"]["ratio"], 1101.0 / 1431.0);
}

#[test]
fn a_culprit_is_followed_into_its_branch_unless_the_merge_itself_made_it() {
    let (sandbox, [good, _]) = history(["", ""]);
    sandbox.shell("cd repo; git switch -qc topic HEAD~");
    let [_, culprit, _] = ["", "A=100", ""].map(|setting| sandbox.change(setting, "On the branch"));
    let merge = sandbox.shell(
        "cd repo; git switch -q main; git merge -q --no-ff topic -m Merge; git rev-parse HEAD",
    );
    let after = sandbox.change("", "After");
    let found = by_size(&sandbox, &good, "--format json").exits(0).json();
    assert_eq!(
        (
            commits(&found["culprits"]),
            &found["culprits"][0]["merged_by"]
        ),
        (vec![&*culprit], &merge.into())
    );

    sandbox.shell("cd repo; git switch -qc innocent");
    sandbox.change("", "Innocent");
    sandbox.shell("cd repo; git switch -q main; git merge -q --no-ff --no-commit innocent");
    let merge = sandbox.change("B=100", "A careless merge");
    let found = by_size(&sandbox, &after, "--format json").exits(0).json();
    assert_eq!(commits(&found["culprits"]), [merge]);
}

#[test]
fn commits_that_do_not_build_are_skipped_and_named_when_they_hide_the_culprit() {
    let (sandbox, all) = history(["", "", "A=oops", "B=200", "A=0", ""]);
    let found = by_size(&sandbox, &all[0], "--format json")
        .exits(0)
        .says("skipping")
        .json();
    assert!(commits(&found["culprits"]).is_empty());
    assert_eq!(found["ranges"][0]["commits"], Value::from(&all[2..5]));
    by_size(&sandbox, &all[0], "--resume")
        .exits(0)
        .says("resuming")
        .says("hide the culprit");
    by_size(&sandbox, &all[2], "")
        .exits(1)
        .says("--good")
        .says("oops");
}

#[test]
fn a_change_that_is_reverted_for_one_commit_and_returns_is_blamed_on_its_return() {
    let mut settings = [""; 19];
    settings[3] = "A=100";
    settings[12] = "A=0";
    settings[13] = "B=100";
    let (sandbox, all) = history(settings);
    let found = by_size(&sandbox, &all[0], "--format json").exits(0).json();
    assert_eq!(
        (commits(&found["culprits"]), commits(&found["undone"])),
        (vec![&*all[13]], vec![&*all[3]])
    );
    assert_eq!(found["undone"][0]["undone_by"], all[12]);
}

#[test]
fn git_bisect_run_finds_the_culprit_past_a_broken_commit_and_stops_at_an_error() {
    let (sandbox, all) = history(["", "", "", "A=oops", "A=0", "B=200", "", ""]);
    let run = |words: &str| {
        let etalon = sandbox.etalon();
        let mut git = std::process::Command::new("git");
        git.args(["bisect", "run"])
            .arg(etalon.get_program())
            .args(words.split(' '));
        git.envs(
            etalon
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        Ran::of(git.current_dir(sandbox.path("repo")))
    };
    let predicate = "bisect --predicate -e plain ../ok.wasm --measure code-bytes";
    sandbox.shell(&format!("cd repo; git bisect start main {}", all[0]));
    for mistake in ["--colour", "--bad HEAD", "missing.wasm"] {
        assert_ne!(
            run(&format!("{predicate} {mistake}"))
                .says("exit code 128")
                .code,
            Some(0)
        );
    }
    run(predicate)
        .exits(0)
        .says(&format!("{} is the first bad commit", all[5]));
    assert!(
        sandbox
            .shell("cd repo; git bisect log")
            .contains(&format!("git bisect skip {}", all[3]))
    );
}
