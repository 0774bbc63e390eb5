//! `run`, `report` and `doctor`.

mod control;
mod guests;
mod host;
mod runs;
mod sightglass;
