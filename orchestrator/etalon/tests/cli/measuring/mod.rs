//! `run`, `report` and `doctor`.

mod control;
mod denoise;
mod faults;
mod folders;
mod host;
mod reading;
mod runs;
mod sightglass;
