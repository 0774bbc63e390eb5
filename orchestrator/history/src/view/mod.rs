//! What the history says. These types are the JSON of the commands and of the API.

mod changes;
mod comparison;
mod profiles;
mod query;
mod regressions;
mod runs;
mod series;

pub use changes::{Change, changes};
pub use comparison::compare;
pub use regressions::{
    Commit, Entry, Regression, RegressionDetails, activity, case, counts, is_provisional,
    regression, regressions,
};
pub use runs::{Run, contents, machines, run, runs};
pub use series::{graph, series};

pub use query::{Listing, Query};
pub(crate) use runs::samples;
