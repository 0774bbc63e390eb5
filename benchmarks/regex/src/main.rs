//! Compiles several patterns, and finds their matches and groups in a log.

use etalon_driver::{checksum, measure, read_workload};
use regex::Regex;

/// Between them, these reach the crate's literal searches, its lazy DFA and the
/// slower matchers that it needs for groups.
const PATTERNS: [(&str, &str); 7] = [
    ("literal", r"connection reset"),
    ("keywords", r"(?i)timed out|refused|denied|überlastet"),
    ("addresses", r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"),
    ("mailboxes", r"([a-z.]+)@([a-z]+)\.example"),
    (
        "failures",
        r#""(GET|POST|PUT) ([^ ?"]+)[^"]*" ([45][0-9]{2})"#,
    ),
    ("slow", r"(?m)^([0-9:]+) (WARN|ERROR) .* ([0-9]{3,})ms"),
    ("non-latin", r"[\p{Greek}\p{Cyrillic}]+"),
];

fn main() -> Result<(), regex::Error> {
    let log = read_workload();

    let results = measure(|| PATTERNS.map(|(_, pattern)| search(pattern, &log)));

    for ((name, _), groups) in PATTERNS.iter().zip(results) {
        let groups = groups?;
        let sum = checksum(groups.iter().flat_map(|group| group.bytes().chain([0])));
        println!("{name}: {} groups, checksum {sum:016x}", groups.len());
    }
    Ok(())
}

/// Every group of every match, the whole match included.
fn search<'a>(pattern: &str, text: &'a str) -> Result<Vec<&'a str>, regex::Error> {
    let mut groups = Vec::new();
    for captures in Regex::new(pattern)?.captures_iter(text) {
        groups.extend(captures.iter().flatten().map(|group| group.as_str()));
    }
    Ok(groups)
}
