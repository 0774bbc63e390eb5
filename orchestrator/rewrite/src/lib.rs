//! Rewrites a module so that any engine can run it as asked.
//!
//! The engine ABI passes no arguments, and times only what lies between the markers. A runtime's own
//! command has no markers. So a small wrapper module makes up the difference, and is linked in.

mod arguments;
mod guest;
mod link;
#[cfg(test)]
mod tests;
mod wrapper;

use std::io;
use std::path::Path;

use etalon_model::{Digest, Invocation};
use etalon_support::{Failure, IoContext, Result, open_text};

use crate::guest::Guest;

pub struct Request<'a> {
    /// What the guest sees as its own name.
    pub name: &'a str,
    pub invocation: &'a Invocation<Digest>,
    /// Whether whatever runs the module provides the markers.
    pub wants_markers: bool,
}

pub struct Rewritten {
    /// It is `None` if the module can run as it is.
    pub bytes: Option<Vec<u8>>,
    /// Whether the original imports a marker, or is no program at all.
    pub has_markers: bool,
    /// Whether it imports markers that were not wanted, and cannot be taken out.
    pub keeps_markers: bool,
}

/// Turns the text format into the binary one.
pub fn assemble(path: &Path) -> Result<Vec<u8>> {
    let text = io::read_to_string(open_text(path)?).reading(path)?;
    wat::Parser::new()
        .parse_str(Some(path), text)
        .map_err(|error| Failure::input(format!("its text is not WebAssembly: {error}")))
}

pub fn rewrite(bytes: &[u8], request: &Request) -> Result<Rewritten> {
    let is_invoked = request.invocation.needs_rewriting();
    let mut rewritten = Rewritten {
        bytes: None,
        has_markers: true,
        keeps_markers: false,
    };
    let guest = match Guest::read(bytes) {
        Ok(guest) if guest.is_component || !guest.bodies.is_empty() => guest,
        // There is nothing to wrap, and the engine is the judge of what it can run.
        _ if !is_invoked => return Ok(rewritten),
        Ok(_) => return Err(Failure::input("it has no function to call; give a program")),
        Err(error) => return Err(malformed(error.message())),
    };
    rewritten.has_markers = guest.has_markers;
    if guest.is_component {
        rewritten.keeps_markers = guest.has_markers && !request.wants_markers;
        return check_component(&guest, request).map(|()| rewritten);
    }
    if is_invoked || guest.has_markers != request.wants_markers || wrapper::renames_folder(&guest) {
        let wrapper = wat::parse_str(wrapper::text(&guest, request)?).map_err(malformed)?;
        rewritten.bytes = Some(link::link(bytes, &guest, &wrapper).map_err(malformed)?);
    }
    Ok(rewritten)
}

fn check_component(guest: &Guest, request: &Request) -> Result<()> {
    if request.invocation.needs_rewriting() {
        return Err(Failure::input(
            "it is a component, and only a core module can be given arguments, variables or an export to invoke; \
             build it for wasm32-wasip1",
        ));
    }
    if request.wants_markers && !guest.has_markers {
        return Err(Failure::input(
            "it is a component without markers, and only a core module can be given them; \
             build it for wasm32-wasip1, or measure all of it with --phase process",
        ));
    }
    Ok(())
}

fn malformed(cause: impl ToString) -> Failure {
    let cause = cause.to_string();
    let cause = cause.lines().next().unwrap_or_default();
    Failure::input(format!(
        "it is not whole WebAssembly ({cause}); build it again"
    ))
}
