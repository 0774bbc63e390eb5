//! Builds and measures what the search asks for, and tells the user how it goes.

use std::collections::HashMap;
use std::time::Instant;

use etalon_measure::{Benchmark, Engine, Pace, RoundRunner};
use etalon_model::{Digest, Event, Phase, Profile, Record, RunSettings};
use etalon_runner::{Commits, ProfileRequest, take_profiles};
use etalon_stats::{Side, mean};
use etalon_support::{Fault, Progress, Result, short_rev};
use etalon_workspace::Context;
use itertools::iproduct;
use tempfile::TempDir;

use crate::{FailedCommit, Round, Step, Tester, text};

pub(crate) struct CommitTester<'a> {
    context: &'a Context,
    commits: Commits<'a>,
    settings: RunSettings,
    subjects: Vec<(Benchmark, Phase)>,
    /// The built engines, by commit.
    engines: HashMap<String, Engine>,
    /// The pace of each subject's rounds.
    paces: HashMap<usize, Pace>,
    scratch: TempDir,
    /// How many rounds the open question has had.
    rounds: usize,
}

impl<'a> CommitTester<'a> {
    pub(crate) fn new(
        context: &'a Context,
        commits: Commits<'a>,
        benchmarks: &[Benchmark],
        settings: RunSettings,
    ) -> Result<Self> {
        let is_searched = |&phase: &Phase| {
            if settings.deciding() == Event::CODE_BYTES {
                phase == Phase::Compilation
            } else {
                settings.waits_for(phase)
            }
        };
        let phases: Vec<_> = settings.phases().filter(is_searched).collect();
        let subjects = iproduct!(benchmarks.iter().cloned(), phases);
        Ok(Self {
            context,
            commits,
            subjects: subjects.collect(),
            settings,
            engines: HashMap::new(),
            paces: HashMap::new(),
            scratch: context.scratch()?,
            rounds: 0,
        })
    }

    pub(crate) fn subjects(&self) -> usize {
        self.subjects.len()
    }

    pub(crate) fn subject(&self, subject: usize) -> (&str, Phase, Event) {
        let (ref benchmark, phase) = self.subjects[subject];
        (&benchmark.name, phase, self.settings.deciding())
    }

    /// Profiles two commits, unless the change is one of size. A failure here is only a warning.
    pub(crate) fn profiles(
        &self,
        subject: usize,
        commits: [&str; 2],
    ) -> Result<Option<[Profile; 2]>> {
        let (ref benchmark, phase) = self.subjects[subject];
        if self.settings.deciding().is_size() {
            return Ok(None);
        }
        let engines = [
            self.commits.engine(commits[0])?,
            self.commits.engine(commits[1])?,
        ];
        let _host_guard = self.context.lock_host()?;
        let mut profiles = Vec::new();
        let mut keep = |record| {
            match record {
                Record::Profile(profile) => profiles.push(*profile),
                Record::Warning(warning) => self.context.warn(warning.message),
                Record::Failure(failure) => self.context.warn(failure),
                _ => {}
            }
            Ok(())
        };
        match take_profiles(
            self.context,
            &self.settings.only(phase),
            &ProfileRequest::default(),
            std::slice::from_ref(benchmark),
            &engines,
            &mut keep,
        ) {
            Err(failure) if failure.fault == Fault::Interrupted => return Err(failure),
            Err(failure) => self
                .context
                .warn(format_args!("the culprit has no profile: {failure}")),
            Ok(()) => {}
        }
        Ok(profiles.try_into().ok())
    }
}

impl Tester for CommitTester<'_> {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>> {
        match self.commits.engine(commit) {
            Ok(engine) => {
                let sha256 = engine.identity.sha256;
                self.engines.insert(commit.to_owned(), engine);
                Ok(Ok(sha256))
            }
            // Anything else is the machine's fault, and would fail every commit.
            Err(failure) if failure.fault <= Fault::Input => Ok(Err(failure.message)),
            Err(failure) => Err(failure),
        }
    }

    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, FailedCommit>> {
        // A resumed search takes its builds from the log.
        for &commit in commits {
            if !self.engines.contains_key(commit) {
                self.engines
                    .insert(commit.to_owned(), self.commits.engine(commit)?);
            }
        }
        let (ref benchmark, phase) = self.subjects[subject];
        let event = self.settings.deciding();
        self.rounds += 1;
        self.context.emit(Progress::Measuring {
            fraction: None,
            message: &format!("measuring, round {}", self.rounds),
        });
        let engines: Vec<_> = commits
            .iter()
            .map(|&commit| &self.engines[commit])
            .collect();
        let round_runner = RoundRunner {
            settings: self.settings.only(phase),
            scratch: self.scratch.path(),
            interrupt: &self.context.interrupt,
        };
        let _host_guard = self.context.lock_host()?;
        let began = Instant::now();
        let outcome =
            round_runner.next_round(benchmark, &engines, self.paces.entry(subject).or_default())?;
        let mut means = Vec::new();
        for (commit, engine) in commits.iter().zip(engines) {
            let label = &engine.identity.label;
            let counts = outcome.counts(engine, phase, &event);
            let Some(counts) = counts.filter(|counts| !counts.is_empty()) else {
                let failed = outcome
                    .failures
                    .iter()
                    .filter(|failure| failure.engine.as_ref() == Some(label));
                let skipped = outcome.skips.iter().filter(|skip| skip.engine == *label);
                let mut reasons = failed
                    .map(ToString::to_string)
                    .chain(skipped.map(|skip| skip.warning().message));
                let reason = reasons
                    .next()
                    .unwrap_or_else(|| format!("it gives no count of {event}"));
                return Ok(Err(FailedCommit {
                    commit: (*commit).to_owned(),
                    reason,
                }));
            };
            means.push(mean(&counts));
        }
        Ok(Ok(Round {
            counts: means,
            seconds: began.elapsed().as_secs_f64(),
        }))
    }

    fn note(&mut self, step: &Step) -> Result<()> {
        self.rounds = 0;
        self.context.emit(Progress::Idle);
        let line = match *step {
            Step::Compared {
                subject,
                earlier,
                later,
                change,
                rounds,
            } => {
                let (benchmark, phase, event) = self.subject(subject);
                let [earlier, later] = [earlier, later].map(short_rev);
                format!(
                    "{later} against {earlier}: {benchmark}, {phase}: {} in {rounds} rounds",
                    text::change(change, &event)
                )
            }
            Step::Placed {
                commit,
                side,
                is_certain,
                rounds,
            } => {
                let side = match side {
                    Side::Before => "is before the change",
                    Side::Between => "has a part of the change",
                    Side::After => "has the change",
                };
                let doubt = if is_certain { "" } else { "probably " };
                let how = match rounds {
                    0 => "its bytes were measured before".to_owned(),
                    _ => format!("{rounds} rounds"),
                };
                format!("{} {doubt}{side} ({how})", short_rev(commit))
            }
            Step::Searching { commits } => format!("{commits} commits left"),
            Step::Skipped { commit, reason } => format!(
                "skipping {}: {}",
                short_rev(commit),
                reason.lines().next().unwrap_or_default()
            ),
            Step::Dropped { subject, reason } => {
                let (benchmark, phase, _) = self.subject(subject);
                format!("warning: leaving out the {phase} of {benchmark}: {reason}")
            }
        };
        self.context.note(line);
        Ok(())
    }
}
