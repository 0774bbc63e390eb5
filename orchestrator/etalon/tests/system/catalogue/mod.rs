//! The benchmarks and suites, native code, configurations, and the commands that add to them.

mod authoring;
mod contents;
mod native;
mod picking;
mod validating;
