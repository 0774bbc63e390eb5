//! A history of real runs against a reference, across a planted change of host.

use crate::lab::{COPY, Lab};
use crate::support::{Usage, etalon, shell};

const COMMITS: usize = 30;

/// Halfway, the host gets 30% slower for every engine, and the engine `stepped` 3% slower still.
pub(crate) fn new_host() {
    let lab = Lab::new();
    let folder = lab.path("");
    let run = |words: &str| {
        let mut command = etalon(words);
        Usage::of(
            command
                .current_dir(&folder)
                .env("ETALON_DATA_DIR", lab.path("data")),
        )
    };
    // Each engine calls the real one through `host.so`, so the reference's own bytes never change.
    let build = |name: &str, percent: &str| {
        let words = lab.wrapping(percent).replace(COPY, "host.so");
        shell(&folder, &format!("cc {words} -o {name}.so"));
    };
    build("reference", "0");
    build("steady", "0");
    for commit in 0..COMMITS {
        let is_later = commit >= COMMITS / 2;
        let host = lab.slower_by(if is_later { 30 } else { 0 });
        shell(&folder, &format!("mv {host} host.so"));
        build("stepped", if is_later { "3" } else { "0" });
        let benchmarks = lab.benchmarks.join(" ");
        run(&format!(
            "run {benchmarks} -e steady.so -e stepped.so --reference reference.so --processes 5 --save {commit}.jsonl"
        ));
        run(&format!("import {commit}.jsonl --revision {commit}"));
    }
    println!("{}", run("changes").stdout);
    let regressions = run("triage --format json").json()["regressions"].clone();
    let step = (COMMITS / 2).to_string();
    let found = regressions.as_array().unwrap().iter().map(|row| {
        println!(
            "{}: {} in {}..{}",
            row["engine"], row["title"], row["good"], row["bad"]
        );
        row["engine"] == "stepped" && row["bad"] == step
    });
    let is_met = found.collect::<Vec<_>>() == [true];
    println!(
        "one regression, of `stepped` at that commit: {}",
        if is_met { "met" } else { "MISSED" }
    );
}
