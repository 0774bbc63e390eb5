//! Short views of the place where two things first differ.

use std::hash::Hash;

use itertools::Itertools;
use similar::{Algorithm, DiffTag};

use crate::findings::Excerpt;
use crate::printable;

const HEIGHT: usize = 11;
pub(crate) const CONTEXT: usize = 3;
/// Only this many lines past the first difference are aligned, which bounds the work.
pub(crate) const WINDOW: usize = 400;

/// A line of A, of B, or of both, by index.
#[derive(Clone, Copy)]
pub(crate) enum Line {
    Both(usize),
    A(usize),
    B(usize),
}

/// Aligns lines by their keys. `same` has the last word on two lines with equal keys.
pub(crate) fn align<K: Hash + Eq>(
    a: &[K],
    b: &[K],
    same: impl Fn(usize, usize) -> bool,
) -> Vec<Line> {
    let first = (0..a.len().min(b.len()))
        .take_while(|&i| a[i] == b[i] && same(i, i))
        .count();
    let window = |length: usize| first..length.min(first + WINDOW);
    let mut lines: Vec<_> = (first.saturating_sub(CONTEXT)..first)
        .map(Line::Both)
        .collect();
    for step in similar::capture_diff(Algorithm::Myers, a, window(a.len()), b, window(b.len())) {
        let (tag, in_a, in_b) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            for (i, j) in in_a.zip(in_b) {
                if same(i, j) {
                    lines.push(Line::Both(i))
                } else {
                    lines.extend([Line::A(i), Line::B(j)])
                }
            }
        } else {
            // A long replacement must leave room for both of its sides.
            let room = if in_a.is_empty() || in_b.is_empty() {
                HEIGHT
            } else {
                (HEIGHT - CONTEXT) / 2
            };
            let cut = in_a.len().max(in_b.len()) > room;
            lines.extend(in_a.take(room).map(Line::A));
            lines.extend(in_b.take(room).map(Line::B));
            if cut {
                break;
            }
        }
    }
    lines.truncate(HEIGHT);
    let last = lines
        .iter()
        .rposition(|line| !matches!(line, Line::Both(_)));
    lines.truncate(last.map_or(0, |last| last + 1 + CONTEXT));
    lines
}

pub(crate) fn unified(
    title: String,
    lines: &[Line],
    a: impl Fn(usize) -> String,
    b: impl Fn(usize) -> String,
) -> Excerpt {
    let show = |line: &Line| match *line {
        Line::Both(i) => format!("  {}", a(i)),
        Line::A(i) => format!("- {}", a(i)),
        Line::B(j) => format!("+ {}", b(j)),
    };
    Excerpt {
        title: printable::text(&title),
        lines: lines
            .iter()
            .map(|line| printable::text(&show(line)))
            .collect(),
    }
}

/// Two rows of a hex dump from each side, starting at the row that holds the offset.
pub(crate) fn bytes(title: String, a: &[u8], b: &[u8], offset: usize) -> Excerpt {
    let mut lines = Vec::new();
    for (sign, bytes) in [('-', a), ('+', b)] {
        let start = offset.min(bytes.len()) / 16 * 16;
        if start == bytes.len() {
            lines.push(format!("{sign} {start:08x}  (end)"));
        }
        for (row, chunk) in bytes[start..].chunks(16).take(2).enumerate() {
            let digits = chunk.iter().map(|byte| format!("{byte:02x}")).join(" ");
            let visible = |&byte: &u8| {
                if matches!(byte, b' '..=b'~') {
                    char::from(byte)
                } else {
                    '.'
                }
            };
            let text: String = chunk.iter().map(visible).collect();
            lines.push(format!(
                "{sign} {:08x}  {:47}  |{text}|",
                start + 16 * row,
                digits
            ));
        }
    }
    Excerpt {
        title: printable::text(&title),
        lines,
    }
}
