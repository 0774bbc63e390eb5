//! What the history says. These types are the JSON of the commands and of the API.

mod changes;
mod comparison;
mod failures;
mod machines;
mod overlay;
mod profiles;
mod query;
mod regressions;
mod runs;
mod series;
mod trends;

pub use changes::{Change, changes};
pub use comparison::compare;
use failures::FailedBenchmark;
pub use failures::failing;
pub use machines::machines;
pub use overlay::{Line, LinePoint, Overlay, overlay};
pub use query::{Listing, Query};
pub use regressions::{
    Commit, Entry, Regression, RegressionDetails, activity, case, counts, gravest, is_provisional,
    regression, regressions,
};
pub(crate) use runs::samples;
pub use runs::{Run, contents, run, runs};
pub use series::{Revision, Series, graph, one_series, series};
pub use trends::trends;
