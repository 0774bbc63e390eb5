//! Results over time, in one SQLite database.
//!
//! ```text
//! file -> Upload -> runs and points -> in the order of history -> changes -> regressions -> triage
//! ```

mod curve;
mod database;
mod detect;
mod error;
mod group;
mod import;
mod moment;
mod order;
mod repository;
mod revision;
mod sql;
mod triage;
mod upload;
pub mod view;

pub use database::Database;
pub use error::{Error, Result};
pub use import::Imported;
pub use moment::Moment;
pub use repository::{Branch, followed, unplaced_engines};
pub use rusqlite::Connection;
pub use sql::{FromRow, Sql};
pub use triage::{Action, State, note};
pub use upload::{Labels, Upload, check_text};
