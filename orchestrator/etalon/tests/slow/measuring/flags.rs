//! Wasmtime's own flags.

use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, real_engine, rows};

#[test]
fn wasmtime_takes_its_own_flags_and_a_bad_one_is_an_error_before_measuring() {
    let sandbox = Sandbox::new();
    guest(&sandbox, "good", &[START, END].concat());
    let run = |flags: &str| {
        sandbox.run(&format!(
            "run good.wasm -e {} --processes 2 --format json {flags}",
            real_engine("wasmtime")
        ))
    };
    run("--engine-flags '-O opt-level=7'")
        .exits(2)
        .says("cannot start")
        .says("opt-level=7");
    for flag in [
        "-O pooling-total-memories=5",
        "-W max-memory-size=65536",
        "-W timeout=1s",
        "-S cli=y",
    ] {
        run(&format!("--engine-flags '{flag}'"))
            .exits(2)
            .says("has no effect");
    }
    assert!(!sandbox.data().join("runs").exists());
    run("--engine-flags '-O pooling-allocator=y,pooling-total-memories=5'").exits(0);
    let report =
        run("--engine-flags '' --engine-flags '-W fuel=100000' --engine-flags '-C compiler=winch'")
            .exits(0)
            .json();
    let sizes = rows(&report["comparisons"], &[("event", "code-bytes")]);
    assert_eq!((sizes.len(), &sizes[0]["verdict"]), (2, &"slower".into()));
}
