//! The options that say how to show reports and profiles.

mod profiles;
mod raw;
mod report;

pub(crate) use profiles::ProfileArgs;
pub(crate) use raw::RawStream;
pub(crate) use report::{Format, ReportArgs, warn_of};
