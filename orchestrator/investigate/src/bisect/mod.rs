//! Finds the commits that caused a change. The search itself builds and measures nothing: it asks a
//! [`Lab`] and a [`Graph`], and takes the same path whenever they give the same answers.
//!
//! ```text
//! confirm the change -> halve a line of commits -> confirm the step -> search what is left of the change
//! ```

use etalon_model::Digest;
use etalon_workspace::Result;
use serde::{Deserialize, Serialize};

mod findings;
mod graph;
mod journal;
mod search;
mod trials;

pub use findings::{Culprit, Findings, Obstacle, Range, RevertCheck, Step, Tested};
pub use graph::GitGraph;
pub use journal::Journal;
pub use search::{bisect, predicate};
pub use trials::Rules;

pub trait Lab {
    /// The digest of the commit's library, or why it has none.
    fn build(&mut self, commit: &str) -> Result<Result<Digest, String>>;

    /// One round of commits that have been built. A subject is a benchmark and a phase.
    fn round(&mut self, subject: usize, commits: &[&str]) -> Result<Result<Round, Broken>>;

    fn note(&mut self, step: &Step) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    /// One for each commit.
    pub counts: Vec<f64>,
    pub seconds: f64,
}

/// A commit that builds, but fails the benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Broken {
    pub commit: String,
    pub reason: String,
}

pub trait Graph {
    /// From an ancestor to its descendant with both, by first parents where those lead there.
    fn path(&self, from: &str, to: &str) -> Result<Vec<String>>;

    /// For each other parent of a merge: where it left `parent`'s history, and itself.
    fn branches(&self, parent: &str, merge: &str) -> Result<Vec<[String; 2]>>;

    /// Later commits that seem to undo this one.
    fn undoers(&self, parent: &str, commit: &str, until: &str) -> Result<Vec<String>>;

    /// A new commit on top of `onto` that reverts this one, or why there can be none.
    fn revert(&self, parent: &str, commit: &str, onto: &str) -> Result<Result<String, String>>;
}
