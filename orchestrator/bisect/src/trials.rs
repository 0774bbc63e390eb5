//! The three questions that a search asks, each sampled until it has an answer.

use std::collections::HashMap;

use etalon_model::Digest;
use etalon_stats::{Estimate, Judgement, Precision, Risk, Side, Stopping, Threshold, Verdict};
use etalon_support::{Failure, Result, short_rev};
use itertools::Itertools;

use crate::{FailedCommit, Step, Tested, Tester};

/// Every subject gets this many rounds before the clock may end the sampling.
const LEAST_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
pub struct SearchRules {
    pub subjects: usize,
    pub threshold: Threshold,
    pub precision: Precision,
    /// The most that one question may take.
    pub rounds: usize,
    pub seconds: f64,
}

/// One round's count for each library.
type Counts = Vec<(Digest, f64)>;

/// How one subject's comparison of the two ends stands so far.
#[derive(Clone, Copy)]
struct Comparison {
    subject: usize,
    rounds: usize,
    change: Judgement,
}

pub(crate) struct Trials<'a> {
    pub(crate) tester: &'a mut dyn Tester,
    pub(crate) rules: SearchRules,
    pub(crate) subject: usize,
    pub(crate) tested: Vec<Tested>,
    /// The library of each commit that built.
    libraries: HashMap<String, Digest>,
    /// Every round so far, with its subject.
    pub(crate) rounds: Vec<(usize, Counts)>,
    /// The time that the open question's rounds have taken.
    question_seconds: f64,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(tester: &'a mut dyn Tester, rules: SearchRules) -> Self {
        Self {
            tester,
            rules,
            subject: 0,
            tested: Vec::new(),
            libraries: HashMap::new(),
            rounds: Vec::new(),
            question_seconds: 0.0,
        }
    }

    pub(crate) fn is_built(&self, commit: &str) -> bool {
        self.libraries.contains_key(commit) && self.error(commit).is_none()
    }

    pub(crate) fn error(&self, commit: &str) -> Option<&str> {
        self.tested
            .iter()
            .find(|tested| tested.commit == commit)?
            .error
            .as_deref()
    }

    /// Gives whether the commit can be measured.
    pub(crate) fn build(&mut self, commit: &str) -> Result<bool> {
        if self.tested.iter().all(|tested| tested.commit != commit) {
            self.tested.push(Tested {
                commit: commit.to_owned(),
                side: None,
                error: None,
            });
            match self.tester.build(commit)? {
                Ok(digest) => drop(self.libraries.insert(commit.to_owned(), digest)),
                Err(reason) => self.skip(commit, &reason)?,
            }
        }
        Ok(self.is_built(commit))
    }

    fn skip(&mut self, commit: &str, reason: &str) -> Result<()> {
        if let Some(tested) = self.entry(commit) {
            tested.error = Some(reason.to_owned());
        }
        self.tester.note(&Step::Skipped { commit, reason })
    }

    fn entry(&mut self, commit: &str) -> Option<&mut Tested> {
        self.tested
            .iter_mut()
            .find(|tested| tested.commit == commit)
    }

    /// Commits that build to the same bytes are measured once.
    fn round(&mut self, commits: &[&str]) -> Result<Result<(), FailedCommit>> {
        let all = commits
            .iter()
            .map(|&commit| (commit, self.libraries[commit]));
        let (commits, digests): (Vec<_>, Vec<_>) = all.unique_by(|(_, digest)| *digest).unzip();
        Ok(self.tester.round(self.subject, &commits)?.map(|round| {
            self.question_seconds += round.seconds;
            self.rounds.push((
                self.subject,
                digests.into_iter().zip(round.counts).collect(),
            ));
        }))
    }

    /// The counts in the current subject's rounds that had all these commits, from round `from` on.
    fn counts<const N: usize>(&self, commits: [&str; N], from: usize) -> Vec<[f64; N]> {
        let digests = commits.map(|commit| self.libraries[commit]);
        let rounds = self.rounds[from..].iter();
        let of_subject = rounds.filter(|(subject, _)| *subject == self.subject);
        let pick = |(_, counts): &(usize, Counts)| {
            let mut picked = [0.0; N];
            for (slot, digest) in picked.iter_mut().zip(&digests) {
                *slot = counts.iter().find(|(library, _)| library == digest)?.1;
            }
            Some(picked)
        };
        of_subject.filter_map(pick).collect()
    }

    /// `rows` are judged together.
    pub(crate) fn estimate(&self, [a, b]: [&str; 2], from: usize, rows: usize) -> Estimate {
        if self.libraries[a] == self.libraries[b] {
            return Estimate::UNCHANGED;
        }
        // The search divides a change into shares, so a rise from zero needs a finite size.
        let counts = self.counts([a, b], from).into_iter();
        let pairs: Vec<_> = counts.map(|[a, b]| (a.max(0.5), b.max(0.5))).collect();
        let risk = Risk::per_row(1.0, rows, Stopping::Adaptive, 0);
        Estimate::paired(&pairs, self.rules.precision, risk)
    }

    /// Restarts the clock, and gives the index of the question's first round.
    fn begin_question(&mut self) -> usize {
        self.question_seconds = 0.0;
        self.rounds.len()
    }

    fn is_spent(&self, rounds: usize) -> bool {
        rounds >= self.rules.rounds
            || (rounds >= LEAST_ROUNDS && self.question_seconds >= self.rules.seconds)
    }

    /// Whether the ends differ. It leaves the subject at the largest slowdown, or else speed-up.
    pub(crate) fn confirm(&mut self, ends: [&str; 2]) -> Result<Judgement> {
        for commit in ends {
            if !self.build(commit)? {
                return Err(unusable(commit, self.error(commit).unwrap_or_default()));
            }
        }
        let subjects = self.rules.subjects;
        let threshold = self.rules.threshold;
        let from = self.begin_question();
        let unknown = Judgement::of(self.estimate(ends, from, subjects), threshold);
        let untried = |subject| Comparison {
            subject,
            rounds: 0,
            change: unknown,
        };
        let mut rows: Vec<_> = (0..subjects).map(untried).collect();
        loop {
            let has = |verdict| rows.iter().any(|row| row.change.verdict == verdict);
            let has_slower = has(Verdict::Slower);
            let has_faster = has(Verdict::Faster);
            let is_open = |&Comparison { rounds, change, .. }: &Comparison| {
                let may_be_slower = change
                    .ratio
                    .is_some_and(|ratio| threshold.leans_slower(ratio));
                let is_wanted =
                    rounds < LEAST_ROUNDS || (!has_slower && (!has_faster || may_be_slower));
                change.verdict == Verdict::Unsure && is_wanted && !self.is_spent(rounds)
            };
            let open = (0..rows.len()).filter(|&index| is_open(&rows[index]));
            let Some(index) = open.min_by_key(|&index| rows[index].rounds) else {
                break;
            };
            self.subject = rows[index].subject;
            if let Err(FailedCommit { commit, reason }) = self.round(&ends)? {
                rows.remove(index);
                if rows.is_empty() {
                    return Err(unusable(&commit, &reason));
                }
                self.tester.note(&Step::Dropped {
                    subject: self.subject,
                    reason: &reason,
                })?;
                continue;
            }
            let row = &mut rows[index];
            row.rounds += 1;
            if self.rules.precision.allows_look(row.rounds) || self.is_spent(row.rounds) {
                row.change = Judgement::of(self.estimate(ends, from, subjects), threshold);
            }
        }
        for &row in &rows {
            self.note_comparison(ends, row)?;
        }
        let order = [
            Verdict::Same,
            Verdict::Unsure,
            Verdict::Faster,
            Verdict::Slower,
        ];
        let weight = |Comparison { change, .. }: &Comparison| {
            let size = change.ratio.map_or(0.0, |ratio| ratio.ln().abs());
            (
                order.iter().position(|verdict| *verdict == change.verdict),
                size.to_bits(),
            )
        };
        let worst = rows.into_iter().max_by_key(weight).unwrap_or(untried(0));
        self.subject = worst.subject;
        Ok(worst.change)
    }

    fn note_comparison(&mut self, [earlier, later]: [&str; 2], row: Comparison) -> Result<()> {
        self.tester.note(&Step::Compared {
            subject: row.subject,
            earlier,
            later,
            change: row.change,
            rounds: row.rounds,
        })
    }

    /// On which side of the change between the ends a commit lies, and whether that is certain.
    /// `None` if it cannot be measured.
    pub(crate) fn place(
        &mut self,
        commit: &str,
        [before, after]: [&str; 2],
    ) -> Result<Option<(Side, bool)>> {
        if !self.build(commit)? {
            return Ok(None);
        }
        let commits = [before, commit, after];
        let from = self.begin_question();
        let twin = [(before, Side::Before), (after, Side::After)]
            .into_iter()
            .find(|(end, _)| self.libraries[*end] == self.libraries[commit]);
        let ratio = self.estimate([before, after], 0, 1).ratio.unwrap_or(1.0);
        let (side, is_certain, rounds) = loop {
            // What a library showed under another commit, or in an earlier search, still counts.
            let counts = self.counts(commits, 0);
            let (side, is_certain) = match twin {
                Some((_, side)) => (side, true),
                None => Side::of(&counts, ratio, self.rules.precision),
            };
            if is_certain || self.is_spent(counts.len()) {
                break (side, is_certain, self.rounds.len() - from);
            }
            match self.round(&commits)? {
                Err(failed) if failed.commit == commit => {
                    return self.skip(commit, &failed.reason).map(|()| None);
                }
                outcome => outcome.map_err(|failed| flaky_failure(&failed))?,
            }
        };
        if let Some(tested) = self.entry(commit) {
            tested.side = Some(side);
        }
        self.tester.note(&Step::Placed {
            commit,
            side,
            is_certain,
            rounds,
        })?;
        Ok(Some((side, is_certain)))
    }

    /// The change from each commit to the next, in new rounds. `whole` is the size of what is being
    /// explained. The `suspect` step counts from half of that, and is sized if others share it.
    pub(crate) fn steps(
        &mut self,
        commits: &[&str],
        suspect: usize,
        whole: f64,
    ) -> Result<Result<Vec<Judgement>, FailedCommit>> {
        let threshold = self.rules.threshold;
        let precision = self.rules.precision;
        let threshold_of = |step| {
            if step == suspect {
                threshold.min(Threshold::part_of(whole, 0.5))
            } else {
                threshold
            }
        };
        let from = self.begin_question();
        let mut rounds = 0;
        let changes = loop {
            if rounds == 0 || precision.allows_look(rounds) || self.is_spent(rounds) {
                let changes: Vec<_> = commits
                    .windows(2)
                    .enumerate()
                    .map(|(step, pair)| {
                        let estimate = self.estimate([pair[0], pair[1]], from, commits.len() - 1);
                        Judgement::of(estimate, threshold_of(step))
                    })
                    .collect();
                let changed = changes
                    .iter()
                    .filter(|change| change.verdict.is_change())
                    .count();
                let is_open = |(step, change): (usize, &Judgement)| match change.verdict {
                    Verdict::Same => false,
                    // Showing that each other step is the same would cost more than the search.
                    Verdict::Unsure => change.estimate().hints_at_change(threshold_of(step)),
                    _ => {
                        let is_sized =
                            change
                                .estimate()
                                .is_settled(threshold_of(step), precision, rounds);
                        step == suspect && changed > 1 && !is_sized
                    }
                };
                let is_explained =
                    changed > 0 || changes.iter().all(|change| change.verdict == Verdict::Same);
                if self.is_spent(rounds)
                    || (is_explained && !changes.iter().enumerate().any(is_open))
                {
                    break changes;
                }
            }
            if let Err(failed) = self.round(commits)? {
                return Ok(Err(failed));
            }
            rounds += 1;
        };
        for (pair, &change) in commits.windows(2).zip(&changes) {
            if pair[0] != pair[1] {
                let row = Comparison {
                    subject: self.subject,
                    rounds,
                    change,
                };
                self.note_comparison([pair[0], pair[1]], row)?;
            }
        }
        Ok(Ok(changes))
    }
}

fn unusable(commit: &str, reason: &str) -> Failure {
    Failure::check(format!(
        "{} cannot be measured, so give another --good or --bad: {reason}",
        short_rev(commit)
    ))
}

pub(crate) fn flaky_failure(FailedCommit { commit, reason }: &FailedCommit) -> Failure {
    Failure::check(format!(
        "{} ran the benchmark before, but now fails it; repeat the command to go on: {reason}",
        short_rev(commit)
    ))
}
