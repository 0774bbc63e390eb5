//! Performance in git notes, after GHC's scheme.
//!
//! ```text
//! run file -> note -> history -> series -> anchor -> row, excused or not by a declaration
//! ```

mod anchor;
mod check;
mod declaration;
mod history;
mod judge;
mod measuring;
mod note;
mod notes;
mod outcome;
mod record;
mod repository;
mod run_medians;
mod show;
mod text;
mod trend;

pub use check::{GateReport, GateRequest, check};
pub use outcome::Status;
pub use record::{RecordRequest, Recorded, record};
pub use repository::Repository;
pub use show::{ShowRequest, show};
