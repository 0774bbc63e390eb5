//! `run`, `report` and `doctor`.

mod control;
mod flags;
#[path = "../../system/measuring/guests.rs"]
mod guests;
mod runs;
