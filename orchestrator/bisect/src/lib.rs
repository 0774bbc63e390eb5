//! Finds the commits that caused a change. The search itself builds and measures nothing: it asks a
//! [`Tester`] and a [`Graph`], and takes the same path whenever they give the same answers.
//!
//! ```text
//! confirm the change -> halve a line of commits -> confirm the step -> search what is left of the change
//! ```

mod commit_tester;
mod findings;
mod graph;
mod journal;
mod predicate;
mod request;
mod run;
mod search;
mod tester;
mod text;
mod trials;

pub use findings::{Culprit, Findings, Obstacle, Range, RevertCheck, Step, Tested};
pub use journal::Journal;
pub use request::BisectRequest;
pub use run::{Bisection, judge_head, run};
pub use search::{CommitVerdict, bisect};
pub use tester::{FailedCommit, Graph, Round, Tester};
pub use trials::SearchRules;
