//! Series of results for the history.

use std::ops::Range;

use serde_json::{Value, json};

use super::Sandbox;

pub(crate) const HOSTILE: &str = "<script>document.title='ran'</script>'\"|=x";

/// In LNT's format, with each benchmark's time in seconds.
pub(crate) fn report(machine: &str, revision: &str, times: &[(&str, f64)]) -> String {
    let tests: Vec<_> = times
        .iter()
        .map(|(name, time)| json!({"name": name, "execution_time": time}))
        .collect();
    json!({"format_version": "2", "machine": {"name": machine}, "tests": tests,
           "run": {"start_time": "2026-01-01T00:00:00", "llvm_project_revision": revision}})
    .to_string()
}

/// Within half a percent of 1.
pub(crate) fn noise(commit: usize, benchmark: usize) -> f64 {
    0.995 + 0.01 * fastrand::Rng::with_seed((commit * 1000 + benchmark) as u64).f64()
}

/// A benchmark, and the commits at which it is 20% slower.
pub(crate) type Slow<'a> = (&'a str, Range<usize>);

pub(crate) fn times<'a>(commit: usize, benchmarks: &[Slow<'a>]) -> Vec<(&'a str, f64)> {
    let time = |(index, (name, slow)): (usize, &Slow<'a>)| {
        (
            *name,
            noise(commit, index) * if slow.contains(&commit) { 1.2 } else { 1.0 },
        )
    };
    benchmarks.iter().enumerate().map(time).collect()
}

/// Reports of these commits, measured newest first, in which `a` gets faster halfway. By their
/// dates it gets slower. Gives the files' names, as words.
pub(crate) fn backfill(sandbox: &Sandbox, ids: &[String]) -> String {
    let file = |(commit, id): (usize, &String)| {
        let text = report("m", id, &times(commit, &[("a", 0..ids.len() / 2)]));
        let minute = format!("T00:{:02}", 59 - commit);
        sandbox.write(id, text.replace("T00:00", &minute));
        format!("{id} ")
    };
    ids.iter().enumerate().map(file).collect()
}

impl Sandbox {
    /// Gives the files' names, as words. A commit is its own revision, unless it is an index of `ids`.
    pub(crate) fn reports(
        &self,
        machine: &str,
        commits: impl IntoIterator<Item = usize>,
        benchmarks: &[Slow],
        ids: &[String],
    ) -> String {
        let file = |commit: usize| {
            let name = format!("results/{machine}-{commit}.json");
            let revision = ids.get(commit).cloned().unwrap_or(commit.to_string());
            self.write(
                &name,
                report(machine, &revision, &times(commit, benchmarks)),
            );
            name + " "
        };
        commits.into_iter().map(file).collect()
    }

    pub(crate) fn import(
        &self,
        machine: &str,
        commits: impl IntoIterator<Item = usize>,
        benchmarks: &[Slow],
    ) {
        self.run(&format!(
            "import {}",
            self.reports(machine, commits, benchmarks, &[])
        ))
        .exits(0);
    }

    #[track_caller]
    pub(crate) fn json(&self, words: &str) -> Value {
        self.run(&format!("{words} --format json")).exits(0).json()
    }

    /// Each as `BENCHMARK PREVIOUS..REVISION #REGRESSION`.
    pub(crate) fn changes(&self) -> Vec<String> {
        let line = |change: &Value| {
            format!(
                "{} {}..{} #{}",
                change["benchmark"],
                change["previous_revision"],
                change["revision"],
                change["regression"]
            )
            .replace('"', "")
        };
        self.json("changes")["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }

    /// `repo/`, with commit N by `devN@example.org`, and dates that run backwards. `etalon.yaml` names it.
    pub(crate) fn tracked_repository(&self, count: usize, settings: &str) -> Vec<String> {
        self.write(
            "etalon.yaml",
            format!("repositories: {{ nts: repo }}\n{settings}"),
        );
        let ids = self.shell(&format!(
            "git init -q -b main repo; cd repo; now=$(date +%s)
             for n in $(seq 0 {}); do
                 GIT_COMMITTER_DATE=\"$((now - n * 60)) +0000\" git commit -q --allow-empty -m \"Change <b>$n</b>\" --author \"Dev $n <dev$n@example.org>\"
             done; git rev-list --reverse HEAD",
            count - 1
        ));
        ids.lines().map(String::from).collect()
    }

    /// The fixture's run, with its profile, as if of this revision; `scale` multiplies the profile's costs.
    pub(crate) fn import_profile(&self, revision: usize, scale: u64) {
        let mut lines: Vec<_> = include_str!("../fixtures/v1/profile.jsonl")
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect();
        let first = lines[0]["engines"][0]["label"].clone();
        lines[0]["engines"].as_array_mut().unwrap().truncate(1);
        lines.retain(|line| {
            line["type"] != "round" && (line["type"] != "profile" || line["engine"] == first)
        });
        let profile = lines
            .iter_mut()
            .find(|line| line["type"] == "profile")
            .unwrap();
        profile["period"] = (profile["period"].as_u64().unwrap() * scale).into();
        let samples = json!({"execution": {"nanoseconds": [1_000_000 * scale]}});
        let round = json!({"type": "round", "benchmark": profile["benchmark"], "trials": [{"engine": first, "samples": samples}]});
        lines.splice(1..1, vec![round; 8]);
        self.write(
            "profile.jsonl",
            lines
                .iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        );
        self.run(&format!("import profile.jsonl --revision {revision}"))
            .exits(0);
    }
}

pub(crate) const PASSWORD: &str = "a long enough password";

impl Sandbox {
    pub(crate) fn with_password(&self, words: &str, password: &str) {
        let mut command = self.command(words);
        command
            .stdin(std::fs::File::open(self.write("password", format!("{password}\n"))).unwrap());
        super::Ran::of(&mut command).exits(0);
    }
}
