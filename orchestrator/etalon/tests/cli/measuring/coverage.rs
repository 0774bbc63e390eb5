//! Work that an engine's timers miss, and work that it does in other processes.

use serde_json::Value;

use crate::support::measuring::{executions, scripted};
use crate::support::rows;

#[test]
fn timers_that_miss_the_work_fail_their_row_and_a_quick_engine_does_not() {
    let run = |flags: &str| {
        scripted().run(&format!(
            "run ok.wasm -e fake.so -n true -n other --engine-flags work-us=50000 --engine-flags '{flags}' \
             --processes 2 --iterations-per-process 3 --format json"
        ))
    };
    let report = run("untimed-us=50000")
        .exits(1)
        .says("ok on other: execution: it fails the coverage check")
        .json();
    assert_eq!(rows(&report["failures"], &[("kind", "markers")]).len(), 1);
    assert!(rows(&report["comparisons"], &[]).is_empty());
    run("work-us=100").exits(0);
    run("work-us=20000 untimed-us=50000").exits(0);
}

#[test]
fn a_childs_work_is_counted_even_if_nobody_waits_for_it() {
    for flags in ["child-us=30000", "child-us=30000 orphan=1"] {
        let words = format!(
            "run ok.wasm -e fake.so -n own -n child --engine-flags work-us=30000 --engine-flags '{flags}' \
             --processes 2 --iterations-per-process 2 --format json"
        );
        let report = scripted().run(&words).exits(0).json();
        let least = |event| -> &Value { &executions(&report["summaries"], event)[1]["min"] };
        for event in ["nanoseconds", "cpu-nanoseconds"] {
            assert!(least(event).as_f64().unwrap() >= 30e6, "{flags}: {event}");
        }
        let comparison = executions(&report["comparisons"], "nanoseconds")[0];
        assert_eq!(comparison["schedule"], "lock-step");
        // Its peak went with it.
        assert_eq!(
            executions(&report["summaries"], "peak-memory-bytes").len(),
            1
        );
    }
}

#[test]
fn nothing_is_measured_where_orphans_cannot_be_adopted() {
    let ran = scripted().run_forbidding("SUBREAPER", "run ok.wasm -e fake.so --processes 2");
    assert_ne!(ran.code, Some(0), "{ran:?}");
    assert_eq!(ran.says("allow prctl(PR_SET_CHILD_SUBREAPER)").stdout, "");
}
