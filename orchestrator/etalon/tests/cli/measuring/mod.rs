//! `run`, `report` and `doctor`.

mod commands;
mod control;
mod coverage;
mod denoise;
mod faults;
mod folders;
mod host;
mod interleaving;
mod reading;
mod runs;
mod sightglass;
