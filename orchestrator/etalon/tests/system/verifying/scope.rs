//! Verifying less than everything.

use crate::support::{Sandbox, rows};

fn three_pinned() -> Sandbox {
    let sandbox = Sandbox::with_image();
    sandbox.write("benchmarks/common/file", "");
    for (name, more) in [("a", ""), ("b", "shared: [../common]"), ("c", "")] {
        sandbox.recipe(name, &[&format!("echo {name} >$OUT/benchmark.wasm")], more);
    }
    sandbox.run("build --update-checksums").exits(0);
    sandbox
}

fn names(sandbox: &Sandbox, options: &str) -> String {
    let report = sandbox
        .run(&format!("verify --format json {options}"))
        .json();
    rows(&report["targets"], &[])
        .iter()
        .map(|row| row["name"].as_str().unwrap())
        .collect()
}

#[test]
fn shards_cover_each_target_once_and_an_empty_one_fails_unless_allowed() {
    let sandbox = three_pinned();
    assert_eq!(
        [
            names(&sandbox, "--shard 1/2"),
            names(&sandbox, "--shard 2/2")
        ],
        ["ac", "b"]
    );
    sandbox
        .run("verify --shard 4/4")
        .exits(1)
        .says("nothing was verified");
    sandbox.run("verify --shard 4/4 --allow-empty").exits(0);
    for bad in ["0/2", "3/2", "1/0", "x"] {
        sandbox
            .run(&format!("verify --shard {bad}"))
            .exits(2)
            .says("K from 1 to N");
    }
}

#[test]
fn changed_since_follows_shared_files_checksums_and_uncommitted_edits() {
    let sandbox = three_pinned();
    sandbox
        .run("verify --changed-since HEAD")
        .exits(2)
        .says("git");
    sandbox.shell("git init -q; git add .; git commit -qm first; echo >README");
    sandbox
        .run("verify --changed-since HEAD")
        .exits(1)
        .says("nothing was verified");
    sandbox.write("benchmarks/common/file", "edited");
    sandbox.run("build --update-checksums").exits(0);
    sandbox.shell("git commit -qam second");
    assert_eq!(names(&sandbox, "--changed-since HEAD~"), "b");
    sandbox.shell(
        "echo >benchmarks/a/new; sed -i 's/^......../00000000/' checksums/*/benchmarks/c.sha256",
    );
    assert_eq!(names(&sandbox, "--changed-since HEAD"), "ac");
    for bad in ["nowhere", "--output=x"] {
        sandbox
            .run(&format!("verify --changed-since={bad}"))
            .exits(2)
            .says("no such commit");
    }
}
