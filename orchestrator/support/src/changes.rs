//! Says how what was asked for before differs from what is asked for now.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::one_line;

const MOST_CHANGES: usize = 4;
const MOST_ITEMS: usize = 8;

/// Describes the differences, as in "settings.workload was default, and is now small". It is `None` if the two are equal.
pub fn describe_changes(before: &Value, after: &Value) -> Option<String> {
    let mut changes = Vec::new();
    collect("", before, after, &mut changes);
    if changes.len() > MOST_CHANGES {
        let more = changes.split_off(MOST_CHANGES).len();
        changes.push(format!("and {more} more"));
    }
    (!changes.is_empty()).then(|| one_line(&changes.join("; ")))
}

fn collect(path: &str, before: &Value, after: &Value, changes: &mut Vec<String>) {
    let within = |key: &str| format!("{path}.{key}");
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                collect(&within(key), &before[key], &after[key], changes);
            }
        }
        (Value::Array(old), Value::Array(new))
            if old.iter().all(|item| name(item).is_some())
                && old.iter().map(name).eq(new.iter().map(name)) =>
        {
            for (old, new) in old.iter().zip(new) {
                collect(&within(name(old).unwrap_or_default()), old, new, changes);
            }
        }
        _ => changes.push(format!(
            "{} was {}, and is now {}",
            path.trim_start_matches('.'),
            brief(before),
            brief(after)
        )),
    }
}

/// What an item of a list is known by.
fn name(item: &Value) -> Option<&str> {
    [&item["label"], &item["name"], &item[0]]
        .into_iter()
        .find_map(Value::as_str)
}

fn brief(value: &Value) -> String {
    match value {
        Value::Null => "unset".into(),
        Value::String(text) if is_sha256(text) => text[..12].to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let show = |item| name(item).map_or_else(|| brief(item), String::from);
            let mut shown: Vec<_> = items.iter().take(MOST_ITEMS).map(show).collect();
            if items.len() > MOST_ITEMS {
                shown.push(format!("and {} more", items.len() - MOST_ITEMS));
            }
            format!("[{}]", shown.join(", "))
        }
        other => other.to_string(),
    }
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
