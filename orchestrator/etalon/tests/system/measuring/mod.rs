//! `run`, `report` and `doctor`.

mod control;
mod guests;
mod host;
mod programs;
mod runs;
mod sightglass;
mod variants;
