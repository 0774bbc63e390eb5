//! The kinds of series and of changes.

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr};

use crate::sql::stored_by_name;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SeriesKind {
    Measured,
    /// A time over the reference engine's, in the same rounds. It goes on across processors.
    Ratio,
    /// It is 1 where a benchmark failed, and 0 where it has results.
    Failures,
    /// A suite's series, chained together. It begins at 1.
    Geomean,
}

/// They are in order of gravity.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    /// A slow creep, which no one commit made.
    Drift,
    #[default]
    Step,
    Failure,
}

/// What changed between two runs, besides the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Host,
    Image,
    Method,
    Reference,
}

stored_by_name!(SeriesKind);
stored_by_name!(ChangeKind);
stored_by_name!(Cause);
