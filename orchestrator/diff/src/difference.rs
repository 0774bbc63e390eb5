use serde::Serialize;

use crate::conclusion::{self, Extent};
use crate::findings::Findings;
use crate::side::Side;

/// How two files differ. `Display` gives one screen with the conclusion first.
#[derive(Debug, Serialize)]
pub struct Difference {
    identical: bool,
    comparable: bool,
    pub(crate) extent: Extent,
    summary: String,
    pub(crate) a: Side,
    pub(crate) b: Side,
    #[serde(flatten)]
    pub(crate) findings: Findings,
}

impl Difference {
    pub(crate) fn new(a: Side, b: Side, mut findings: Findings) -> Self {
        findings.rank();
        let extent = Extent::of(&a, &b, &findings);
        Self {
            identical: extent == Extent::Identical,
            comparable: matches!(extent, Extent::Identical | Extent::Metadata),
            summary: conclusion::summary(extent, &a, &b, &findings),
            extent,
            a,
            b,
            findings,
        }
    }

    pub fn is_identical(&self) -> bool {
        self.identical
    }

    /// Whether measurements of one file stand for the other: nothing differs but debug
    /// information, names, producers or build ids.
    pub fn comparable(&self) -> bool {
        self.comparable
    }

    /// The conclusion, in one line of at most 100 characters.
    pub fn summary(&self) -> String {
        self.summary.clone()
    }
}
