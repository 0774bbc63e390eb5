//! Lays a difference out on one screen.

use std::fmt;

use crate::conclusion::Extent;
use crate::difference::Difference;
use crate::findings::{Cause, Change, Table};
use crate::printable::{self, WIDTH, count};
use crate::side::Side;

const HEIGHT: usize = 40;
const MOST_CAUSES: usize = 4;
const MOST_ROWS: usize = 8;

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The tables give way until the rest fits.
        let lines = (2..=MOST_ROWS)
            .rev()
            .map(|rows| layout(self, rows))
            .find(|lines| lines.len() <= HEIGHT)
            .unwrap_or_else(|| layout(self, 1));
        lines
            .iter()
            .try_for_each(|line| writeln!(f, "{}", printable::clip(line.trim_end(), WIDTH)))
    }
}

fn layout(difference: &Difference, rows: usize) -> Vec<String> {
    let findings = &difference.findings;
    let mut lines = vec![difference.summary()];
    match difference.extent {
        Extent::Identical => {}
        Extent::Metadata => {
            lines.push("Code and data are the same, so measurements stay comparable.".into())
        }
        _ => lines.push("Measurements of one may not hold for the other.".into()),
    }
    lines.extend([side("A", &difference.a), side("B", &difference.b)]);
    let excerpt = findings.excerpt.iter().flat_map(|excerpt| {
        let body = excerpt.lines.iter().map(|line| format!("  {line}"));
        std::iter::once(format!("{} (- A, + B):", excerpt.title)).chain(body)
    });
    let blocks = [
        findings
            .causes
            .iter()
            .take(MOST_CAUSES)
            .flat_map(cause)
            .collect(),
        findings
            .reasoning
            .iter()
            .flat_map(|text| textwrap::wrap(text, WIDTH))
            .map(String::from)
            .collect(),
        table("Sections", &findings.sections, rows),
        table("Functions", &findings.functions, rows),
        table("Data", &findings.data, rows),
        table("Renamed symbols", &findings.renamed, rows),
        excerpt.collect(),
    ];
    for block in blocks.into_iter().filter(|block| !block.is_empty()) {
        lines.push(String::new());
        lines.extend(block);
    }
    lines
}

fn side(label: &str, side: &Side) -> String {
    let facts = format!(
        "{}, {}, {}",
        side.kind,
        count(side.size, "byte"),
        side.sha256.short()
    );
    let path = printable::clip_start(&side.path, WIDTH - facts.len() - 8);
    format!("  {label}: {path} ({facts})")
}

fn cause(cause: &Cause) -> [String; 3] {
    [
        format!("Found {} in {}:", cause.kind, cause.place),
        format!("  A: {}", cause.a),
        format!("  B: {}", cause.b),
    ]
}

fn table(title: &str, table: &Table, rows: usize) -> Vec<String> {
    let shown = &table.changes[..rows.min(table.changes.len())];
    let mut counts = Vec::new();
    match table.differing {
        0 => {}
        1 => counts.push("1 differs".into()),
        all if all > shown.len() => counts.push(format!("{all} differ ({} shown)", shown.len())),
        all => counts.push(format!("{all} differ")),
    }
    if table.shifted > 0 {
        counts.push(format!(
            "in {} only indices or addresses shifted",
            table.shifted
        ));
    }
    if counts.is_empty() {
        return Vec::new();
    }
    let longest = shown.iter().map(|change| change.name.chars().count()).max();
    let width = longest.unwrap_or(0).min(60);
    let mut lines = vec![format!("{title}: {}", counts.join("; "))];
    lines.extend(shown.iter().map(|change| {
        format!(
            "  {:width$}  {}",
            printable::clip(&change.name, width),
            sizes(change)
        )
    }));
    lines
}

fn sizes(change: &Change) -> String {
    match (change.a_size, change.b_size) {
        (Some(a), Some(b)) if a == b => format!("{a} bytes in both"),
        (Some(a), Some(b)) => format!("{a} -> {b} bytes ({:+})", i128::from(b) - i128::from(a)),
        (Some(a), None) => format!("only in A, {a} bytes"),
        (None, b) => format!("only in B, {} bytes", b.unwrap_or(0)),
    }
}
