//! Reading what the catalogue's commands print.

use std::collections::BTreeSet;

use serde_json::Value;

use super::in_repository;

/// The least that shows whether something runs.
pub(crate) const ONCE: &str = "--processes 1 --iterations-per-process 1 --format json";

/// One field of each item.
pub(crate) fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    let items = array.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap()).collect()
}

pub(crate) fn listed(words: &str) -> BTreeSet<String> {
    let list = in_repository(&format!("list {words} --format json"))
        .exits(0)
        .json();
    column(&list["benchmarks"], "name")
        .into_iter()
        .map(String::from)
        .collect()
}

pub(crate) fn share(choice: &Value, name: &str, class: &str) -> f64 {
    let all = choice["benchmarks"].as_array().unwrap();
    let benchmark = all
        .iter()
        .find(|benchmark| benchmark["name"].as_str().unwrap().ends_with(name))
        .unwrap();
    benchmark["traits"][format!("{class} instructions")]
        .as_f64()
        .unwrap()
        .powi(2)
}
