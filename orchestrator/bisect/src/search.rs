//! Which commits to try, and which to blame.

use etalon_stats::{Estimate, Judgement, Side};
use etalon_support::Result;
use itertools::chain;

use crate::findings::Finding;
use crate::trials::{Trials, flaky_failure};
use crate::{Culprit, Findings, Graph, Obstacle, Range, RevertCheck, SearchRules, Step, Tester};

/// How often a part of the change is searched for again, after ending at a step that was none.
const MOST_MISSES: usize = 2;
/// The most commits of one range that may be skipped. Each costs a build.
const MOST_SKIPS: usize = 16;
/// A change that is undone for one in this many of the commits is always noticed.
const REVERT_PARTS: usize = 6;

struct Search<'a> {
    trials: Trials<'a>,
    graph: &'a dyn Graph,
    /// How many commits in a row after a culprit may go untested.
    longest_gap: usize,
}

/// `ends` are the good commit and the bad one, which descends from it.
pub fn bisect(
    tester: &mut dyn Tester,
    graph: &dyn Graph,
    ends: [&str; 2],
    rules: SearchRules,
    checks_reverts: bool,
) -> Result<Findings> {
    let path = graph.path(ends[0], ends[1])?;
    let mut search = Search {
        trials: Trials::new(tester, rules),
        graph,
        longest_gap: (path.len() - 1).div_ceil(REVERT_PARTS).saturating_sub(1),
    };
    let mut change = search.trials.confirm(ends)?;
    let found = search.explain(&path, change, 0)?;
    if change.verdict.is_change() {
        // The ends were in most rounds, which size the change better than those that confirmed it.
        change = Judgement {
            verdict: change.verdict,
            ..Judgement::of(
                search.trials.estimate(ends, 0, rules.subjects),
                rules.threshold,
            )
        };
    }
    let mut findings = Findings {
        subject: search.trials.subject,
        change,
        culprits: Vec::new(),
        undone: Vec::new(),
        ranges: Vec::new(),
        tested: Vec::new(),
        rounds: 0,
    };
    for finding in found {
        findings.add(finding, rules.threshold);
    }
    findings.tested.clone_from(&search.trials.tested);
    for culprit in findings.culprits.iter_mut().filter(|_| checks_reverts) {
        culprit.revert_check = Some(search.check_revert(culprit, ends[1])?);
    }
    findings.rounds = search.trials.rounds.len();
    Ok(findings)
}

/// What `git bisect` is told of a commit.
pub enum CommitVerdict {
    Good,
    /// It has the change, or a part of it, so that git finds the first culprit.
    Bad,
    /// It cannot be measured or placed.
    Skip,
}

/// Gives `None` if no change between the ends can be confirmed.
pub(crate) fn predicate(
    tester: &mut dyn Tester,
    commit: &str,
    ends: [&str; 2],
    rules: SearchRules,
) -> Result<Option<CommitVerdict>> {
    let mut trials = Trials::new(tester, rules);
    if !trials.confirm(ends)?.verdict.is_change() {
        return Ok(None);
    }
    Ok(Some(match trials.place(commit, ends)? {
        Some((Side::Before, true)) => CommitVerdict::Good,
        Some((_, true)) => CommitVerdict::Bad,
        _ => CommitVerdict::Skip,
    }))
}

