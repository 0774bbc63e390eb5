//! A bisection's log, in JSON Lines. Resuming runs the search again from the start, with the log
//! answering whatever was asked before.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, SCHEMA};
use etalon_support::json_lines::{LineReader, to_line};
use etalon_support::{Failure, IoContext, Result, describe_changes, open_text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{FailedCommit, Round, Step, Tester};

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
    /// Steps are logged for people to read, and are not replayed.
    Step(Value),
    End,
}

pub struct Journal<L> {
    pub tester: L,
    path: PathBuf,
    file: File,
    question: Value,
    builds: HashMap<String, Result<Digest, String>>,
    rounds: HashMap<(usize, Vec<String>), VecDeque<Round>>,
    steps: HashSet<String>,
    is_finished: bool,
}

impl<L: Tester> Journal<L> {
    /// Reads the log at this path, or begins one.
    pub fn open(tester: L, path: &Path, question: Value) -> Result<Self> {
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
            tester,
            path: path.to_owned(),
            file,
            question,
            builds: HashMap::new(),
            rounds: HashMap::new(),
            steps: HashSet::new(),
            is_finished: false,
        };
        journal.replay()?;
        Ok(journal)
    }

    fn replay(&mut self) -> Result<()> {
        const ADVICE: &str = "move it away, or name another with --log";
        let bytes = fs::read(&self.path).reading(&self.path)?;
        let mut lines = LineReader::new(&self.path, open_text(&self.path)?);
        let Some(first) = lines.next_line()? else {
            return self.begin();
        };
        let objection = match serde_json::from_slice(first) {
            Ok(Entry::Header { schema, .. }) if schema > SCHEMA => {
                Some(format!("schema {schema} is from a later release of Etalon"))
            }
            Ok(Entry::Header { question, .. }) => describe_changes(&question, &self.question)
                .map(|changes| format!("it is the log of another bisection: {changes}")),
            _ => Some("it is no bisection's log".into()),
        };
        if let Some(why) = objection {
            return Err(lines.refuse(&format!("{why}; {ADVICE}")));
        }
        while let Some(entry) = lines.next_value(ADVICE)? {
            match entry {
                Entry::Header { .. } => {
                    return Err(lines.refuse(&format!("a second log begins here; {ADVICE}")));
                }
                Entry::Build {
                    commit,
                    sha256,
                    error,
                } => {
                    self.builds
                        .insert(commit, sha256.ok_or(error.unwrap_or_default()));
                }
                Entry::Round { commits, round, .. } if round.counts.len() != commits.len() => {
                    return Err(lines.refuse(&format!(
                        "this round lacks a count for each commit; {ADVICE}"
                    )));
                }
                Entry::Round {
                    subject,
                    commits,
                    round,
                } => {
                    self.is_finished = false;
                    let rounds = self.rounds.entry((subject, commits)).or_default();
                    rounds.push_back(round);
                }
                Entry::Step(step) => drop(self.steps.insert(step.to_string())),
                Entry::End => self.is_finished = true,
            }
        }
        // The next entry must begin on a line of its own, with no cut line before it.
        if lines.is_cut() {
            let last_line_end = bytes
                .trim_ascii_end()
                .iter()
                .rposition(|&byte| byte == b'\n');
            let length = last_line_end.map_or(0, |end| end as u64 + 1);
            self.file.set_len(length).writing(&self.path)?;
        } else if !bytes.ends_with(b"\n") {
            self.file.write_all(b"\n").writing(&self.path)?;
        }
        Ok(())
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
        self.builds.clear();
        self.rounds.clear();
        self.steps.clear();
        self.is_finished = false;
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
        let line = to_line(entry)?;
        (&self.file).write_all(line.as_bytes()).writing(&self.path)
    }
}

impl<L: Tester> Tester for Journal<L> {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>> {
        if let Some(known) = self.builds.get(commit) {
            return Ok(known.clone());
        }
        let built = self.tester.build(commit)?;
        let sha256 = built.clone().ok();
        let error = built.clone().err();
        self.write(&Entry::Build {
            commit: commit.to_owned(),
            sha256,
            error,
        })?;
        Ok(built)
    }

    /// A failed round is not kept, so that it is tried again.
    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, FailedCommit>> {
        let names: Vec<_> = commits.iter().copied().map(String::from).collect();
        let key = (subject, names);
        if let Some(known) = self.rounds.get_mut(&key).and_then(VecDeque::pop_front) {
            return Ok(Ok(known));
        }
        let taken = self.tester.round(subject, commits)?;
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
        self.tester.note(step)
    }
}
