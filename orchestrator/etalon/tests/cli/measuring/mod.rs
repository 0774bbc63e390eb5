//! `run`, `report` and `doctor`.

mod commands;
mod control;
mod coverage;
mod denoise;
mod faults;
mod folders;
mod host;
mod interleaving;
mod programs;
mod reading;
mod runs;
mod sightglass;
mod variants;
