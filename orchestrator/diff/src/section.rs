//! The comparison of sections, which Wasm and ELF share.

use std::borrow::Cow;

use crate::findings::Findings;
use crate::pairing::Pairing;
use crate::role::Role;
use crate::suspects;

pub(crate) struct Section<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) role: Role,
    pub(crate) bytes: &'a [u8],
    /// More than the bytes in the file, for a section that is filled with zeros on loading.
    pub(crate) size: u64,
}

impl Section<'_> {
    /// Other debug sections are dense binary, in which chance would spell paths.
    fn holds_debug_strings(&self) -> bool {
        let holders = [
            ".debug_str",
            ".debug_line_str",
            ".debug_line",
            "sourceMappingURL",
        ];
        holders.contains(&&*self.name)
    }
}

/// Records the sections that differ. `scope` goes before each name.
pub(crate) fn compare(a: &[Section], b: &[Section], scope: &str, findings: &mut Findings) {
    let pairing = Pairing::new(a, b).by(|section| Some((&section.name, section.role)));
    let changed = pairing
        .pairs()
        .filter(|(a, b)| a.size != b.size || a.bytes != b.bytes);
    let changes = changed
        .map(|(a, b)| (a, Some(a.size), Some(b.size)))
        .chain(pairing.only_in_a().map(|a| (a, Some(a.size), None)))
        .chain(pairing.only_in_b().map(|b| (b, None, Some(b.size))));
    for (section, a_size, b_size) in changes {
        let name = format!("{scope}{}", section.name);
        findings.section(section.role, name, a_size, b_size);
    }
}

/// Looks for paths and dates in debug information and in sections of unknown purpose.
pub(crate) fn search_metadata(a: &[Section], b: &[Section], scope: &str, findings: &mut Findings) {
    let pairing = Pairing::new(a, b).by(|section| Some(&section.name));
    for (a, b) in pairing.pairs().filter(|(a, b)| a.bytes != b.bytes) {
        if a.holds_debug_strings() || a.name.starts_with("custom ") {
            suspects::in_metadata(a.bytes, b.bytes, &format!("{scope}{}", a.name), findings);
        }
    }
}
