//! Pure maths, and the only place that decides a verdict.
//!
//! Functions take one observation per round, or per commit. Ratios are estimated on a logarithmic
//! scale, where a slowdown and the matching speed-up are the same size.

mod chained;
mod estimate;
mod link;
mod recorded;
mod risk;
mod scatter;
mod shapiro;
mod shifts;
mod side;
mod stopping;
mod student;
mod summary;
mod symptoms;
mod verdict;

pub use chained::ChainedIndex;
pub use estimate::{Estimate, Interval, Precision, pair_trials};
pub use link::Link;
pub use recorded::{Noise, lower_median};
pub use risk::{RUN_RISK, Risk, Stopping};
pub use scatter::Scatter;
pub use shifts::{Shift, find_shifts};
pub use side::Side;
pub use summary::{Summary, mean, median};
pub use symptoms::{Examiner, Symptom};
pub use verdict::{Judgement, Threshold, Verdict};
