//! `record`, `notes`, `gate`, `bisect` and `profile`.

mod profiling;
