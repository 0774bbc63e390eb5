//! `record`, `notes`, `gate`, `bisect` and `profile`.

mod bisecting;
mod gating;
mod recording;
