//! Parses a stream of records, groups them by kind, and prints the groups in both of JSON's styles.

use std::collections::BTreeMap;

use etalon_driver::{checksum, measure, read_workload};
use serde_json::{Deserializer, Value};

fn main() -> serde_json::Result<()> {
    let records = read_workload();

    let texts = measure(|| regroup(&records))?;

    for (style, text) in ["compact", "pretty"].into_iter().zip(texts) {
        let sum = checksum(text.bytes());
        println!("{style}: {} bytes, checksum {sum:016x}", text.len());
    }
    Ok(())
}

fn regroup(records: &str) -> serde_json::Result<[String; 2]> {
    let mut groups: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for record in Deserializer::from_str(records).into_iter::<Value>() {
        let mut record = record?;
        let score = &mut record["author"]["score"];
        *score = score.as_f64().map(|points| points / 7.0).into();
        let kind = record["kind"].as_str().unwrap_or_default();
        groups.entry(kind.to_owned()).or_default().push(record);
    }
    Ok([
        serde_json::to_string(&groups)?,
        serde_json::to_string_pretty(&groups)?,
    ])
}
