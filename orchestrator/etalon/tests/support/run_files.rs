//! Run files of commits, with planted numbers and surroundings.

use serde_json::{Value, json};

use super::tracking::noise;
use super::{RUN_V1, Sandbox};

/// One run of the engine `e`. Times are in milliseconds.
pub(crate) struct PlantedRun {
    pub(crate) commit: usize,
    pub(crate) host: Value,
    pub(crate) image: u8,
    /// How many times longer the host takes for everything.
    pub(crate) slowness: f64,
    /// Each benchmark's name, digest and time. It fails if it has none.
    pub(crate) benchmarks: Vec<(&'static str, u8, Option<f64>)>,
    /// The reference's time on every benchmark, which also tells it from other references.
    pub(crate) reference: Option<u8>,
}

fn digest(byte: u8) -> String {
    format!("{byte:02x}").repeat(32)
}

impl PlantedRun {
    fn new(commit: usize) -> Self {
        Self {
            commit,
            host: json!({"name": "m", "arch": "x86_64", "processor": "old", "kernel": "6.1"}),
            image: 0,
            slowness: 1.0,
            benchmarks: vec![("a", 0, Some(100.0)), ("b", 0, Some(200.0))],
            reference: None,
        }
    }

    pub(crate) fn slow_down(&mut self, benchmark: usize, factor: f64) {
        let (.., time) = &mut self.benchmarks[benchmark];
        *time = time.map(|time| time * factor);
    }

    fn header(&self, revision: &str) -> Value {
        let mut header: Value = serde_json::from_str(RUN_V1.lines().next().unwrap()).unwrap();
        let lineage = json!({"builder": "adapter", "features": [], "no_default_features": false, "dirty": false,
                             "hermetic": true, "image": digest(self.image)});
        let engine = json!({"label": "e", "name": "e", "rev": revision, "sha256": digest(0), "lineage": lineage});
        let reference = self.reference.map(
            |time| json!({"label": "pinned", "name": "e", "rev": "0", "sha256": digest(time), "is_reference": true}),
        );
        header["engines"] = reference.into_iter().chain([engine]).collect();
        let benchmarks = self.benchmarks.iter();
        header["benchmarks"] = benchmarks
            .map(|(name, build, _)| json!({"name": name, "sha256": digest(*build), "files": {}}))
            .collect();
        header["host"] = self.host.clone();
        header["started_unix_ms"] = (1_767_225_600_000 + self.commit * 86_400_000).into();
        header
    }

    fn text(&self, revision: &str) -> String {
        let mut records = vec![self.header(revision)];
        for (index, (name, _, time)) in self.benchmarks.iter().enumerate() {
            let Some(time) = time else {
                let message = "execution: wasm trap: <unreachable>\nin frame 3";
                records.push(json!({"type": "failure", "benchmark": name, "engine": "e", "kind": "error", "message": message}));
                continue;
            };
            for round in 0..3 {
                let trial = |engine: &str, time: f64| {
                    let seed = 100 * index + 10 * round + engine.len();
                    let count = (1e6 * time * self.slowness * noise(self.commit, seed)) as u64;
                    json!({"engine": engine, "samples": {"execution": {"nanoseconds": [count], "cpu-nanoseconds": [count]}}})
                };
                let reference = self.reference.map(|time| trial("pinned", time.into()));
                let trials: Vec<_> = reference.into_iter().chain([trial("e", *time)]).collect();
                records.push(json!({"type": "round", "benchmark": name, "trials": trials}));
            }
        }
        records.push(json!({"type": "end", "interrupted": false}));
        records.iter().map(|record| format!("{record}\n")).collect()
    }
}

impl Sandbox {
    /// Imports a run of each commit, a day apart. A commit is its own revision, unless it is an index of `ids`.
    pub(crate) fn import_runs(
        &self,
        commits: impl IntoIterator<Item = usize>,
        ids: &[String],
        edit: impl Fn(&mut PlantedRun),
    ) {
        let mut words = String::from("import");
        for commit in commits {
            let mut run = PlantedRun::new(commit);
            edit(&mut run);
            let revision = ids.get(commit).cloned().unwrap_or(commit.to_string());
            self.write(format!("runs/{commit}.jsonl"), run.text(&revision));
            words += &format!(" runs/{commit}.jsonl");
        }
        self.run(&words).exits(0);
    }

    /// A repository of the engine `e`, as `tracked_repository` makes it, that is on a site.
    pub(crate) fn hosted_repository(&self, count: usize, settings: &str) -> Vec<String> {
        let ids = self.tracked_repository(count, settings);
        self.shell(
            "sed -i 's/{ nts: repo }/{ nts: repo, e: repo }/' etalon.yaml
             git -C repo remote add origin https://me:secret@example.org/a/e.git",
        );
        ids
    }

    pub(crate) fn titles(&self) -> Vec<String> {
        let all = self.json("triage --state all")["regressions"].clone();
        let titles = all.as_array().unwrap().iter().rev();
        titles
            .map(|row| row["title"].as_str().unwrap().to_owned())
            .collect()
    }
}
