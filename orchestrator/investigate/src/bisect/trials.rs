//! The three questions that a search asks, each sampled until it has an answer.

use std::collections::HashMap;

use etalon_model::{Digest, short_rev};
use etalon_stats::{Estimate, Judgement, Precision, Risk, Side, Stopping, Threshold, Verdict};
use etalon_workspace::{Failure, Result};

use super::{Broken, Lab, Step, Tested};

/// Every subject gets this many rounds before the clock may end the sampling.
const LEAST_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
pub struct Rules {
    pub subjects: usize,
    pub threshold: Threshold,
    pub precision: Precision,
    /// The most that one question may take.
    pub rounds: usize,
    pub seconds: f64,
}

/// One round's count for each library.
type Counts = Vec<(Digest, f64)>;

pub(super) struct Trials<'a> {
    pub(super) lab: &'a mut dyn Lab,
    pub(super) rules: Rules,
    pub(super) subject: usize,
    pub(super) tested: Vec<Tested>,
    /// Of the commits that built.
    libraries: HashMap<String, Digest>,
    /// Every round so far, with its subject.
    pub(super) rounds: Vec<(usize, Counts)>,
    /// Where the open question's rounds begin, and the time that they took.
    question: (usize, f64),
}

impl<'a> Trials<'a> {
    pub(super) fn new(lab: &'a mut dyn Lab, rules: Rules) -> Self {
        Self {
            lab,
            rules,
            subject: 0,
            tested: Vec::new(),
            libraries: HashMap::new(),
            rounds: Vec::new(),
            question: (0, 0.0),
        }
    }

    pub(super) fn is_built(&self, commit: &str) -> bool {
        self.libraries.contains_key(commit) && self.error(commit).is_none()
    }

    pub(super) fn error(&self, commit: &str) -> Option<&str> {
        self.tested
            .iter()
            .find(|own| own.commit == commit)?
            .error
            .as_deref()
    }

    /// Gives whether the commit can be measured.
    pub(super) fn build(&mut self, commit: &str) -> Result<bool> {
        if self.tested.iter().all(|own| own.commit != commit) {
            self.tested.push(Tested {
                commit: commit.to_owned(),
                side: None,
                error: None,
            });
            match self.lab.build(commit)? {
                Ok(digest) => drop(self.libraries.insert(commit.to_owned(), digest)),
                Err(reason) => self.skip(commit, &reason)?,
            }
        }
        Ok(self.is_built(commit))
    }

    fn skip(&mut self, commit: &str, reason: &str) -> Result<()> {
        self.entry(commit)
            .for_each(|own| own.error = Some(reason.to_owned()));
        self.lab.note(&Step::Skipped { commit, reason })
    }

    fn entry(&mut self, commit: &str) -> impl Iterator<Item = &mut Tested> {
        self.tested
            .iter_mut()
            .find(|own| own.commit == commit)
            .into_iter()
    }

    /// Commits that build to the same bytes are measured once.
    fn round(&mut self, commits: &[&str]) -> Result<Result<(), Broken>> {
        let mut distinct: Vec<(&str, Digest)> = Vec::new();
        for &commit in commits {
            let digest = self.libraries[commit];
            if distinct.iter().all(|(_, other)| *other != digest) {
                distinct.push((commit, digest));
            }
        }
        let (commits, digests): (Vec<_>, Vec<_>) = distinct.into_iter().unzip();
        Ok(self.lab.round(self.subject, &commits)?.map(|round| {
            self.question.1 += round.seconds;
            self.rounds.push((
                self.subject,
                digests.into_iter().zip(round.counts).collect(),
            ));
        }))
    }

    /// Of the current subject's rounds from this one on that had all these commits.
    fn counts<const N: usize>(&self, commits: [&str; N], from: usize) -> Vec<[f64; N]> {
        let digests = commits.map(|commit| self.libraries[commit]);
        let rounds = self.rounds[from..].iter();
        let own = rounds.filter(|(subject, _)| *subject == self.subject);
        let pick = |(_, counts): &(usize, Counts)| {
            let mut picked = [0.0; N];
            for (slot, digest) in picked.iter_mut().zip(&digests) {
                *slot = counts.iter().find(|(library, _)| library == digest)?.1;
            }
            Some(picked)
        };
        own.filter_map(pick).collect()
    }

    /// `rows` are judged together.
    pub(super) fn estimate(&self, [a, b]: [&str; 2], from: usize, rows: usize) -> Estimate {
        if self.libraries[a] == self.libraries[b] {
            return Estimate::UNCHANGED;
        }
        // The search divides a change into shares, so a rise from zero needs a finite size.
        let counts = self.counts([a, b], from).into_iter();
        let pairs: Vec<_> = counts.map(|[a, b]| (a.max(0.5), b.max(0.5))).collect();
        let risk = Risk::per_row(1.0, rows, Stopping::Adaptive, 0);
        Estimate::paired(&pairs, self.rules.precision, risk)
    }

    fn ask(&mut self) -> usize {
        self.question = (self.rounds.len(), 0.0);
        self.question.0
    }

    fn is_spent(&self, rounds: usize) -> bool {
        rounds >= self.rules.rounds
            || (rounds >= LEAST_ROUNDS && self.question.1 >= self.rules.seconds)
    }

