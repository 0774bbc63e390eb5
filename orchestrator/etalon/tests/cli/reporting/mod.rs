//! `report`, on results in Sightglass's formats, whose numbers a test can choose.

mod checks;
mod formats;
mod inputs;
mod rankings;
mod verdicts;
