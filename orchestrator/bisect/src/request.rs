use std::path::PathBuf;

use etalon_runner::RunRequest;

pub struct BisectRequest {
    /// The benchmarks, the engine with its repository, and how to take each round.
    pub run: RunRequest,
    /// A revision from before the change. Under `git bisect run`, git's good commit is the default.
    pub good: Option<String>,
    pub bad: Option<String>,
    /// The most rounds for any one question.
    pub max_rounds: usize,
    /// The most seconds of measuring for any one question.
    pub time_limit: f64,
    /// Whether to revert each culprit on top of the bad commit, and measure that.
    pub revert_check: bool,
    /// Whether to profile the culprit against its parent.
    pub profile: bool,
    /// The log, if not the one in the data folder that the same request finds again.
    pub log: Option<PathBuf>,
    /// Whether to use the log's answers even if it was finished.
    pub resume: bool,
    /// Whether to begin anew even if the log is unfinished.
    pub restart: bool,
}
