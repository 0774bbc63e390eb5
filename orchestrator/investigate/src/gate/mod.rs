//! Performance in git notes, after GHC's scheme.
//!
//! ```text
//! run file -> note -> history -> series -> anchor -> row, excused or not by a declaration
//! ```

mod anchor;
mod declaration;
mod history;
mod judge;
mod note;
mod notes;
mod outcome;
mod recording;
mod trend;

pub use anchor::Anchor;
pub use declaration::Message;
pub use history::History;
pub use judge::{Baseline, Case};
pub use note::Key;
pub use notes::Notes;
pub use outcome::{Outcome, Row, Status};
pub use recording::{Recording, is_usual_event};
pub use trend::{Step, Trend};
