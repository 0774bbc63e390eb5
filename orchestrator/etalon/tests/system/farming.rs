//! `--executor slurm`.

use std::fs;

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::registry::Registry;
use crate::support::{Ran, Sandbox, real_engine, rows, signal, wait_until};
use crate::tracking::pull_requests::{Project, ask};

const RUN: &str = "run work/a.wasm work/b.wasm work/c.wasm -e ./engine.so -e ./engine.so --processes 3 --save run.jsonl --format json";

/// Its engine waits for as long as there is a file `hold-NODE`, and notes each node in `seen-NODE`.
fn held() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("engine.c", include_str!("../engine/scripted.c"));
    let folder = sandbox.shell("pwd");
    sandbox.write(
        "work.c",
        format!(
            "#include <stdlib.h>\nvoid work(void) {{ system(\"cd {folder}; : >seen-$SLURMD_NODENAME; while [ -e hold-$SLURMD_NODENAME ]; do sleep 0.1; done\"); }}"
        ),
    );
    sandbox.shell("cc -shared -fPIC engine.c work.c -o engine.so");
    for name in ["a", "b", "c"] {
        sandbox.write(format!("work/{name}.wasm"), b"\0asm\x01\0\0\0");
    }
    sandbox.write("work/default.stdout.expected", "ok\n");
    sandbox
}

fn command(cluster: &Cluster, sandbox: &Sandbox, words: &str) -> std::process::Command {
    let mut command = cluster.command(sandbox, words);
    command.env("ETALON_SLURM_FOLDER", sandbox.path("100% shared"));
    command
}

