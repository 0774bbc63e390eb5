//! Rebuilding every benchmark, against the compilers' own time and against `docker build`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Usage, etalon, report, repository, shell};

/// What `docker build` is tried on. It starts from the base image, so none may have layers.
const SIX: &str = "bzip2 meshoptimizer pulldown-cmark regex sqlite zstd";

/// Runs before a recipe's lines. It saves the build's files and variables, then has each compiler
/// run alone, and logs the nanoseconds of those for C, C++ and Rust.
const BEFORE: &str = r#"
tar -cf /tmp/context.tar -C /build .
export -p >"$OUT/variables"
mv /tmp/context.tar "$OUT"
: >"$OUT/steps"
echo 'began=$(date +%s%N); "$@" || exit; echo $(($(date +%s%N) - began)) >>"$OUT/steps"' >/tmp/timed
chmod +x /tmp/timed
sed -i '1i#!/bin/sh' /tmp/timed
export JOBS=1 CC="/tmp/timed $CC" CXX="/tmp/timed $CXX" RUSTC_WRAPPER=/tmp/timed
times >"$OUT/times-before"
"#;

/// With an empty cache, so it downloads the sources and assembles the image too.
pub(crate) fn cold() {
    let cache = tempfile::tempdir().unwrap();
    let usage = Usage::of(etalon("build").env("ETALON_CACHE_DIR", cache.path()));
    report(
        "building all benchmarks from an empty cache",
        usage.seconds,
        "s",
        Some(720.0),
    );
}

pub(crate) fn against_the_compilers() {
    let folder = tempfile::tempdir().unwrap();
    // With none, the commands take every benchmark.
    let targets = std::env::var("TARGETS").unwrap_or_default();
    let outputs = build_with_meters(folder.path(), &targets);
    let read = |output: &Path, name| fs::read_to_string(output.join(name)).unwrap();
    let cpu: f64 = outputs
        .iter()
        .map(|output| {
            cpu_seconds(&read(output, "times")) - cpu_seconds(&read(output, "times-before"))
        })
        .sum();
    let steps: String = outputs.iter().map(|output| read(output, "steps")).collect();
    let longest = steps
        .lines()
        .map(|line| line.parse::<f64>().unwrap() / 1e9)
        .fold(0.0, f64::max);
    let limit = longest.max(cpu / std::thread::available_parallelism().unwrap().get() as f64);
    report("the compilers' CPU time", cpu, "s", None);
    report("the longest single step", longest, "s", None);

    let verify = Usage::of(&mut etalon(&format!("verify {targets}")));
    report(
        "rebuilding all benchmarks with `verify`",
        verify.seconds,
        "s",
        None,
    );
    report("  over the limit", verify.seconds / limit, "x", Some(1.25));
    report("  peak memory", verify.megabytes, "MB", Some(200.0));
}

pub(crate) fn with_docker_build() {
    let folder = tempfile::tempdir().unwrap();
    let in_turn = build_with_meters(folder.path(), SIX)
        .iter()
        .map(|output| docker_build(output, folder.path()))
        .sum();
    report(
        "six benchmarks, by `docker build` in turn",
        in_turn,
        "s",
        None,
    );
    let verify = Usage::of(&mut etalon(&format!("verify {SIX}")));
    report("  by `verify`", verify.seconds, "s", None);
}

/// Builds a copy of each benchmark, one at a time, and gives the folders of their outputs.
fn build_with_meters(workspace: &Path, targets: &str) -> Vec<PathBuf> {
    shell(
        workspace,
        &format!("cp -R '{}/benchmarks' .", repository().display()),
    );
    for entry in workspace.join("benchmarks").read_dir().unwrap() {
        let path = entry.unwrap().path().join("benchmark.yaml");
        if let Ok(recipe) = fs::read_to_string(&path) {
            let (head, lines) = recipe.split_once("\nbuild:\n").unwrap();
            let lines: Vec<String> = serde_yaml::from_str(lines)
                .unwrap_or_else(|error| panic!("{path:?} must end with its steps: {error}"));
            fs::write(path.with_file_name("lines.sh"), lines.join("\n")).unwrap();
            // The process id keeps the build out of the cache.
            let steps = serde_json::json!([BEFORE, ". ./lines.sh", r#"times >"$OUT/times""#]);
            fs::write(
                &path,
                format!("{head}\nbuild: {steps}\n# {}\n", std::process::id()),
            )
            .unwrap();
        }
    }
    let mut build = etalon(&format!("build {targets} --jobs 1 --format json"));
    let built = Usage::of(build.current_dir(workspace)).json();
    let targets = built["targets"].as_array().unwrap().iter();
    targets
        .map(|target| target["folder"].as_str().unwrap().into())
        .collect()
}

/// The sum of what the shell's `times` prints, such as `0m1.50s`.
fn cpu_seconds(times: &str) -> f64 {
    let seconds = |word: &str| {
        let (minutes, seconds) = word.trim_end_matches('s').split_once('m').unwrap();
        60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
    };
    times.split_whitespace().map(seconds).sum()
}

/// The same files, variables and lines, from the same image.
fn docker_build(output: &Path, scratch: &Path) -> f64 {
    let context = tempfile::tempdir_in(scratch).unwrap();
    let image = Usage::of(&mut etalon("image build --format json")).json();
    let steps = format!(
        "FROM {}\nADD context.tar /build\nCOPY variables /\nRUN . /variables && cd /build/src && sh -e lines.sh\n",
        image["tag"].as_str().unwrap()
    );
    fs::write(context.path().join("Dockerfile"), steps).unwrap();
    shell(
        context.path(),
        &format!("cp '{0}/context.tar' '{0}/variables' .", output.display()),
    );
    let built = shell(
        context.path(),
        "docker build --quiet --no-cache --network none .",
    );
    shell(scratch, &format!("docker rmi {}", built.stdout));
    built.seconds
}
