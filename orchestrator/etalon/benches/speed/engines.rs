//! Fetching an engine, and building the neighbour of a commit that has been built.

use std::path::Path;
use std::process::Command;

use crate::support::{Usage, etalon, median_seconds, report, repository, shell};
use crate::testing::site;

#[allow(dead_code, reason = "the slow tests use the rest")]
#[path = "../../tests/slow/runtime.rs"]
mod runtime;

pub(crate) fn fetch() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    let pushed = Usage::of(etalon("engine push wasmtime --format json --store").arg(&store)).json();
    let sha256 = pushed["targets"][0]["files"][0]["sha256"].as_str().unwrap();
    let site = site::Site::serve(&store);
    let url = site.url();
    let fetch = |cache: &Path| {
        let mut command = etalon(&format!("engine fetch wasmtime --store {url}"));
        Usage::of(command.env("ETALON_CACHE_DIR", cache)).seconds
    };
    let line = format!("curl -sf -o library {url}/v1/blobs/sha256/{sha256}; sha256sum library");
    let plain = median_seconds(|| shell(folder.path(), &line).seconds);
    let cold = median_seconds(|| fetch(tempfile::tempdir_in(&folder).unwrap().path()));
    report(
        "`curl` and `sha256sum` on Wasmtime's library",
        plain,
        "s",
        None,
    );
    report(
        "`engine fetch` of it into an empty cache",
        cold,
        "s",
        Some((2.0 * plain).max(1.0)),
    );

    let cache = folder.path().join("cache");
    fetch(&cache);
    site.script(|_| site::Reply::File);
    report(
        "  once it is cached",
        median_seconds(|| fetch(&cache)),
        "s",
        None,
    );
    report(
        "  requests that that makes",
        site.requests().len() as f64,
        "",
        Some(0.0),
    );
}

/// On Wasmi's workspace, with an edit to the library's own crate, then to the runtime's main crate.
pub(crate) fn neighbour() {
    Usage::of(&mut etalon("image build"));
    let folder = tempfile::tempdir().unwrap();
    let sandboxed = |words: &str| {
        let mut command = etalon(words);
        command
            .current_dir(&folder)
            .env("ETALON_CACHE_DIR", folder.path().join("cache"));
        command
    };
    let commit = |edit: &str| {
        let git = "git -c user.name=Benchmark -c user.email=benchmark@example.org";
        shell(
            &folder.path().join("repo"),
            &format!("{edit}; git add -A; {git} commit -qm edit"),
        )
    };
    let build = |command: &mut Command| {
        let built = Usage::of(command);
        (built.seconds, built.json()["targets"][0]["files"].clone())
    };
    shell(
        folder.path(),
        &runtime::wasmi_repository(&repository(), true),
    );
    commit("git init -q -b main");
    Usage::of(&mut sandboxed("engine build wasmi@main --repo repo"));
    let mut warm = Vec::new();
    for (what, edit) in [
        (
            "its top crate",
            "sed -i 's/guest trapped/guest hit a trap/' crates/api/src/lib.rs",
        ),
        ("the runtime's main crate", runtime::EDIT_RUNTIME),
    ] {
        commit(edit);
        warm.push((
            what,
            build(&mut sandboxed(
                "engine build wasmi@main --repo repo --format json",
            )),
        ));
    }
    Usage::of(&mut sandboxed("clean engines compiled"));
    let (cold, files) = build(&mut sandboxed(
        "engine build wasmi@main --repo repo --format json",
    ));
    assert_ne!(warm[0].1.1, warm[1].1.1, "the edit changed nothing");
    assert_eq!(files, warm[1].1.1, "the cold build gave other bytes");
    report(
        "a cold build of a commit, with its sources downloaded",
        cold,
        "s",
        None,
    );
    for (what, (seconds, _)) in warm {
        report(
            &format!("a neighbour that edits {what}"),
            seconds,
            "s",
            Some(cold / 3.0),
        );
    }
}