/// How many rounds each benchmark's comparison has.
fn observations(report: &Value) -> Vec<u64> {
    let rows = rows(
        &report["comparisons"],
        &[("phase", "execution"), ("event", "nanoseconds")],
    );
    rows.iter()
        .map(|row| row["observations"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_real_benchmark_travels_through_a_registry_to_the_node_that_the_settings_name() {
    let cluster = Cluster::start();
    let sandbox = Sandbox::new();
    let registry = Registry::start();
    let built = crate::support::built("bzip2");
    let expected = crate::support::repository().join("benchmarks/bzip2");
    sandbox.shell(&format!(
        "cp -R '{}' bzip2; cp '{}'/*.expected bzip2",
        built.display(),
        expected.display()
    ));
    let settings = |constraint| {
        let store = registry.address("farm");
        sandbox.write("etalon.yaml", format!("slurm: {{ partition: bench, constraint: {constraint}, time_limit: 7, store: '{store}' }}"));
    };
    let words = format!(
        "run bzip2/benchmark.wasm -e {} --small-workload --processes 2 --iterations-per-process 1",
        real_engine("wasmi")
    );
    settings("absent");
    cluster
        .run(&sandbox, &words)
        .exits(3)
        .says("Invalid feature")
        .says("check `slurm`");
    settings("new");
    cluster
        .run(&sandbox, &words)
        .exits(0)
        .says("NODE")
        .says("\nn2  ")
        .says("1 of 1 done")
        .never_says("no expected output")
        .never_says("Docker");
    let job = cluster.ask("scontrol show job");
    assert!(
        [
            "TimeLimit=00:07:00",
            "OverSubscribe=NO",
            "ArrayTaskId=0",
            "MinMemoryNode=0",
            "Features=new"
        ]
        .iter()
        .all(|part| job.contains(part)),
        "{job}"
    );
    Ran::of(cluster.command(&sandbox, &words).env("PATH", "/nowhere"))
        .exits(3)
        .says("install Slurm's client");
    Ran::of(
        cluster
            .command(&sandbox, &words)
            .env("SBATCH_CLUSTERS", "other"),
    )
    .exits(2)
    .says("set SLURM_CLUSTERS");
    cluster
        .run(&sandbox, &format!("{words} --schedule duet --no-pin"))
        .exits(2)
        .says("needs one core");
}

#[test]
fn a_shard_whose_node_dies_is_requeued_and_counts_once_though_both_attempts_finish() {
    let mut cluster = Cluster::start();
    let sandbox = held();
    sandbox.write("hold-n1", "");
    let running = command(&cluster, &sandbox, &format!("{RUN} --timeout 600"))
        .spawn()
        .unwrap();
    wait_until("n1 has begun", || sandbox.path("seen-n1").exists());
    cluster.kill_n1();
    let shard = cluster.ask("squeue -h -w n1 -o %K");
    let log = sandbox.shell(&format!("ls -d \"$PWD\"/100*/*/{shard}.log"));
    wait_until("the other two are done", || {
        sandbox.shell("ls 100*/*/ | grep -c done || true") == "2"
    });
    sandbox.write("hold-n2", "");
    // Slurm would find this out by itself, but takes a minute over it.
    cluster.ask("scontrol update NodeName=n1 State=DOWN Reason=killed");
    wait_until("n2 has begun it again", || {
        fs::read_to_string(&log)
            .unwrap()
            .matches("measuring into")
            .count()
            == 2
    });
    // With the command stopped, nothing cancels the slower attempt.
    signal(&running, "STOP");
    sandbox.shell("rm hold-n1");
    wait_until("the first attempt has finished", || {
        std::path::Path::new(&log.replace(".log", ".done")).exists()
    });
    sandbox.shell("rm hold-n2");
    cluster.wait_for_an_empty_queue();
    signal(&running, "CONT");
    let report = Ran::wait(running).exits(0).json();
    assert_eq!(observations(&report), [3, 3, 3]);
    let nodes = report["nodes"].as_array().unwrap().iter();
    let nodes = nodes.map(|node| {
        (
            node["name"].as_str().unwrap(),
            node["benchmarks"].as_array().unwrap().len(),
        )
    });
    assert_eq!(
        nodes.into_iter().collect::<Vec<_>>(),
        [("n1", 1), ("n2", 2)]
    );
    assert_eq!(sandbox.shell("ls 100*"), "");

    let imported = sandbox
        .run("import run.jsonl --format json")
        .exits(0)
        .json();
    assert_eq!(imported["files"][0]["runs"].as_array().unwrap().len(), 4);
    sandbox
        .run("history runs")
        .exits(0)
        .says("n1")
        .says("n2")
        .never_says("slurm");
    assert!(!report["geomeans"].as_array().unwrap().is_empty());
    sandbox.shell(
        r#"sed '/"name":"n1"/s/"logical_cpus":[0-9]*/"logical_cpus":999/' run.jsonl >unlike.jsonl"#,
    );
    let unlike = sandbox
        .run("report unlike.jsonl --format json")
        .exits(0)
        .says("the nodes are unlike")
        .json();
    assert_eq!(
        (
            observations(&unlike).len(),
            &unlike["geomeans"],
            &unlike["levels"]
        ),
        (3, &Value::Array(vec![]), &Value::Array(vec![]))
    );
}

#[test]
fn a_lost_shard_is_named_and_resuming_runs_only_that() {
    let cluster = Cluster::start();
    let sandbox = held();
    sandbox.write("hold-n1", "");
    let running = command(&cluster, &sandbox, RUN).spawn().unwrap();
    wait_until("n1 has begun", || sandbox.path("seen-n1").exists());
    cluster.ask("scancel -w n1");
    sandbox.shell("rm hold-n1");
    let report = Ran::wait(running).exits(1).says("its shard is lost").json();
    assert_eq!(
        (
            observations(&report).len(),
            rows(&report["failures"], &[("kind", "lost")]).len()
        ),
        (2, 1)
    );
    let refuses = |words: &str| {
        Ran::of(&mut command(
            &cluster,
            &sandbox,
            &format!("{RUN} --resume {words}"),
        ))
        .exits(2)
        .says("cannot resume")
    };
    refuses("--small-workload");
    refuses("--strict");
    let resume = || Ran::of(&mut command(&cluster, &sandbox, &format!("{RUN} --resume"))).exits(0);
    assert_eq!(
        observations(&resume().says("submitted 1 of 3").json()),
        [3, 3, 3]
    );
    resume().says("no shard left");
    refuses("-e ./engine.so");
    refuses("--time-limit 99").says("adds no rounds");
}

#[test]
fn a_detached_run_is_taken_up_again_and_ctrl_c_cancels_its_jobs() {
    let cluster = Cluster::start();
    let sandbox = held();
    sandbox.shell(": >hold-n1; : >hold-n2");
    Ran::of(&mut command(&cluster, &sandbox, &format!("{RUN} --detach")))
        .exits(0)
        .says("submitted 3 of 3");
    Ran::of(&mut command(&cluster, &sandbox, RUN))
        .exits(2)
        .says("still has jobs");
    let mut attached = command(&cluster, &sandbox, &format!("{RUN} --resume"));
    let running = attached
        .stderr(fs::File::create(sandbox.path("said")).unwrap())
        .spawn()
        .unwrap();
    let said = || fs::read_to_string(sandbox.path("said")).unwrap();
    wait_until("it shows the jobs", || {
        said().contains("running on n1, n2, 1 waiting")
    });
    signal(&running, "INT");
    Ran::wait(running).exits(130);
    assert!(said().contains("submitted 0 of 3") && said().contains("the jobs are cancelled"));
    cluster.wait_for_an_empty_queue();
    sandbox.shell("rm hold-*");
    let resumed = Ran::of(&mut command(&cluster, &sandbox, &format!("{RUN} --resume"))).exits(0);
    assert_eq!(observations(&resumed.json()), [3, 3, 3]);
}

#[test]
fn verifying_deals_the_targets_out_and_names_their_nodes() {
    let cluster = Cluster::start();
    let sandbox = Sandbox::with_image();
    let recipe = |name: &str, text: &str| {
        sandbox.write(
            format!("benchmarks/{name}/benchmark.yaml"),
            format!("description: A test\nlicense: MIT\nbuild: ['echo {text} >$OUT/out']\n"),
        );
    };
    ["same", "other"]
        .into_iter()
        .for_each(|name| recipe(name, "1"));
    sandbox.run("build same other --update-checksums").exits(0);
    recipe("other", "2");
    let verify = |words: &str| {
        Ran::of(
            sandbox
                .command(&format!("verify same other --executor slurm {words}"))
                .env("SLURM_CONF", &cluster.settings),
        )
    };
    verify("--detach").exits(0);
    cluster.wait_for_an_empty_queue();
    verify("")
        .exits(2)
        .says("results that were never collected");
    recipe("other", "3");
    verify("--resume").exits(2).says("cannot resume");
    recipe("other", "2");
    let targets = verify("--resume --format json").exits(1).json()["targets"].clone();
    for (name, status) in [("same", "reproduced"), ("other", "drifted")] {
        assert!(
            rows(&targets, &[("name", name), ("status", status)])[0]["node"]
                .as_str()
                .unwrap()
                .starts_with('n'),
            "{targets}"
        );
    }
    verify("--resume").exits(2).says("no unfinished jobs");
}

#[test]
fn a_pull_requests_job_runs_on_a_node_as_its_own_user() {
    let cluster = Cluster::start();
    let project = Project::new(61205);
    let head = project.push("true");
    let broken = project
        .push("echo \"$(id -u) on $SLURMD_NODENAME, $(env | grep -c secret) secrets\"; exit 1");
    let server = project.sandbox.serve_with(
        project
            .command("")
            .args(["--executor", "slurm"])
            .env("SLURM_CONF", &cluster.settings),
    );
    ask(&server, &head);
    assert!(project.comment(&server).contains("| execution | ok |"));
    ask(&server, &broken);
    let comment = project.comment(&server);
    assert!(
        comment.contains("61205 on n") && comment.contains(", 0 secrets"),
        "{comment}"
    );
    ask(
        &server,
        &project.push("yes a loop | head -c 60000000; sleep 1000"),
    );
    let comment = project.comment(&server);
    assert!(comment.contains("printed over 48 MiB"), "{comment}");
}

#[test]
fn shards_that_a_failed_prolog_holds_or_leaves_without_nodes_are_lost_and_can_be_resumed() {
    let sandbox = held();
    let broken = sandbox.write("broken", "");
    let prolog = sandbox.write(
        "prolog",
        format!("#!/bin/sh\n[ ! -e {} ]\n", broken.display()),
    );
    sandbox.shell("chmod +x prolog");
    let cluster = Cluster::start_with(&format!("Prolog={}", prolog.display()));
    cluster
        .run(&sandbox, RUN)
        .exits(1)
        .says("Slurm would not start it (launch failed requeued held)");
    cluster.wait_for_an_empty_queue();

    fs::remove_file(broken).unwrap();
    cluster.ask("scontrol update NodeName=n1,n2 State=RESUME");
    let resumed = cluster.run(&sandbox, &format!("{RUN} --resume")).exits(0);
    assert_eq!(observations(&resumed.json()), [3, 3, 3]);
}

#[test]
fn variants_arguments_and_input_travel_to_the_nodes() {
    let cluster = Cluster::start();
    let sandbox = Sandbox::new();
    for (name, more) in [("a", ""), ("b", "nop")] {
        let text = format!(
            r#"(module (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
                 (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\01")
                 (func (export "add") (param i32) (result i32) {more}
                   (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
                   (i32.add (local.get 0) (i32.load (i32.const 16)))))"#
        );
        sandbox.write(format!("work/{name}.wat"), text);
    }
    sandbox.write("work/a.stdout.expected", "67\n");
    sandbox.write("input", "A");
    let words = format!(
        "run --variant work/a.wat --variant work/b.wat --invoke add --arg 2 --stdin input -e {} \
         --processes 3 --format json",
        real_engine("wasmi")
    );
    let ran = Ran::of(&mut command(&cluster, &sandbox, &words)).exits(0);
    assert_eq!(
        observations(&ran.never_says("no expected output").json()),
        [3]
    );
}
