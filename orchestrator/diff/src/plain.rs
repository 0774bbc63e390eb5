//! Files of no known format, such as generated workloads.

use crate::bytes::common_prefix;
use crate::excerpt::{self, CONTEXT, WINDOW};
use crate::findings::{Excerpt, Findings, Position};
use crate::{printable, suspects};

/// Suspects are sought only this near the first difference, where they can explain it.
const NEAR: usize = 256;

pub(crate) fn compare(a: &[u8], b: &[u8], text: bool, findings: &mut Findings) {
    let offset = common_prefix(a, b);
    let line = text.then(|| 1 + a[..offset].iter().filter(|&&byte| byte == b'\n').count());
    let place = line.map_or_else(
        || format!("the bytes at offset {offset}"),
        |line| format!("line {line}"),
    );
    suspects::in_metadata(around(a, offset), around(b, offset), &place, findings);
    findings.first_difference = Some(Position { offset, line });
    findings.excerpt = Some(match line {
        Some(line) => lines(a, b, line),
        None => excerpt::bytes(format!("At offset {offset:#x}"), a, b, offset),
    });
}

/// The line that holds `offset`, or the part of it that is near.
fn around(bytes: &[u8], offset: usize) -> &[u8] {
    let within_line = |byte: &&u8| **byte != b'\n';
    let before = bytes[..offset]
        .iter()
        .rev()
        .take(NEAR)
        .take_while(within_line)
        .count();
    let after = bytes[offset..]
        .iter()
        .take(NEAR)
        .take_while(within_line)
        .count();
    &bytes[offset - before..offset + after]
}

fn lines(a: &[u8], b: &[u8], line: usize) -> Excerpt {
    let skipped = (line - 1).saturating_sub(CONTEXT);
    let [a, b] = [a, b].map(|text| {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        lines.skip(skipped).take(WINDOW).collect::<Vec<_>>()
    });
    let first = line - 1 - skipped;
    let show = |side: &[&[u8]], other: &[&[u8]], index: usize| {
        let (body, ending) = side[index]
            .strip_suffix(b"\n")
            .map_or((side[index], " (no newline)"), |body| (body, ""));
        let counterpart = other
            .get(index)
            .filter(|_| index == first)
            .copied()
            .unwrap_or_default();
        let counterpart = counterpart.strip_suffix(b"\n").unwrap_or(counterpart);
        printable::contrast(body, counterpart, 80).0 + ending
    };
    excerpt::unified(
        format!("At line {line}"),
        &excerpt::align(&a, &b, |_, _| true),
        |i| show(&a, &b, i),
        |j| show(&b, &a, j),
    )
}
