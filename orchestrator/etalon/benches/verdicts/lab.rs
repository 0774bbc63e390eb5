//! Runs on the real Wasmtime, a copy of it, and copies that are made slower.

use std::path::PathBuf;
use std::{env, fs};

use etalon_stats::mean;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Usage, etalon, shell};

/// Sightglass's defaults, but for its ten processes.
pub(crate) const SIGHTGLASS: &str =
    "--schedule sequential --iterations-per-process 10 --recompile --no-pin";
/// Its path is longer than the original's.
pub(crate) const COPY: &str = "a-copy-of-the-real-library-under-a-much-longer-name.so";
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
            &format!("cp '{library}' real.so; cp real.so {COPY}"),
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

    /// The compiler's arguments for a library that wraps the copy, and is slower by `percent`.
    pub(crate) fn wrapping(&self, percent: &str) -> String {
        let real = self.path(COPY);
        format!(
            r#"-O2 -shared -fPIC -DREAL='"{}"' -DEXTRA='({percent} / 100.0)' slower.c"#,
            real.display()
        )
    }

    /// Gives the name of such a library.
    pub(crate) fn slower_by(&self, percent: u32) -> String {
        let name = format!("slower-{percent}.so");
        let words = self.wrapping(&percent.to_string());
        shell(self.folder.path(), &format!("cc {words} -o {name}"));
        name
    }

    /// Gives the name of a wrapper that is no slower, and whose code and data are moved by padding.
    pub(crate) fn padded_by(&self, bytes: u32) -> String {
        let name = format!("padded-{bytes}.so");
        let words = self.wrapping("0");
        shell(
            self.folder.path(),
            &format!(r#"cc {words} -DPADDING='"{bytes}"' -o {name}"#),
        );
        name
    }

    /// Runs the real engine against `candidate`, which is its copy or a wrapper.
    pub(crate) fn run(&self, candidate: &str, words: &str) -> Run {
        self.compare("real.so", candidate, words)
    }

    pub(crate) fn compare(&self, baseline: &str, candidate: &str, words: &str) -> Run {
        let mut command = etalon(&format!("run {words} --format json"));
        command
            // Runs of other labs must not wait for this one.
            .env("ETALON_HOST_LOCK", self.path("lock"))
            .arg("-e")
            .arg(self.path(baseline))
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

    pub(crate) fn geomean(&self, phase: &str) -> &Value {
        let mut all = self.report["geomeans"].as_array().unwrap().iter();
        all.find(|row| row["phase"] == phase && row["event"] == self.report["deciding_event"])
            .unwrap()
    }

    pub(crate) fn log_ratio(&self, phase: &str) -> f64 {
        self.rows(phase)[0]["ratio"].as_f64().unwrap().ln()
    }

    /// The standard deviation of the logarithm of one round's ratio.
    pub(crate) fn scatter(&self, benchmark: &Value, phase: &str) -> f64 {
        let rounds = self
            .rounds
            .iter()
            .filter(|round| round["benchmark"] == *benchmark);
        let logs: Vec<_> = rounds
            .map(|round| (total(round, 1, phase) / total(round, 0, phase)).ln())
            .collect();
        deviation(&logs)
    }

    /// As Sightglass estimates it: from the means of all iterations.
    pub(crate) fn pooled_log_ratio(&self, phase: &str) -> f64 {
        let [baseline, candidate] = [0, 1].map(|engine| {
            self.rounds
                .iter()
                .map(|round| total(round, engine, phase))
                .sum::<f64>()
        });
        (candidate / baseline).ln()
    }
}

/// The nanoseconds of all of one trial's iterations.
fn total(round: &Value, engine: usize, phase: &str) -> f64 {
    let counts = round["trials"][engine]["samples"][phase]["nanoseconds"]
        .as_array()
        .unwrap();
    counts.iter().map(|count| count.as_f64().unwrap()).sum()
}

/// Half of a row's interval, in percent.
pub(crate) fn half_width(row: &Value) -> f64 {
    let bounds = row["low"].as_f64().zip(row["high"].as_f64());
    bounds.map_or(f64::INFINITY, |(low, high)| {
        100.0 * ((high / low).sqrt() - 1.0)
    })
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
