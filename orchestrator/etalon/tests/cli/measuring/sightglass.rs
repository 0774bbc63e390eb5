//! Sightglass's command lines.

use std::fs;

use serde_json::json;

use crate::support::measuring::scripted;
use crate::support::{Ran, Sandbox, rows};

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

const ONCE: &str = "benchmark -e ./fake.so --processes 1 --iterations-per-process 1";

#[test]
fn in_a_checkout_of_sightglass_its_default_suite_is_run_and_the_samples_are_left_behind() {
    let sandbox = scripted();
    sandbox.shell("mkdir benchmarks/demo elsewhere; cp ok.wasm benchmarks/demo/benchmark.wasm");
    sandbox.write("benchmarks/default.suite", "./demo/benchmark.wasm\n");
    sandbox.run(&format!("{ONCE} --raw")).exits(0);
    assert!(!sandbox.path("sightglass-data.csv").exists());
    sandbox.run(&format!("{ONCE} --color YES")).exits(0);
    // Its native engine takes a library in a module's place.
    sandbox.shell("cp fake.so benchmark.so");
    sandbox
        .run(&format!("{ONCE} --color n ./benchmark.so"))
        .exits(0);
    let modules = |file: &str| sandbox.shell(&format!("cut -d, -f4 {file} | uniq | xargs"));
    assert_eq!(
        modules("sightglass-data.old.csv"),
        "wasm benchmarks/demo/benchmark.wasm"
    );
    assert_eq!(modules("sightglass-data.csv"), "wasm benchmark.so");

    let mut elsewhere = sandbox.command(&format!("{ONCE} ok.wasm"));
    Ran::of(elsewhere.env("SIGHTGLASS_DATA_DIR", "elsewhere")).exits(0);
    assert_eq!(modules("elsewhere/sightglass-data.csv"), "wasm ok.wasm");
    sandbox
        .run(&format!("{ONCE} -e ./fake.so --engine-flags chatter=1"))
        .exits(2)
        .says("2 engines and 1 --engine-flags");
    assert_eq!(modules("sightglass-data.csv"), "wasm benchmark.so");
}

#[test]
fn report_takes_sightglasss_flags_and_a_module_is_one_with_or_without_its_dot() {
    let sandbox = Sandbox::new();
    let mut csv = String::from("arch,engine,wasm,process,iteration,phase,event,count\n");
    for (engine, wasm, cost) in [("new", "./a/./b.wasm", 2000), ("old", "a/b.wasm", 1000)] {
        for process in 0..8 {
            for phase in ["Compilation", "Execution"] {
                csv += &format!(
                    "x86_64,{engine},{wasm},{process},0,{phase},cycles,{}\n",
                    cost + process
                );
            }
        }
    }
    sandbox.write("results.csv", csv);
    let flags = "-b old -i csv --significance-level 0.05 --event cycles --phase Execution";
    let report = sandbox
        .run(&format!("report results.csv {flags} --format json"))
        .exits(0)
        .json();
    let wanted = [
        ("benchmark", "a/b.wasm"),
        ("phase", "execution"),
        ("verdict", "slower"),
    ];
    assert_eq!(
        rows(&report["comparisons"], &[]),
        rows(&report["comparisons"], &wanted)
    );
    assert_eq!(
        (rows(&report["comparisons"], &[]).len(), &report["risk"]),
        (1, &json!(0.05))
    );
    sandbox
        .run(&format!("report results.csv {flags} -o page.html"))
        .exits(0);
    assert!(!sandbox.shell("cat page.html").contains("ompilation"));
    sandbox
        .run("report results.csv --phase instantiation")
        .exits(2)
        .says("no such phase");
}

#[test]
fn fingerprint_has_sightglasss_fields_and_the_commands_that_are_gone_name_their_successors() {
    let sandbox = scripted();
    sandbox.shell("mkdir benchmarks/=demo; cp ok.wasm benchmarks/=demo/benchmark.wasm");
    let hash = sandbox.shell("sha256sum ok.wasm | cut -c-64");
    let words = "fingerprint -k benchmark benchmarks/=demo/benchmark.wasm -o csv";
    assert_eq!(
        sandbox.run(words).exits(0).stdout,
        format!(
            "id,name,path,hash,size\n'=demo-{},'=demo,benchmarks/=demo/benchmark.wasm,{hash},8\n",
            &hash[..12]
        )
    );
    let engine = || {
        sandbox
            .run("fingerprint --kind engine fake.so")
            .exits(0)
            .json()
    };
    assert!(engine()["id"].as_str().unwrap().starts_with("custom-"));
    sandbox.write(
        ".build-info",
        "NAME=wasmtime\n_COMMIT_DATETIME=2026-01-02T03:04:05Z\n",
    );
    assert_eq!(
        [&engine()["name"], &engine()["datetime"]],
        ["wasmtime", "2026-01-02T03:04:05Z"]
    );
    sandbox
        .run("fingerprint -k machine -o csv")
        .exits(0)
        .says("id,name,os,kernel,arch,cpu,memory\n")
        .says(std::env::consts::ARCH);
    sandbox
        .run("fingerprint -k engine")
        .exits(2)
        .says("give its path");
    sandbox
        .run("pca-metrics -o out.csv a.wasm")
        .exits(2)
        .says("etalon suite pick");
    sandbox
        .run("upload-elastic --dry-run")
        .exits(2)
        .says("etalon import");
}
