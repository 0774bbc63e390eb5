//! The benchmarks and suites, native code, configurations, and the commands that add to them.

mod configurations;
mod contents;
mod picking;