impl Search<'_> {
    /// What makes up the change between a path's ends, in order.
    fn explain(
        &mut self,
        path: &[String],
        change: Judgement,
        misses: usize,
    ) -> Result<Vec<Finding>> {
        let Some(whole) = change.ratio.filter(|_| change.verdict.is_change()) else {
            return Ok(Vec::new());
        };
        let unconfirmed = || vec![range(path, change, Obstacle::Unconfirmed)];
        if misses > MOST_MISSES {
            return Ok(unconfirmed());
        }
        let (a, b) = self.narrow(path)?;
        let last = path.len() - 1;
        let [before, step, after] =
            self.steps([0, a, b, last].map(|index| &path[index]), 1, whole)?;
        let misses = misses + usize::from(a != b && !step.verdict.is_change());
        let mut found = self.explain(&path[..=a], before, misses)?;
        if step.verdict.is_change() {
            found.extend(self.blame(&path[a..=b], step)?);
            if !after.verdict.is_change() {
                found.extend(self.find_revert_and_return(path, a, b, whole)?);
            }
        }
        found.extend(self.explain(&path[b..], after, misses)?);
        // A gradual change is one range, since pieces would omit its parts below the threshold.
        let is_unconfirmed = |finding: &Finding| match finding {
            Finding::Range(range) => range.reason == Obstacle::Unconfirmed,
            Finding::Culprit(_) => false,
        };
        Ok(if found.len() != 1 && found.iter().all(is_unconfirmed) {
            unconfirmed()
        } else {
            found
        })
    }

    fn steps<const N: usize, const M: usize>(
        &mut self,
        commits: [&String; N],
        suspect: usize,
        whole: f64,
    ) -> Result<[Judgement; M]> {
        let changes = self
            .trials
            .steps(&commits.map(String::as_str), suspect, whole)?;
        let changes = changes.map_err(|failed| flaky_failure(&failed))?;
        Ok(std::array::from_fn(|step| changes[step]))
    }

    /// The last commit that measures like the path's start, and the next that can be measured. They
    /// are one commit if that has part of the change.
    fn narrow(&mut self, path: &[String]) -> Result<(usize, usize)> {
        let mut a = 0;
        let mut b = path.len() - 1;
        let ends = [&*path[a], &*path[b]];
        while let Some(next) = self.pick(path, a, b) {
            self.trials
                .tester
                .note(&Step::Searching { commits: b - a })?;
            match self.trials.place(&path[next], ends)? {
                Some((Side::Before, _)) => a = next,
                Some((Side::After, _)) => b = next,
                Some((Side::Between, _)) => return Ok((next, next)),
                None => {}
            }
        }
        Ok((a, b))
    }

    /// One near the middle that is built already, or else the middle of the longest untried stretch.
    /// Commits between two that failed probably fail too, so they come last.
    fn pick(&self, path: &[String], a: usize, b: usize) -> Option<usize> {
        let distance = |index: &usize| (2 * index).abs_diff(a + b);
        let built = (a + 1..b)
            .filter(|index| 2 * distance(index) <= b - a && self.trials.is_built(&path[*index]));
        let failed = (a + 1..b).filter(|&index| self.trials.error(&path[index]).is_some());
        let fences: Vec<_> = chain!([a], failed, [b]).collect();
        let stretches = fences
            .windows(2)
            .filter(|pair| pair[1] - pair[0] > 1 && fences.len() - 2 < MOST_SKIPS);
        let longest =
            stretches.max_by_key(|pair| (pair[0] == a || pair[1] == b, pair[1] - pair[0]));
        built
            .min_by_key(distance)
            .or(longest.map(|pair| pair[0].midpoint(pair[1])))
    }

    /// A merge is blamed only if none of its branches has the change on its own.
    fn blame(&mut self, span: &[String], step: Judgement) -> Result<Vec<Finding>> {
        let [parent, commit] = span else {
            return Ok(vec![range(span, step, Obstacle::Untestable)]);
        };
        let mut found = Vec::new();
        for [fork, tip] in self.graph.branches(parent, commit)? {
            if fork != tip
                && self.trials.build(&fork)?
                && self.trials.build(&tip)?
                && let Ok(changes) =
                    self.trials
                        .steps(&[&fork, &tip], 0, step.ratio.unwrap_or(1.0))?
                && changes[0].verdict == step.verdict
            {
                found.extend(self.explain(&self.graph.path(&fork, &tip)?, changes[0], 0)?);
            }
        }
        for finding in &mut found {
            if let Finding::Culprit(culprit) = finding {
                culprit.merged_by = Some(commit.clone());
            }
        }
        if found.is_empty() {
            found.push(Finding::Culprit(Culprit {
                commit: commit.clone(),
                parent: parent.clone(),
                change: step,
                share: None,
                merged_by: None,
                undone_by: None,
                revert_check: None,
            }));
        }
        Ok(found)
    }

    /// Halving cannot see that a change was undone and came back. So this tries the commits that
    /// look like reverts, and some in each long stretch that was passed over.
    fn find_revert_and_return(
        &mut self,
        path: &[String],
        a: usize,
        b: usize,
        whole: f64,
    ) -> Result<Vec<Finding>> {
        let last = path.len() - 1;
        let likely_reverts = self.graph.likely_reverts(&path[a], &path[b], &path[last])?;
        let mut probes: Vec<_> = (b + 1..last)
            .filter(|&index| likely_reverts.contains(&path[index]))
            .take(3)
            .collect();
        let known: Vec<_> = (b..=last)
            .filter(|&index| self.trials.is_built(&path[index]))
            .collect();
        for pair in known.windows(2) {
            let start = pair[0];
            let length = pair[1] - pair[0];
            let parts = length.div_ceil(self.longest_gap + 1);
            probes.extend((1..parts).map(|part| start + length * part / parts));
        }
        for probe in probes {
            let placed = self.trials.place(&path[probe], [&path[a], &path[b]])?;
            if placed.is_some_and(|(side, _)| side != Side::After) {
                let [down, up] =
                    self.steps([b, probe, last].map(|index| &path[index]), 0, whole)?;
                if down.verdict.is_change() && up.verdict.is_change() {
                    let mut found = self.explain(&path[b..=probe], down, 0)?;
                    found.extend(self.explain(&path[probe..], up, 0)?);
                    return Ok(found);
                }
            }
        }
        Ok(Vec::new())
    }

    fn check_revert(&mut self, culprit: &Culprit, bad: &str) -> Result<RevertCheck> {
        let outcome = match self.graph.revert(&culprit.parent, &culprit.commit, bad)? {
            Ok(reverted) if self.trials.build(&reverted)? => {
                let changes =
                    self.trials
                        .steps(&[bad, &reverted], 0, culprit.change.ratio.unwrap_or(1.0))?;
                changes.map(|all| all[0]).map_err(|failed| failed.reason)
            }
            Ok(reverted) => Err(self.trials.error(&reverted).unwrap_or_default().to_owned()),
            Err(why) => Err(why),
        };
        let unknown = Judgement::of(Estimate::default(), self.trials.rules.threshold);
        Ok(RevertCheck {
            change: *outcome.as_ref().unwrap_or(&unknown),
            error: outcome.err(),
        })
    }
}

fn range(span: &[String], change: Judgement, reason: Obstacle) -> Finding {
    Finding::Range(Range {
        after: span[0].clone(),
        commits: span[1..].to_vec(),
        ratio: change.ratio,
        share: None,
        reason,
    })
}
