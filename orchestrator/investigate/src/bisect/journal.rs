//! A bisection's log, in JSON Lines. Resuming runs the search again from the start, with the log
//! answering whatever was asked before.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_workspace::run_file::json_cause;
use etalon_workspace::{Failure, IoContext, Result, describe_changes};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Broken, Lab, Round, Step};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Entry {
    /// `question` is all that must be the same for the answers to hold.
    Header {
        schema: u32,
        question: Value,
    },
    Build {
        commit: String,
        sha256: Option<Digest>,
        error: Option<String>,
    },
    Round {
        subject: usize,
        commits: Vec<String>,
        #[serde(flatten)]
        round: Round,
    },
    /// For the reader; nothing is replayed from it.
    Step(Value),
    End,
}

pub struct Journal<L> {
    pub lab: L,
    path: PathBuf,
    file: File,
    question: Value,
    builds: HashMap<String, Result<Digest, String>>,
    rounds: HashMap<(usize, Vec<String>), VecDeque<Round>>,
    steps: HashSet<String>,
    is_finished: bool,
}

impl<L: Lab> Journal<L> {
    /// Reads the log at this path, or begins one.
    pub fn open(lab: L, path: &Path, question: Value) -> Result<Self> {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .writing(path)?;
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(Failure::input(format!(
                "{} is no regular file; name another log",
                path.display()
            )));
        }
        let file = File::options()
            .append(true)
            .create(true)
            .open(path)
            .writing(path)?;
        file.try_lock().map_err(|_| {
            Failure::environment(format!(
                "another bisection is writing {}; wait for it to end",
                path.display()
            ))
        })?;
        let mut journal = Self {
            lab,
            path: path.to_owned(),
            file,
            question,
            builds: HashMap::new(),
            rounds: HashMap::new(),
            steps: HashSet::new(),
            is_finished: false,
        };
        journal.replay(&fs::read(path).reading(path)?)?;
        Ok(journal)
    }

    fn replay(&mut self, bytes: &[u8]) -> Result<()> {
        let (mut length, mut has_header) = (0, false);
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            let refuse = |why: &str| {
                Failure::input(format!(
                    "{}:{}: {why}; move it away, or name another with --log",
                    self.path.display(),
                    index + 1
                ))
            };
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            match serde_json::from_slice(text) {
                _ if text.trim_ascii().is_empty() => {}
                Ok(Entry::Header { schema, .. }) if schema > SCHEMA => {
                    return Err(refuse(&format!(
                        "schema {schema} is from a later release of Etalon"
                    )));
                }
                Ok(Entry::Header { question, .. }) => {
                    if let Some(changes) = describe_changes(&question, &self.question) {
                        return Err(refuse(&format!(
                            "it is the log of another bisection: {changes}"
                        )));
                    }
                    has_header = true;
                }
                _ if !has_header => return Err(refuse("it is no bisection's log")),
                Ok(Entry::Build {
                    commit,
                    sha256,
                    error,
                }) => {
                    self.builds
                        .insert(commit, sha256.ok_or(error.unwrap_or_default()));
                }
                Ok(Entry::Round {
                    subject,
                    commits,
                    round,
                }) if round.counts.len() == commits.len() => {
                    self.is_finished = false;
                    self.rounds
                        .entry((subject, commits))
                        .or_default()
                        .push_back(round);
                }
                Ok(Entry::Round { .. }) => {
                    return Err(refuse("this round lacks a count for each commit"));
                }
                Ok(Entry::Step(step)) => drop(self.steps.insert(step.to_string())),
                Ok(Entry::End) => self.is_finished = true,
                // A line that a kill cut short.
                Err(_) if !line.ends_with(b"\n") => break,
                Err(error) => return Err(refuse(&json_cause(&error))),
            }
            length += line.len();
        }
        self.file.set_len(length as u64).writing(&self.path)?;
        match (has_header, bytes[..length].ends_with(b"\n")) {
            (false, _) => self.begin(),
            (true, false) => self.file.write_all(b"\n").writing(&self.path),
            (true, true) => Ok(()),
        }
    }

    fn begin(&mut self) -> Result<()> {
        self.file.set_len(0).writing(&self.path)?;
        self.write(&Entry::Header {
            schema: SCHEMA,
            question: self.question.clone(),
        })
    }

    /// Forgets every answer. The old log is kept beside the new one.
    pub fn restart(&mut self) -> Result<()> {
        let old = self.path.with_added_extension("old");
        fs::copy(&self.path, &old).writing(&old)?;
        (self.builds, self.rounds, self.steps, self.is_finished) = Default::default();
        self.begin()
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// How many builds and rounds it has to replay.
    pub fn answers(&self) -> (usize, usize) {
        (
            self.builds.len(),
            self.rounds.values().map(VecDeque::len).sum(),
        )
    }

    pub fn finish(&self) -> Result<()> {
        self.write(&Entry::End)
    }

    fn write(&self, entry: &Entry) -> Result<()> {
        let line = serde_json::to_string(entry).map_err(Failure::input)? + "\n";
        (&self.file).write_all(line.as_bytes()).writing(&self.path)
    }
}

impl<L: Lab> Lab for Journal<L> {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>> {
        if let Some(known) = self.builds.get(commit) {
            return Ok(known.clone());
        }
        let built = self.lab.build(commit)?;
        let (sha256, error) = (built.clone().ok(), built.clone().err());
        self.write(&Entry::Build {
            commit: commit.to_owned(),
            sha256,
            error,
        })?;
        Ok(built)
    }

    /// A failed round is not kept, so that it is tried again.
    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, Broken>> {
        let key = (
            subject,
            Vec::from_iter(commits.iter().copied().map(String::from)),
        );
        if let Some(known) = self.rounds.get_mut(&key).and_then(VecDeque::pop_front) {
            return Ok(Ok(known));
        }
        let taken = self.lab.round(subject, commits)?;
        if let Ok(round) = taken.clone() {
            self.write(&Entry::Round {
                subject,
                commits: key.1,
                round,
            })?;
        }
        Ok(taken)
    }

    fn note(&mut self, step: &Step) -> Result<()> {
        let value = serde_json::json!(step);
        if self.steps.insert(value.to_string()) {
            self.write(&Entry::Step(value))?;
        }
        self.lab.note(step)
    }
}
