//! The JSON documents of version 1, and where a folder or a site keeps them.

use etalon_model::Digest;
use etalon_support::{Failure, Fault, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Entry, Key};

const SCHEMA: u64 = 1;
const LARGEST_STATEMENT: usize = 8 << 20;
/// Quoting can double a statement, and its signatures need room too.
pub(crate) const LARGEST: u64 = 20 << 20;

pub(crate) const INDEX: &str = "v1/index.json";
pub(crate) const ENTRIES: &str = "v1/entries";

pub(crate) fn entry_path(key: &Key) -> String {
    format!("{ENTRIES}/{key}.json")
}

pub(crate) fn blob_path(sha256: Digest) -> String {
    format!("v1/blobs/sha256/{sha256}")
}

#[derive(Serialize)]
struct Versioned<T> {
    schema: u64,
    #[serde(flatten)]
    body: T,
}

#[derive(Deserialize)]
struct Version {
    schema: u64,
}

#[derive(Serialize, Deserialize)]
struct Index {
    keys: Vec<String>,
}

pub(crate) fn encode_entry(entry: &Entry) -> Result<Vec<u8>> {
    check_statement(entry, Fault::Input)?;
    let bytes = encode(entry);
    if bytes.len() as u64 > LARGEST {
        return Err(Failure::input(format!(
            "the entry is larger than {} MiB; push fewer signatures or blobs",
            LARGEST >> 20
        )));
    }
    Ok(bytes)
}

pub(crate) fn decode_entry(bytes: &[u8]) -> Result<Entry> {
    let entry = decode(bytes, "entry", "replace it with a new push")?;
    check_statement(&entry, Fault::Check)?;
    Ok(entry)
}

pub(crate) fn encode_index(keys: &[Key]) -> Vec<u8> {
    let keys = keys.iter().map(Key::to_string).collect();
    encode(Index { keys })
}

pub(crate) fn decode_index(bytes: &[u8]) -> Result<Vec<Key>> {
    let index: Index = decode(bytes, "index", "push to the site's folder to rewrite it")?;
    index.keys.iter().map(|key| Key::listed(key)).collect()
}

fn check_statement(entry: &Entry, fault: Fault) -> Result<()> {
    if entry.statement.len() <= LARGEST_STATEMENT {
        return Ok(());
    }
    let most = LARGEST_STATEMENT >> 20;
    let message = format!("the statement is larger than {most} MiB; push its bulk as a blob");
    Err(Failure::new(fault, message))
}

fn encode(body: impl Serialize) -> Vec<u8> {
    let schema = SCHEMA;
    let mut bytes = serde_json::to_vec_pretty(&Versioned { schema, body })
        .expect("documents hold only strings and integers");
    bytes.push(b'\n');
    bytes
}

fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str, mend: &str) -> Result<T> {
    let malformed = |detail: String| {
        Failure::check(format!(
            "the {what} is malformed ({detail}); check the store's address, or {mend}"
        ))
    };
    // Serde's own message quotes the text, and a server may have echoed our credentials there.
    let at = |e: serde_json::Error| malformed(format!("line {}, column {}", e.line(), e.column()));
    match serde_json::from_slice::<Version>(bytes).map_err(at)?.schema {
        SCHEMA => serde_json::from_slice(bytes).map_err(at),
        0 => Err(malformed("schema 0".into())),
        later => Err(Failure::environment(format!(
            "the {what} has schema {later}, and this version reads schema {SCHEMA}; upgrade Etalon"
        ))),
    }
}