    /// Whether the ends differ. It leaves the subject at the largest slowdown, or else speed-up.
    pub(super) fn confirm(&mut self, ends: [&str; 2]) -> Result<Judgement> {
        for commit in ends {
            if !self.build(commit)? {
                return Err(unusable(commit, self.error(commit).unwrap_or_default()));
            }
        }
        let Rules {
            subjects,
            threshold,
            precision,
            ..
        } = self.rules;
        let from = self.ask();
        let unknown = Judgement::of(self.estimate(ends, from, subjects), threshold);
        let mut standings = Vec::from_iter((0..subjects).map(|subject| (subject, 0, unknown)));
        loop {
            let has = |verdict| standings.iter().any(|own| own.2.verdict == verdict);
            let (has_slower, has_faster) = (has(Verdict::Slower), has(Verdict::Faster));
            let is_open = |&(_, rounds, change): &(usize, usize, Judgement)| {
                let may_be_slower = change
                    .ratio
                    .is_some_and(|ratio| threshold.leans_slower(ratio));
                let is_wanted =
                    rounds < LEAST_ROUNDS || (!has_slower && (!has_faster || may_be_slower));
                change.verdict == Verdict::Unsure && is_wanted && !self.is_spent(rounds)
            };
            let open = (0..standings.len()).filter(|&index| is_open(&standings[index]));
            let Some(index) = open.min_by_key(|&index| standings[index].1) else {
                break;
            };
            self.subject = standings[index].0;
            if let Err(Broken { commit, reason }) = self.round(&ends)? {
                standings.remove(index);
                if standings.is_empty() {
                    return Err(unusable(&commit, &reason));
                }
                self.lab.note(&Step::Dropped {
                    subject: self.subject,
                    reason: &reason,
                })?;
                continue;
            }
            let (_, rounds, change) = &mut standings[index];
            *rounds += 1;
            if precision.allows_look(*rounds) || self.is_spent(*rounds) {
                *change = Judgement::of(self.estimate(ends, from, subjects), threshold);
            }
        }
        for &(subject, rounds, change) in &standings {
            let [earlier, later] = ends;
            self.lab.note(&Step::Compared {
                subject,
                earlier,
                later,
                change,
                rounds,
            })?;
        }
        let order = [
            Verdict::Same,
            Verdict::Unsure,
            Verdict::Faster,
            Verdict::Slower,
        ];
        let weight = |(.., change): &(usize, usize, Judgement)| {
            let size = change.ratio.map_or(0.0, |ratio| ratio.ln().abs());
            (
                order.iter().position(|own| *own == change.verdict),
                size.to_bits(),
            )
        };
        let (subject, _, change) = standings
            .into_iter()
            .max_by_key(weight)
            .unwrap_or((0, 0, unknown));
        self.subject = subject;
        Ok(change)
    }

    /// On which side of the change between the ends a commit lies, and whether that is certain.
    /// `None` if it cannot be measured.
    pub(super) fn place(
        &mut self,
        commit: &str,
        [before, after]: [&str; 2],
    ) -> Result<Option<(Side, bool)>> {
        if !self.build(commit)? {
            return Ok(None);
        }
        let (commits, from) = ([before, commit, after], self.ask());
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
                Err(broken) if broken.commit == commit => {
                    return self.skip(commit, &broken.reason).map(|()| None);
                }
                outcome => outcome.map_err(|broken| unsteady(&broken))?,
            }
        };
        self.entry(commit).for_each(|own| own.side = Some(side));
        self.lab.note(&Step::Placed {
            commit,
            side,
            is_certain,
            rounds,
        })?;
        Ok(Some((side, is_certain)))
    }

    /// The change from each commit to the next, in new rounds. `whole` is the size of what is being
    /// explained. The `suspect` step counts from half of that, and is sized if others share it.
    pub(super) fn steps(
        &mut self,
        commits: &[&str],
        suspect: usize,
        whole: f64,
    ) -> Result<Result<Vec<Judgement>, Broken>> {
        let Rules {
            threshold,
            precision,
            ..
        } = self.rules;
        let threshold_of = |step| match step == suspect {
            true => threshold.min(Threshold::part_of(whole, 0.5)),
            false => threshold,
        };
        let (from, mut rounds) = (self.ask(), 0);
        let changes = loop {
            if rounds == 0 || precision.allows_look(rounds) || self.is_spent(rounds) {
                let changes = Vec::from_iter(commits.windows(2).enumerate().map(|(step, pair)| {
                    let estimate = self.estimate([pair[0], pair[1]], from, commits.len() - 1);
                    Judgement::of(estimate, threshold_of(step))
                }));
                let is_shared = changes.iter().filter(|own| own.verdict.is_change()).count() > 1;
                let is_open = |(step, own): (usize, &Judgement)| match own.verdict {
                    Verdict::Same => false,
                    // Showing that each other step is the same would cost more than the search.
                    Verdict::Unsure => own.estimate().hints_at_change(threshold_of(step)),
                    _ => {
                        let is_sized =
                            own.estimate()
                                .is_settled(threshold_of(step), precision, rounds);
                        step == suspect && is_shared && !is_sized
                    }
                };
                let is_explained = changes.iter().any(|own| own.verdict.is_change())
                    || changes.iter().all(|own| own.verdict == Verdict::Same);
                if self.is_spent(rounds)
                    || (is_explained && !changes.iter().enumerate().any(is_open))
                {
                    break changes;
                }
            }
            if let Err(broken) = self.round(commits)? {
                return Ok(Err(broken));
            }
            rounds += 1;
        };
        for (pair, &change) in commits
            .windows(2)
            .zip(&changes)
            .filter(|(pair, _)| pair[0] != pair[1])
        {
            let (subject, earlier, later) = (self.subject, pair[0], pair[1]);
            self.lab.note(&Step::Compared {
                subject,
                earlier,
                later,
                change,
                rounds,
            })?;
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

pub(super) fn unsteady(Broken { commit, reason }: &Broken) -> Failure {
    Failure::check(format!(
        "{} ran the benchmark before, but now fails it; repeat the command to go on: {reason}",
        short_rev(commit)
    ))
}
