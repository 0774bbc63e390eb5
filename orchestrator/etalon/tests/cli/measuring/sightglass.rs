//! Sightglass's command lines.

use std::fs;

use serde_json::json;

use crate::support::measuring::scripted;
use crate::support::{Ran, rows};

const TWO: &str = "benchmark -e ./fake.so --engine-flags execute-us=1000 -e ./fake.so --engine-flags execute-us=30000 --engine-flags-common chatter=1";

#[test]
fn benchmark_gives_a_row_for_each_process_iteration_and_phase_which_the_other_commands_read() {
    let sandbox = scripted();
    sandbox
        .run(&format!(
            "{TWO} --iterations-per-process 3 --raw -o raw.json -- ok.wasm"
        ))
        .exits(0);
    let raw: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path("raw.json")).unwrap()).unwrap();
    let fields = [
        ("engine", "./fake.so"),
        ("engine_flags", "chatter=1 execute-us=1000"),
        ("wasm", "ok.wasm"),
        ("event", "cycles"),
        ("phase", "Compilation"),
    ];
    assert_eq!(
        (rows(&raw, &[]).len(), rows(&raw, &fields).len()),
        (2 * 10 * 3 * 3, 10 * 3)
    );

    let piped = |words: &str| {
        Ran::of(
            sandbox
                .command(words)
                .stdin(fs::File::open(sandbox.path("raw.json")).unwrap()),
        )
        .exits(0)
    };
    piped("effect-size").says("x slower");
    let sizes = piped("effect-size -i json -o json -s 0.05").json();
    let row = rows(&sizes, &[("phase", "Execution")])[0];
    assert!(
        row["verdict"] == "slower"
            && row["significance_level"] == 0.05
            && row["b_mean"].as_f64() > row["a_mean"].as_f64()
    );

    let counts: Vec<_> = rows(&raw, &fields)
        .iter()
        .map(|row| row["count"].as_u64().unwrap())
        .collect();
    let summaries = sandbox.run("summarize -f raw.json -o json").exits(0).json();
    let summary = rows(&summaries, &fields)[0];
    assert_eq!(summary["max"], json!(counts.iter().max()));
    // Reading JSON may round a float's last digit.
    let mean = counts.iter().sum::<u64>() as f64 / 30.0;
    assert!((summary["mean"].as_f64().unwrap() / mean - 1.0).abs() < 1e-12);
    piped("summarize -o csv")
        .says("arch,engine,engine_flags,wasm,phase,event,min,max,median,mean,mean_deviation\n");
    piped("summarize").says("MEDIAN");
}

#[test]
fn benchmark_shows_only_changes_unless_asked_and_takes_every_flag() {
    let sandbox = scripted();
    let words = format!("{TWO} --iterations-per-process 1 ok.wasm");
    sandbox
        .run(&words)
        .exits(0)
        .says("execution  ok.wasm")
        .never_says("instantiation  ok.wasm");
    let more = "--show-instantiation --show-insignificant -z -m time -m noop -m perf-counters -s 0.05 --pin -k -n a -n b --color never --processes 2";
    sandbox
        .run(&format!("{words} {more}"))
        .exits(0)
        .says("instantiation  ok.wasm")
        .says("Wall time: b against a")
        .says("MEDIAN")
        .says("95%");
    assert_eq!(sandbox.shell("cat stdout-ok-wasm-a.log"), "ok");
    let csv = sandbox
        .run(&format!(
            "{words} --processes 1 --raw -f csv --benchmark-phase Execution --small-workloads"
        ))
        .exits(0)
        .stdout;
    assert!(
        csv.lines().count() == 3 && csv.matches(",Execution,cycles,").count() == 2,
        "{csv}"
    );
    sandbox
        .run(&format!("{words} -m vtune"))
        .exits(2)
        .says("VTune is not supported");
}
