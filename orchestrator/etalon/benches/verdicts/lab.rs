//! Runs on the real Wasmtime, a copy of it, and a copy that is made slower.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Usage, etalon, shell};

/// Sightglass's defaults.
pub(crate) const BASELINE: &str =
    "--schedule sequential --processes 10 --iterations-per-process 10 --recompile --no-pin";
pub(crate) const PHASES: [&str; 2] = ["compilation", "execution"];

pub(crate) struct Lab {
    folder: TempDir,
    pub(crate) benchmarks: Vec<String>,
}

pub(crate) struct Run {
    /// Of the whole command.
    pub(crate) seconds: f64,
    pub(crate) report: Value,
    pub(crate) rounds: Vec<Value>,
}

pub(crate) fn repeats(usual: usize) -> usize {
    env::var("REPEATS").map_or(usual, |count| count.parse().unwrap())
}

impl Lab {
    pub(crate) fn new() -> Self {
        let targets = env::var("TARGETS").unwrap_or_else(|_| "default".into());
        let built = Usage::of(&mut etalon(&format!(
            "build {targets} -e wasmtime --format json"
        )))
        .json();
        let engine = built["targets"].as_array().unwrap().last().unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("slower.c"), include_str!("slower.c")).unwrap();
        let library = format!("{}/libengine.so", engine["folder"].as_str().unwrap());
        shell(
            folder.path(),
            &format!(
                r#"cp '{library}' real.so; cp real.so copy.so; cc -O2 -shared -fPIC -DREAL="\"$PWD/copy.so\"" slower.c -o slower.so"#
            ),
        );
        let listed = Usage::of(&mut etalon(&format!("list {targets} --format json"))).json();
        let benchmarks = listed["benchmarks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|target| target["name"].as_str().unwrap().into())
            .collect();
        Self { folder, benchmarks }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The real engine against `candidate`, which is `copy.so` or `slower.so`.
    pub(crate) fn run(&self, candidate: &str, words: &str) -> Run {
        let mut command = etalon(&format!("run {words} --format json"));
        command
            // Runs of other labs must not wait for this one.
            .env("ETALON_HOST_LOCK", self.path("lock"))
            .arg("-e")
            .arg(self.path("real.so"))
            .arg("-e")
            .arg(self.path(candidate));
        let usage = Usage::of(command.arg("--save").arg(self.path("run")));
        let text = fs::read_to_string(self.path("run")).unwrap();
        fs::remove_file(self.path("run")).unwrap();
        let records = text
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        Run {
            seconds: usage.seconds,
            report: usage.json(),
            rounds: records.filter(|record| record["type"] == "round").collect(),
        }
    }
}

impl Run {
    /// The comparisons of the deciding event in one phase.
    pub(crate) fn rows(&self, phase: &str) -> Vec<&Value> {
        let all = self.report["comparisons"].as_array().unwrap().iter();
        all.filter(|row| row["phase"] == phase && row["event"] == self.report["deciding_event"])
            .collect()
    }

    pub(crate) fn log_ratio(&self, phase: &str) -> f64 {
        self.rows(phase)[0]["ratio"].as_f64().unwrap().ln()
    }

    /// As Sightglass estimates it: from the means of all iterations.
    pub(crate) fn pooled_log_ratio(&self, phase: &str) -> f64 {
        let total = |engine: usize| {
            let counts = self.rounds.iter().flat_map(|round| {
                round["trials"][engine]["samples"][phase]["nanoseconds"]
                    .as_array()
                    .unwrap()
            });
            counts.map(|count| count.as_f64().unwrap()).sum::<f64>()
        };
        (total(1) / total(0)).ln()
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(crate) fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values
        .iter()
        .map(|value| (value - centre).powi(2))
        .sum::<f64>()
        / (values.len() - 1) as f64)
        .sqrt()
}
