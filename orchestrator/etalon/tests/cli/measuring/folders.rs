//! The folder that a guest runs in.

use crate::support::Sandbox;
use crate::support::guests::{END, START, guest};
use crate::support::measuring::scripted;

/// `guest/` holds the module, and the files that the engine's `scribble` looks for.
fn with_inputs() -> Sandbox {
    let sandbox = scripted();
    sandbox.shell(
        "mkdir -p guest/inputs; mv ok.* guest; cd guest; printf 0 >state; touch inputs/gone",
    );
    sandbox
}

#[test]
fn each_execution_starts_from_the_same_files_and_the_users_folder_stays_as_it_was() {
    let sandbox = with_inputs();
    let contents = || sandbox.shell("cd guest; cat state; find . -printf '%p %y %s %T@\\n' | sort");
    let before = contents();
    let flags = "--engine-flags scribble=1";
    let rounds = "--processes 2 --iterations-per-process 3";
    for words in [
        "run",
        "run --schedule duet",
        "run --schedule sequential",
        "run --recompile",
        "profile",
    ] {
        sandbox
            .run(&format!(
                "{words} guest/ok.wasm -e fake.so {flags} {flags} {rounds}"
            ))
            .exits(0);
    }
    assert_eq!(contents(), before);

    sandbox.shell("mv guest/ok.* .; mv guest/state linked; ln -s ../linked guest/state");
    let words = format!("run ok.wasm --working-dir guest -e fake.so {flags} {rounds}");
    sandbox.run(&words).exits(0);
    assert_eq!(sandbox.shell("cat linked"), "0");
    sandbox.write("linked", "1");
    sandbox.run(&words).exits(1);
}

#[test]
fn a_folder_past_the_limit_is_refused_only_for_a_guest_that_could_open_its_files() {
    let sandbox = scripted();
    guest(&sandbox, "closed", &[START, END].concat());
    let import = r#"(module (import "wasi_snapshot_preview1" "path_open" (func)))"#;
    sandbox.write("opens.wasm", wat::parse_str(import).unwrap());
    let run = |name| sandbox.run(&format!("run {name}.wasm -e fake.so --processes 1"));
    sandbox.shell(
        "mkdir target .git; touch target/CACHEDIR.TAG; truncate -s 2G target/large .git/large",
    );
    run("opens").exits(0);
    sandbox.shell("mv target/large .");
    run("opens")
        .exits(2)
        .says("over the limit")
        .says("--working-dir");
    run("closed").exits(0);
}
