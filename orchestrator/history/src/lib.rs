//! Results over time, in one SQLite database.
//!
//! ```text
//! file -> Upload -> runs and points -> in the order of history -> changes -> regressions -> triage
//! ```

mod branch;
mod curve;
mod database;
mod detect;
mod environment;
mod error;
mod findings;
mod geomean;
mod group;
mod import;
mod import_files;
mod kind;
mod moment;
mod order;
mod reference;
mod repository;
mod revision;
mod scope;
mod site;
mod sql;
mod state;
mod suites;
pub mod text;
mod triage;
mod upload;
pub mod view;

pub use database::Database;
pub use error::{Error, Result};
pub use import::Imported;
pub use import_files::FileImport;
pub use kind::{Cause, ChangeKind, SeriesKind};
pub use moment::Moment;
pub use repository::{current_user, open_updated, place_new_revisions};
pub use rusqlite::Connection;
pub use sql::{FromRow, Sql};
pub use state::{State, note};
pub use suites::Suites;
pub use triage::Action;
pub use upload::{Labels, Upload, check_text};
