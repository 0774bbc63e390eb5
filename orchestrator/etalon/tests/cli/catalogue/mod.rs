//! The benchmarks and suites, native code, configurations, and the commands that add to them.

use serde_json::Value;

mod authoring;
mod configurations;
mod contents;
mod native;
mod picking;
mod validating;

/// The least that shows whether something runs.
const ONCE: &str = "--processes 1 --iterations-per-process 1 --format json";

/// One field of each item.
fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    let items = array.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap()).collect()
}
