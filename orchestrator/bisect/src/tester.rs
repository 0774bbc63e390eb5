//! What the search asks of the world outside it.

use etalon_model::Digest;
use etalon_support::Result;
use serde::{Deserialize, Serialize};

use crate::Step;

/// Builds and measures commits.
pub trait Tester {
    /// The digest of the commit's library, or why it has none.
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>>;

    /// One round of commits that have been built. A subject is a benchmark and a phase.
    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, FailedCommit>>;

    fn note(&mut self, step: &Step) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    /// A count for each commit.
    pub counts: Vec<f64>,
    pub seconds: f64,
}

/// A commit that builds, but fails the benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedCommit {
    pub commit: String,
    pub reason: String,
}

pub trait Graph {
    /// The commits from an ancestor to its descendant, inclusive, by first parents where possible.
    fn path(&self, from: &str, to: &str) -> Result<Vec<String>>;

    /// For each other parent of a merge: where it left `parent`'s history, and itself.
    fn branches(&self, parent: &str, merge: &str) -> Result<Vec<[String; 2]>>;

    /// Later commits that seem to undo this one.
    fn likely_reverts(&self, parent: &str, commit: &str, until: &str) -> Result<Vec<String>>;

    /// A new commit on top of `onto` that reverts this one, or why there can be none.
    fn revert(&self, parent: &str, commit: &str, onto: &str) -> Result<Result<String, String>>;
}
