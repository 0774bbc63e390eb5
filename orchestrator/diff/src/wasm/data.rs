//! Compares data segments.

use super::addresses::Addresses;
use super::module::Segment;
use crate::bytes::{first_unexplained, word};
use crate::findings::Findings;
use crate::{excerpt, printable, suspects};

pub(super) fn compare(addresses: &Addresses, scope: &str, findings: &mut Findings) {
    let label = |segment: &Segment| format!("{scope}{}", segment.label());
    let size = |segment: &Segment| Some(segment.bytes.len() as u64);
    for (a, b) in addresses.segments.pairs() {
        let moved_pointer = |offset: usize| {
            let start = offset / 4 * 4;
            let [x, y] = [a, b].map(|segment| word(segment.bytes, start).map(u32::from_le_bytes));
            addresses.agree(x?.into(), y?.into()).then_some(start + 4)
        };
        let Some(offset) = first_unexplained(a.bytes, b.bytes, moved_pointer) else {
            findings.data.shifted += usize::from(a.bytes != b.bytes || a.address != b.address);
            continue;
        };
        findings.data.add(|| label(a), size(a), size(b));
        let explained = suspects::in_data(a.bytes, b.bytes, &label(a), findings);
        if !explained && findings.excerpt.is_none() {
            let title = format!(
                "First difference in `{}`, at offset {offset:#x}",
                printable::clip(&label(a), 40)
            );
            findings.excerpt = Some(excerpt::bytes(title, a.bytes, b.bytes, offset));
        }
    }
    for a in addresses.segments.only_in_a() {
        findings.data.add(|| label(a), size(a), None);
    }
    for b in addresses.segments.only_in_b() {
        findings.data.add(|| label(b), None, size(b));
    }
}
