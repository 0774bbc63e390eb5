//! `run`, `report` and `doctor`.

mod control;
mod flags;
#[path = "../../system/measuring/guests.rs"]
mod guests;
#[path = "../../system/measuring/programs.rs"]
mod programs;
mod runs;
