//! A line of commits with planted steps, measured with seeded noise.

use std::ops::Range;

use etalon_bisect::{FailedCommit, Findings, Graph, Round, SearchRules, Step, Tester, bisect};
use etalon_model::Digest;
use etalon_stats::{Precision, Threshold};
use etalon_support::Result;

pub(crate) const LAST: usize = 256;

/// Commit 0 is the good one.
pub(crate) struct World {
    /// Each culprit and its ratio.
    pub(crate) steps: Vec<(usize, f64)>,
    pub(crate) unbuildable: Range<usize>,
    /// The deviation of each commit's count in each round, as a logarithm.
    pub(crate) noise: f64,
    pub(crate) builds: usize,
    pub(crate) rounds: usize,
    pub(crate) random: fastrand::Rng,
}

/// The command's defaults.
pub(crate) fn rules() -> SearchRules {
    SearchRules {
        subjects: 1,
        threshold: Threshold::default(),
        precision: Precision::Steps(1.0),
        rounds: 200,
        seconds: f64::INFINITY,
    }
}

impl World {
    pub(crate) fn new(seed: u64, steps: &[(usize, f64)], noise: f64) -> Self {
        Self {
            steps: steps.to_vec(),
            unbuildable: 0..0,
            noise,
            builds: 0,
            rounds: 0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    fn count(&mut self, commit: usize) -> f64 {
        let radius = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * self.random.f64()).cos();
        let steps = self.steps.iter().filter(|(at, _)| *at <= commit);
        1e8 * steps.map(|(_, ratio)| ratio).product::<f64>() * (self.noise * normal).exp()
    }

    /// Halving, with each commit measured once and held against the middle of the ends.
    fn plainly(&mut self) -> usize {
        let mut good = 0;
        let mut bad = LAST;
        let middle = self.count(0).midpoint(self.count(LAST));
        while bad - good > 1 {
            let next = good.midpoint(bad);
            *(if self.count(next) > middle {
                &mut bad
            } else {
                &mut good
            }) = next;
        }
        bad
    }
}

pub(crate) fn search(tester: &mut dyn Tester) -> Result<Findings> {
    bisect(tester, &Line, ["0", &LAST.to_string()], rules(), false)
}

impl Tester for World {
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>> {
        self.builds += 1;
        Ok(if self.unbuildable.contains(&commit.parse().unwrap()) {
            Err("it does not compile".into())
        } else {
            Ok(Digest::of(commit))
        })
    }

    fn round(&mut self, _: usize, commits: &[&str]) -> Result<Result<Round, FailedCommit>> {
        self.rounds += 1;
        let counts = commits
            .iter()
            .map(|commit| self.count(commit.parse().unwrap()));
        Ok(Ok(Round {
            counts: counts.collect(),
            seconds: 1.0,
        }))
    }

    fn note(&mut self, _: &Step) -> Result<()> {
        Ok(())
    }
}

struct Line;

impl Graph for Line {
    fn path(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let numbers = from.parse::<usize>().unwrap()..=to.parse().unwrap();
        Ok(numbers.map(|number| number.to_string()).collect())
    }

    fn branches(&self, _: &str, _: &str) -> Result<Vec<[String; 2]>> {
        Ok(Vec::new())
    }

    fn likely_reverts(&self, _: &str, _: &str, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn revert(&self, _: &str, _: &str, _: &str) -> Result<Result<String, String>> {
        Ok(Err("these commits have no files".into()))
    }
}

/// Means over many searches for a step of 3% under noise of 3%.
#[derive(Debug, Default)]
pub(crate) struct Score {
    /// The share that named the planted commit, and nothing else.
    pub(crate) right: f64,
    pub(crate) builds: f64,
    pub(crate) rounds: f64,
    pub(crate) plainly_right: f64,
}

pub(crate) fn score(seeds: Range<u64>) -> Score {
    let mut score = Score::default();
    let weight = 1.0 / seeds.clone().count() as f64;
    for seed in seeds {
        let culprit = seed as usize % LAST + 1;
        let mut world = World::new(seed, &[(culprit, 1.03)], 0.03);
        let found = search(&mut world).unwrap();
        let is_right = matches!(&found.culprits[..], [only] if only.commit == culprit.to_string());
        score.right += weight * f64::from(is_right && found.ranges.is_empty());
        score.builds += weight * world.builds as f64;
        score.rounds += weight * world.rounds as f64;
        score.plainly_right += weight * f64::from(world.plainly() == culprit);
    }
    score
}
