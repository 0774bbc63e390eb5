//! Replaces the module at the given path with a component that holds it.

use std::error::Error;
use std::{env, fs};

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME,
    WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

/// The adapter brings the rest of the world: WASI's imports, and the export `wasi:cli/run`.
const MARKERS: &str = "
    package etalon:benchmark;
    world markers {
        import bench: interface { start: func(); end: func(); }
    }";

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: componentize MODULE")?;
    let (mut module, mut resolve) = (fs::read(&path)?, Resolve::default());
    let package = resolve.push_str("markers.wit", MARKERS)?;
    let world = resolve.select_world(&[package], None)?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false)?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .adapter(ADAPTER_NAME, ADAPTER)?
        .encode()?;
    Ok(fs::write(path, component)?)
}
