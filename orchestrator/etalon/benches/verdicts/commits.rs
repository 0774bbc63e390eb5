//! `gate` and `bisect` with no options, on commits that wrap the real Wasmtime.

use std::fs;

use crate::lab::Lab;
use crate::support::{etalon, shell};

/// By how many percent each commit is slower. Each has bytes of its own.
const COSTS: [u32; 8] = [0, 0, 0, 0, 0, 3, 3, 3];

pub(crate) fn find_three_percent() {
    let lab = Lab::new();
    let build = format!(
        "$CC $CFLAGS $LDFLAGS {} -include cost.h -o $OUT/libengine.so",
        lab.wrapping("PERCENT")
    );
    let recipe =
        serde_json::json!({"description": "A wrapper", "license": "MIT", "build": [build]});
    shell(
        &lab.path(""),
        "mkdir -p benchmarks engines/wrapper repo; cp slower.c repo; git init -q -b main repo",
    );
    fs::write(lab.path("engines/wrapper/engine.yaml"), recipe.to_string()).unwrap();
    let commit = |(number, percent): (usize, u32)| {
        let header = format!("#define PERCENT {percent}\nint commit_number = {number} + 1;\n");
        fs::write(lab.path("repo/cost.h"), header).unwrap();
        let line = "git add -A; git -c user.name=Test -c user.email=test@example.org commit -qm Change; git rev-parse HEAD";
        shell(&lab.path("repo"), line).stdout.trim().to_owned()
    };
    let commits: Vec<_> = COSTS.into_iter().enumerate().map(commit).collect();
    let run = |words: String| {
        let targets = lab.benchmarks.join(" ");
        let mut command = etalon(&format!(
            "{words} {targets} -e wrapper --repo repo --format json"
        ));
        let began = std::time::Instant::now();
        let output = command
            .current_dir(lab.path(""))
            .env("ETALON_DATA_DIR", lab.path("data"))
            .output()
            .unwrap();
        let answer: serde_json::Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        (answer, began.elapsed().as_secs_f64())
    };
    for (what, commit, wanted) in [
        ("an empty commit", &commits[4], "passed"),
        ("a planted 3%", &commits[5], "failed"),
    ] {
        let (outcome, seconds) = run(format!("gate --measure-baseline --revision {commit}"));
        let judgement = if outcome["result"] == wanted {
            "met"
        } else {
            "MISSED"
        };
        println!(
            "the gate on {what}: {} in {seconds:.0} s: {judgement}",
            outcome["result"]
        );
    }
    let (found, seconds) = run(format!("bisect --good {} --bad main", commits[0]));
    let culprits: Vec<_> = found["culprits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|culprit| &culprit["commit"])
        .collect();
    let judgement = if culprits == [&commits[5]] {
        "met"
    } else {
        "MISSED"
    };
    println!(
        "bisect blames the planted 3% alone, in {seconds:.0} s and {} rounds: {judgement}",
        found["rounds"]
    );
}
