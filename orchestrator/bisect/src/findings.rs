//! What a bisection found. A ratio is of the later commit over the earlier.

use etalon_stats::{Judgement, Side, Threshold};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Findings {
    /// The subject that was searched, or else that came nearest to a change.
    #[serde(skip)]
    pub subject: usize,
    /// The bad commit against the good one.
    #[serde(flatten)]
    pub change: Judgement,
    /// The culprits still in force at the bad commit, the oldest first.
    pub culprits: Vec<Culprit>,
    /// The culprits that a later commit took back.
    pub undone: Vec<Culprit>,
    pub ranges: Vec<Range>,
    /// The commits that were tried, in the order of building.
    pub tested: Vec<Tested>,
    pub rounds: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Culprit {
    pub commit: String,
    pub parent: String,
    #[serde(flatten)]
    pub change: Judgement,
    /// Its logarithmic share of the whole change, which is negative if it went the other way.
    pub share: Option<f64>,
    pub merged_by: Option<String>,
    pub undone_by: Option<String>,
    pub revert_check: Option<RevertCheck>,
}

/// The bad commit with the culprit reverted, against the bad commit.
#[derive(Clone, Debug, Serialize)]
pub struct RevertCheck {
    #[serde(flatten)]
    pub change: Judgement,
    pub error: Option<String>,
}

/// Commits that hold a change between them.
#[derive(Clone, Debug, Serialize)]
pub struct Range {
    /// The last commit before them.
    pub after: String,
    pub commits: Vec<String>,
    pub ratio: Option<f64>,
    pub share: Option<f64>,
    pub reason: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Obstacle {
    /// The commits do not build, or fail the benchmark.
    Untestable,
    /// No single step could be confirmed: it is many small ones, or the noise hides it.
    Unconfirmed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tested {
    pub commit: String,
    /// Its side of the change that it was last compared with.
    pub side: Option<Side>,
    pub error: Option<String>,
}

/// A step of the search, for the log and the progress display.
#[derive(Debug, Serialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub enum Step<'a> {
    Compared {
        subject: usize,
        earlier: &'a str,
        later: &'a str,
        #[serde(flatten)]
        change: Judgement,
        rounds: usize,
    },
    Placed {
        commit: &'a str,
        side: Side,
        is_certain: bool,
        rounds: usize,
    },
    /// The search has this many commits left.
    Searching {
        commits: usize,
    },
    Skipped {
        commit: &'a str,
        reason: &'a str,
    },
    /// A subject that one of the two ends fails.
    Dropped {
        subject: usize,
        reason: &'a str,
    },
}

pub(crate) enum Finding {
    Culprit(Culprit),
    Range(Range),
}

impl Findings {
    /// Findings must be added in the order of history.
    pub(crate) fn add(&mut self, finding: Finding, threshold: Threshold) {
        let whole = self.change.ratio;
        let share =
            |ratio: Option<f64>| Some(ratio?.ln() / whole?.ln()).filter(|share| share.is_finite());
        match finding {
            Finding::Culprit(culprit) => {
                let cancels = |earlier: &Culprit| {
                    (earlier.change.ratio.zip(culprit.change.ratio))
                        .is_some_and(|(a, b)| threshold.cancels(a, b))
                };
                match self.culprits.iter().rposition(cancels) {
                    Some(index) => self.undone.push(Culprit {
                        undone_by: Some(culprit.commit),
                        ..self.culprits.remove(index)
                    }),
                    None => self.culprits.push(Culprit {
                        share: share(culprit.change.ratio),
                        ..culprit
                    }),
                }
            }
            Finding::Range(mut range) => {
                let continues = |last: &mut Range| {
                    last.reason == range.reason && last.commits.last() == Some(&range.after)
                };
                if let Some(last) = self.ranges.pop_if(continues) {
                    range.after = last.after;
                    range.commits.splice(..0, last.commits);
                    range.ratio = last.ratio.zip(range.ratio).map(|(a, b)| a * b);
                }
                self.ranges.push(Range {
                    share: share(range.ratio),
                    ..range
                });
            }
        }
    }
}
