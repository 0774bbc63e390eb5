//! `record`, `notes`, `gate`, `bisect` and `profile`.

mod gating;
mod profiling;
mod recording;
