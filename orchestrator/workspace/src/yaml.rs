//! The only module that knows the YAML parser.

use std::path::Path;

use etalon_model::SCHEMA;
use etalon_support::{Failure, Result, did_you_mean, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

mod ffi;
mod limits;

/// The `schema` key of a file that people write, which they may leave out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Schema(u32);

impl Default for Schema {
    fn default() -> Self {
        Self(SCHEMA)
    }
}

/// The default of a key that is on unless it is turned off.
pub(crate) fn yes() -> bool {
    true
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(path, &text::read(path)?)
}

/// Refuses a file from a later release before its unknown keys can confuse the message.
pub(crate) fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u32,
    }
    limits::check(path, text)?;
    if let Ok(Versioned { schema }) = serde_yaml::from_str(text)
        && schema != SCHEMA
    {
        return Err(Failure::input(format!(
            "{} has schema {schema}, and this Etalon reads schema {SCHEMA}; upgrade Etalon",
            path.display()
        )));
    }
    serde_yaml::from_str(text).map_err(|error| explain(path, &error))
}

pub(crate) fn print(value: &impl Serialize) -> Result<String> {
    serde_yaml::to_string(value).map_err(Failure::input)
}

fn explain(path: &Path, error: &serde_yaml::Error) -> Failure {
    let mut message = error.to_string();
    let mut line = 1;
    if let Some(location) = error.location() {
        line = location.line();
        message = message.replacen(
            &format!(" at line {line} column {}", location.column()),
            "",
            1,
        );
    }
    // Serde words this as: unknown field `x`, expected one of `a`, `b`.
    if let Some((_, rest)) = message.split_once("unknown field ") {
        let mut quoted = rest.split('`').skip(1).step_by(2);
        let key = quoted.next().unwrap_or_default();
        let known: Vec<&str> = quoted.collect();
        let next = did_you_mean(key, &known)
            .unwrap_or_else(|| format!("the keys here are {}", known.join(", ")));
        message = format!("unknown key `{key}`; {next}");
    } else if message.contains("invalid type: map, expected a string") {
        message.push_str("; put the line in quotes, since it holds `: `");
    }
    Failure::input(format!("{}:{line}: {message}", path.display()))
}
