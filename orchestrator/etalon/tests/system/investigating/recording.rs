//! Writing notes, and exchanging them.

use crate::support::Sandbox;
use crate::support::investigating::{RUN, note};

#[test]
fn a_run_that_is_not_clearly_of_the_commit_is_refused() {
    let sandbox = Sandbox::with_c_engine();
    let [first, _] = ["A=1", "A=2"].map(|setting| sandbox.change(setting, "Change"));
    sandbox
        .run(&format!("{RUN} -e plain@{first} --repo repo"))
        .exits(0);
    sandbox
        .run("record run --repo repo")
        .exits(2)
        .says("was built from");
    sandbox
        .run("record run --repo repo --revision HEAD~")
        .exits(0)
        .never_says("warning");

    sandbox
        .run(
            &format!("{RUN} -e plain@{first} -e plain@main --repo repo --stop-after compilation")
                .replace(" --phase execution", ""),
        )
        .exits(0);
    sandbox
        .run("record run --repo repo --event code-bytes")
        .exits(0);
    assert_eq!(
        note(&sandbox, "repo", "HEAD")[1][3..],
        ["compilation/code-bytes", "1002"]
    );
    sandbox.change("", "Neither");
    for (words, why) in [
        ("run", "say with -e which"),
        ("run -e other", "no such engine"),
        ("run --event fame", "not measured"),
        ("run --revision nowhere", "no such commit"),
        ("run --env 'a\tb'", "no tab"),
        ("run --ref 'a b'", "no name for notes"),
        ("ok.wasm", "no run file"),
    ] {
        sandbox
            .run(&format!("record --repo repo {words}"))
            .exits(2)
            .says(why);
    }
}
