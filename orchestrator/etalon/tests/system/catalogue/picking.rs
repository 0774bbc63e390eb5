//! `suite pick`, on a real engine.

use crate::support::catalogue::{ONCE, share};
use crate::support::guests::{END, START, guest};
use crate::support::{Sandbox, real_engine, rows};

/// Each pass executes `work`, and 8 instructions of its own: `loop`, 4 of variables, 2 of i32 and a branch.
fn repeat(work: &str, passes: u32) -> String {
    format!(
        "(local.set $i (i32.const 0))
         (loop {work} (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {passes}))))"
    )
}

#[test]
fn kinds_of_work_are_told_apart_by_what_runs_between_the_markers() {
    let sandbox = Sandbox::new();
    let kinds = [
        ("float", "(drop (f64.sqrt (f64.const 2)))"),
        ("load", "(drop (i32.load (i32.const 0)))"),
    ];
    for (kind, work) in kinds {
        for (copy, passes) in [("a", 1_000_000), ("b<&>", 1_200_000)] {
            let outside = repeat("(i32.store (i32.const 99) (i32.const 0))", 1000);
            let body = format!(
                "(local $i i32) {outside} {START} {} {END} {outside}",
                repeat(work, passes)
            );
            guest(&sandbox, &format!("{kind}-{copy}"), &body);
        }
    }
    let engine = real_engine("wasmi");
    let pick = format!(
        "suite pick float-a.wasm 'float-b<&>.wasm' load-a.wasm 'load-b<&>.wasm' -e {engine}"
    );
    let choice = sandbox
        .run(&format!("{pick} -k 2 --format json"))
        .exits(0)
        .json();
    assert!(
        (share(&choice, "float-a.wasm", "float") - 0.1).abs() < 1e-5,
        "{choice}"
    );
    assert_eq!(
        [
            share(&choice, "float-a.wasm", "load"),
            share(&choice, "load-a.wasm", "store")
        ],
        [0.0; 2]
    );
    let explained: f64 = choice["variance_explained"]
        .as_array()
        .unwrap()
        .iter()
        .map(|share| share.as_f64().unwrap())
        .sum();
    assert!((explained - 1.0).abs() < 1e-9);

    sandbox
        .run(&format!("{pick} -k 2 -o two.suite"))
        .exits(0)
        .says("of the variance");
    assert_eq!(
        sandbox.shell("xmllint --xpath 'count(//*[local-name()=\"circle\"])' two.svg"),
        "4"
    );
    let report = sandbox
        .run(&format!("run two.suite -e {engine} {ONCE}"))
        .exits(0)
        .json();
    assert_eq!(
        rows(
            &report["summaries"],
            &[("phase", "execution"), ("event", "nanoseconds")]
        )
        .len(),
        2
    );
    sandbox
        .run(&format!("{pick} -k 5"))
        .exits(2)
        .says("cannot choose 5 of 4");
}
