//! `run`, `report` and `doctor`.

mod control;
mod denoise;
mod faults;
mod folders;
mod host;
mod interleaving;
mod reading;
mod runs;
mod sightglass;
