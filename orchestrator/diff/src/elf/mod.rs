//! ELF libraries, programs and object files.

mod hash_order;
mod image;
mod references;
mod symbols;

pub(crate) use image::Image;

use itertools::chain;

use crate::bytes::{common_prefix, first_unexplained, strings, unshared};
use crate::findings::{Findings, Suspect};
use crate::pairing::Pairing;
use crate::role::Role;
use crate::{excerpt, printable, section, suspects};

pub(crate) fn compare(a: &Image, b: &Image, findings: &mut Findings) {
    section::compare(&a.sections, &b.sections, "", findings);
    compare_origins(a, b, findings);
    if findings.roles.iter().all(|role| role.is_metadata()) {
        compare_loaded_bytes(a, b, findings);
        symbols::compare_names(a, b, findings);
    } else {
        findings.unexamined_code =
            findings.roles.contains(&Role::Code) && !(a.has_names() && b.has_names());
        symbols::compare(a, b, findings);
        compare_contents(a, b, findings);
    }
    section::search_metadata(&a.sections, &b.sections, "", findings);
    // A build id is a hash of the rest, so it is news only when nothing else differs.
    if let (Some(x), Some(y)) = (a.build_id, b.build_id)
        && x != y
        && findings.roles.len() == 1
    {
        let [x, y] = [x, y].map(hex::encode);
        findings.suspect(Suspect::BuildId, ".note.gnu.build-id", x, y);
    }
}

fn compare_origins(a: &Image, b: &Image, findings: &mut Findings) {
    if a.architecture != b.architecture {
        let [x, y] = [a, b].map(|image| format!("{:?}", image.architecture));
        findings.suspect(Suspect::Architecture, "the ELF header", x, y);
    }
    let [x, y] = [a, b].map(|image| {
        let comments = image
            .sections
            .iter()
            .filter(|section| section.role == Role::Producers);
        comments
            .flat_map(|section| strings(section.bytes))
            .collect()
    });
    let (x, y) = unshared(x, y);
    if !x.is_empty() && !y.is_empty() {
        let [x, y] = [x, y].map(|comments| comments.join(&b"; "[..]));
        findings.suspect(Suspect::Compiler, ".comment", x, y);
    }
}

/// Searches the data for suspects, and shows bytes if nothing better explains the difference.
fn compare_contents(a: &Image, b: &Image, findings: &mut Findings) {
    let sections = Pairing::new(&a.sections, &b.sections).by(|section| Some(&section.name));
    let mut differing: Vec<_> = sections
        .pairs()
        .filter(|(x, y)| !x.role.is_metadata() && x.bytes != y.bytes)
        .collect();
    differing.sort_by_key(|(x, _)| (x.role != Role::Data, x.role));
    for (x, y) in &differing {
        match x.role {
            Role::Data => drop(suspects::in_data(x.bytes, y.bytes, &x.name, findings)),
            // The library search path is kept here.
            _ if x.name == ".dynstr" => suspects::in_metadata(x.bytes, y.bytes, &x.name, findings),
            _ => {}
        }
    }
    if findings.causes.is_empty()
        && findings.excerpt.is_none()
        && let Some((x, y)) = differing.first()
    {
        let offset = common_prefix(x.bytes, y.bytes);
        let title = format!(
            "First difference in {}, at offset {offset:#x}",
            printable::clip(&x.name, 40)
        );
        findings.excerpt = Some(excerpt::bytes(title, x.bytes, y.bytes, offset));
    }
}

/// The loader reads headers and segments, never sections, so equal sections alone do not make two
/// files run alike.
fn compare_loaded_bytes(a: &Image, b: &Image, findings: &mut Findings) {
    // `e_shoff`, then `e_shentsize` to `e_shstrndx`, which end the header.
    let section_table = if a.is_64 {
        [40..48, 58..64]
    } else {
        [32..36, 46..52]
    };
    let header = 0..section_table[1].end;
    let build_id = a.build_id.map_or(0..0, |id| {
        let start = id.as_ptr().addr().wrapping_sub(a.bytes.as_ptr().addr());
        start..start.saturating_add(id.len())
    });
    let harmless = |offset| {
        section_table
            .iter()
            .chain([&build_id])
            .any(|range| range.contains(&offset))
    };
    let first = chain!([&header], &a.loaded, &b.loaded).find_map(|range| {
        let [x, y] = [a, b].map(|image| image.bytes.get(range.clone()).unwrap_or_default());
        let offset = first_unexplained(x, y, |offset| {
            harmless(range.start + offset).then_some(offset + 1)
        })?;
        Some(range.start + offset)
    });
    if let Some(offset) = first {
        let [x, y] =
            [a, b].map(|image| Some(image.loaded.iter().map(|range| range.len() as u64).sum()));
        findings.section(Role::Other, "headers or loaded segments".into(), x, y);
        let title = format!("First difference in loaded bytes, at offset {offset:#x}");
        findings.excerpt = Some(excerpt::bytes(title, a.bytes, b.bytes, offset));
    }
}
