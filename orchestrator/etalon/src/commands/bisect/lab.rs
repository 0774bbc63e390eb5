//! Builds and measures what the search asks for, and tells the user how it goes.

use std::collections::HashMap;
use std::time::Instant;

use etalon_investigate::bisect::{Broken, Lab, Round, Step};
use etalon_measure::{Benchmark, Engine, Pace, Tryout};
use etalon_model::{Digest, Event, Fault, Phase, Profile, Record, RunSettings, short_rev};
use etalon_stats::{Side, pair_trials};
use indicatif::ProgressBar;
use tempfile::TempDir;

use crate::commits::Commits;
use crate::{Context, Failure, profiling};

pub(super) struct Workbench<'a> {
    context: &'a Context,
    commits: &'a Commits<'a>,
    settings: RunSettings,
    subjects: Vec<(&'a Benchmark, Phase)>,
    /// By commit.
    engines: HashMap<String, Engine>,
    /// By subject.
    paces: HashMap<usize, Pace>,
    scratch: TempDir,
    /// The rounds of the open question.
    bar: Option<ProgressBar>,
}

impl<'a> Workbench<'a> {
    pub(super) fn new(
        context: &'a Context,
        commits: &'a Commits<'a>,
        benchmarks: &'a [Benchmark],
        settings: RunSettings,
    ) -> Result<Self, Failure> {
        let phases = Vec::from_iter(settings.phases().filter(|&phase| {
            match settings.deciding() == Event::CODE_BYTES {
                true => phase == Phase::Compilation,
                false => settings.waits_for(phase),
            }
        }));
        let subjects = benchmarks
            .iter()
            .flat_map(|own| phases.iter().map(move |&phase| (own, phase)));
        Ok(Self {
            context,
            commits,
            subjects: subjects.collect(),
            settings,
            engines: HashMap::new(),
            paces: HashMap::new(),
            scratch: context.workspace.cache()?.scratch()?,
            bar: None,
        })
    }

    pub(super) fn subjects(&self) -> usize {
        self.subjects.len()
    }

    pub(super) fn subject(&self, subject: usize) -> (&'a str, Phase, Event) {
        let (benchmark, phase) = self.subjects[subject];
        (&benchmark.identity.name, phase, self.settings.deciding())
    }

    /// Of two commits, unless the change is not one of time. A bisection stands without them.
    pub(super) fn profiles(
        &self,
        subject: usize,
        commits: [&str; 2],
    ) -> Result<Option<[Profile; 2]>, Failure> {
        let (benchmark, phase) = self.subjects[subject];
        if self.settings.deciding().name().ends_with("bytes") {
            return Ok(None);
        }
        let engines = [
            self.commits.engine(commits[0])?,
            self.commits.engine(commits[1])?,
        ];
        let (_alone, mut profiles) = (self.context.alone()?, Vec::new());
        let mut keep = |record| {
            match record {
                Record::Profile(profile) => profiles.push(*profile),
                Record::Warning(warning) => self.context.warn(warning.message),
                Record::Failure(failure) => self.context.warn(failure),
                _ => {}
            }
            Ok(())
        };
        let cases = (std::slice::from_ref(benchmark), &engines[..]);
        match profiling::take(
            self.context,
            &self.settings.only(phase),
            profiling::DEFAULT_FREQUENCY,
            cases,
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

    fn end_question(&mut self) {
        self.bar.take().inspect(ProgressBar::finish_and_clear);
    }
}

impl Lab for Workbench<'_> {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>, Failure> {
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

    fn round(
        &mut self,
        subject: usize,
        commits: &[&str],
    ) -> Result<Result<Round, Broken>, Failure> {
        // A resumed search takes its builds from the log.
        for &commit in commits {
            if !self.engines.contains_key(commit) {
                self.engines
                    .insert(commit.to_owned(), self.commits.engine(commit)?);
            }
        }
        let ((benchmark, phase), event) = (self.subjects[subject], self.settings.deciding());
        let spinner = || {
            (self.context.progress).add(
                ProgressBar::new_spinner(),
                "{spinner} {elapsed:>3} measuring, round {pos}",
            )
        };
        self.bar.get_or_insert_with(spinner).inc(1);
        let engines = Vec::from_iter(commits.iter().map(|&commit| &self.engines[commit]));
        let tryout = Tryout {
            settings: self.settings.only(phase),
            scratch: self.scratch.path(),
            interrupt: &self.context.interrupt,
        };
        let (_alone, began) = (self.context.alone()?, Instant::now());
        let outcome =
            tryout.next_round(benchmark, &engines, self.paces.entry(subject).or_default())?;
        let mut all = Vec::new();
        for (commit, engine) in commits.iter().zip(engines) {
            let label = &engine.identity.label;
            let Some(counts) = outcome.counts(engine, phase, &event) else {
                let failed = outcome
                    .failures
                    .iter()
                    .filter(|own| own.engine.as_ref() == Some(label));
                let skipped = outcome.skips.iter().filter(|own| own.engine == *label);
                let mut reasons = failed
                    .map(ToString::to_string)
                    .chain(skipped.map(|own| own.warning().message));
                let reason = reasons
                    .next()
                    .unwrap_or_else(|| format!("it gives no count of {event}"));
                return Ok(Err(Broken {
                    commit: (*commit).to_owned(),
                    reason,
                }));
            };
            all.push(counts);
        }
        let counts = all
            .iter()
            .map(|own| pair_trials(&all[0], own).map_or(0.0, |pair| pair.1));
        Ok(Ok(Round {
            counts: counts.collect(),
            seconds: began.elapsed().as_secs_f64(),
        }))
    }

    fn note(&mut self, step: &Step) -> Result<(), Failure> {
        self.end_question();
        let line = match *step {
            Step::Compared {
                subject,
                earlier,
                later,
                change,
                rounds,
            } => {
                let ((benchmark, phase, event), [earlier, later]) =
                    (self.subject(subject), [earlier, later].map(short_rev));
                format!(
                    "{later} against {earlier}: {benchmark}, {phase}: {} in {rounds} rounds",
                    super::text::change(change, &event)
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
        self.context.progress.say(line);
        Ok(())
    }
}
