//! Explains how two artifacts differ.
//!
//! Each format's module records what it finds in `Findings`. `conclusion` draws the verdict
//! from those, and `screen` lays the result out.

mod conclusion;
mod difference;
mod elf;
mod error;
mod excerpt;
mod findings;
mod input;
mod pairing;
mod plain;
mod printable;
mod region;
mod screen;
mod section;
mod suspects;
mod wasm;

use std::path::Path;

pub use difference::Difference;
pub use error::Error;
pub use printable::demangle;

use findings::Findings;
use input::{Input, Parsed};

/// Compares two files of at most 512 MiB each. Malformed Wasm or ELF is an error even when both
/// files hold the same bytes.
pub fn compare_files(a: &Path, b: &Path) -> Result<Difference, Error> {
    let (a, b) = (Input::read(a)?, Input::read(b)?);
    let mut findings = Findings::default();
    let sides = (a.side(), b.side());
    match (a.parse()?, b.parse()?) {
        _ if a.bytes == b.bytes => {}
        (Parsed::Plain, Parsed::Plain) => {
            let text = [&sides.0, &sides.1]
                .iter()
                .all(|side| side.kind == difference::Kind::Text);
            plain::compare(&a.bytes, &b.bytes, text, &mut findings);
        }
        (Parsed::Wasm(a), Parsed::Wasm(b)) if sides.0.kind == sides.1.kind => {
            wasm::compare(&a, &b, &mut findings);
        }
        (Parsed::Elf(a), Parsed::Elf(b)) => elf::compare(&a, &b, &mut findings),
        _ => {
            findings.excerpt = Some(excerpt::bytes(
                "The files begin".into(),
                (&a.bytes, 0),
                (&b.bytes, 0),
            ))
        }
    }
    Ok(Difference::new(sides.0, sides.1, findings))
}
