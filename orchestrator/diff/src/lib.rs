//! Explains how two artifacts differ.
//!
//! Each format's module records what it finds in `Findings`. `conclusion` draws the verdict
//! from those, and `screen` lays the result out.

mod bytes;
mod conclusion;
mod difference;
mod elf;

mod excerpt;
mod findings;
mod input;
mod pairing;
mod plain;
mod printable;
mod region;
mod role;
mod screen;
mod section;
mod side;
mod suspects;
mod wasm;

use std::path::Path;

use findings::Findings;
use input::{Input, Parsed};

pub use difference::Difference;
pub use input::Error;
pub use printable::demangle;

/// Compares two files of at most 512 MiB each. Malformed Wasm or ELF is an error even when both
/// files hold the same bytes.
pub fn compare_files(a: &Path, b: &Path) -> Result<Difference, Error> {
    let a = Input::read(a)?;
    let b = Input::read(b)?;
    let mut findings = Findings::default();
    let side_a = a.side();
    let side_b = b.side();
    match (a.parse()?, b.parse()?) {
        _ if a.bytes == b.bytes => {}
        (Parsed::Plain, Parsed::Plain) => {
            let text = side_a.kind == side::Kind::Text && side_b.kind == side::Kind::Text;
            plain::compare(&a.bytes, &b.bytes, text, &mut findings);
        }
        (Parsed::Wasm(a), Parsed::Wasm(b)) if side_a.kind == side_b.kind => {
            wasm::compare(&a, &b, &mut findings);
        }
        (Parsed::Elf(a), Parsed::Elf(b)) => elf::compare(&a, &b, &mut findings),
        _ => {
            let title = "The files begin".into();
            findings.excerpt = Some(excerpt::bytes(title, &a.bytes, &b.bytes, 0));
        }
    }
    Ok(Difference::new(side_a, side_b, findings))
}
