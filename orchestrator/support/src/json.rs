//! Files that hold one JSON document, which Etalon wrote for another of its processes.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Failure, IoContext, Result, write_atomically};

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).reading(path)?).map_err(|error| {
        Failure::input(format!(
            "{} is damaged ({error}); begin the run anew",
            path.display()
        ))
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_vec(value).map_err(Failure::input)?)
}
