//! Recognises the trace that a hash map's order leaves in a Rust library whose code is the same.
//!
//! When ThinLTO shares a local symbol between codegen units, it appends `.llvm.` and a hash of the
//! unit's bitcode. That hash follows the order in which the compiler met the crate's items.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::findings::{Findings, Suspect};
use crate::printable::{self, count};

const SUFFIX: &str = ".llvm.";

/// Records the suspect, and gives true, if all these pairs of names differ only in their suffix.
pub(super) fn explain(renamed: &[[&str; 2]], findings: &mut Findings) -> bool {
    let mut units = BTreeSet::new();
    let mut crates = BTreeSet::new();
    for [a, b] in renamed {
        match (a.rsplit_once(SUFFIX), b.rsplit_once(SUFFIX)) {
            (Some((name, unit)), Some((other, _))) if name == other => {
                units.insert(unit);
                crates.extend(instantiating_crate(name));
            }
            _ => return false,
        }
    }
    let Some([a, b]) = renamed.first() else {
        return false;
    };
    findings.suspect(Suspect::HashOrder, "the symbol table", a, b);
    let mut place = count(units.len(), "codegen unit");
    if !crates.is_empty() {
        place += &format!(" of `{}`", crates.iter().join("`, `"));
    }
    findings.reasoning = Some(printable::text(&format!(
        "Only the `.llvm.N` endings of {} differ, in {place}. N is a hash of a unit's bitcode, and the \
         machine code is the same, so the compiler probably met the same items in another order. If \
         both builds had the same inputs, look for a macro or build script there that iterates over a \
         HashMap or HashSet; two runs of `cargo expand` would differ.",
        count(renamed.len(), "symbol")
    )));
    true
}

/// In Rust's v0 mangling, a generic or inline function ends in the crate that compiled this copy,
/// as `Cs`, a hash, `_`, and the name after its length.
fn instantiating_crate(symbol: &str) -> Option<&str> {
    symbol.rmatch_indices("Cs").find_map(|(start, _)| {
        let (_, rest) = symbol[start..].split_once('_')?;
        let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest[..rest.len() - name.len()].parse() == Ok(name.len())).then_some(name)
    })
}
