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
    assert!(!sandbox.data().join("runs").exists());
    let report =
        run("--engine-flags '' --engine-flags '-W fuel=100000' --engine-flags '-C compiler=winch'")
            .exits(0)
            .json();
    let sizes = rows(&report["comparisons"], &[("event", "code-bytes")]);
    assert_eq!((sizes.len(), &sizes[0]["verdict"]), (2, &"slower".into()));
}
