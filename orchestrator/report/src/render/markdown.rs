//! A report for a pull request: the changes, with the rest folded away.

use etalon_model::one_line;

use super::{COMPARISON_HEADING, Line, SUMMARY_HEADING, View};
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;

impl Report {
    pub fn markdown(&self, view: &View) -> String {
        let mut blocks = Vec::new();
        let comparisons = self.comparison_tables(view);
        for own in &comparisons {
            blocks.push(format!(
                "### {}\n\n{}.\n",
                markdown_text(&own.title),
                own.tally
            ));
            let has_changes = own.lines.iter().any(Line::is_change);
            let (shown, folded): (Vec<_>, Vec<_>) = own
                .lines
                .iter()
                .partition(|line| line.is_change() || line.is_geomean || !has_changes);
            let of = |lines: &[&Line]| {
                table(
                    COMPARISON_HEADING,
                    lines.iter().map(|line| &line.cells),
                    &[2, 3, 6],
                )
            };
            blocks.push(of(&shown));
            if !folded.is_empty() {
                blocks.push(format!(
                    "<details><summary>{} more, with no change found</summary>\n\n{}\n</details>\n",
                    folded.len(),
                    of(&folded)
                ));
            }
            blocks.extend(own.notes.iter().map(|note| markdown_text(note) + "\n"));
        }
        for own in self.summary_tables(view) {
            blocks.push(format!("### {}\n", markdown_text(&own.title)));
            blocks.push(table(
                SUMMARY_HEADING,
                own.lines.iter(),
                &[2, 3, 4, 5, 6, 7, 8],
            ));
            blocks.extend(own.notes.iter().map(|note| markdown_text(note) + "\n"));
        }
        blocks.extend(self.profiles.iter().map(|own| {
            format!(
                "<details><summary>Hottest functions</summary>\n\n{}\n\n{}\n</details>\n",
                markdown_text(&own.title()),
                table(Hottest::HEADING, own.lines().iter(), &[0, 1, 2])
            )
        }));
        let failures = self.failure_texts().map(|(heading, message)| {
            format!(
                "- **Failed:** {}\n",
                markdown_text(&format!("{heading}: {message}"))
            )
        });
        let warnings = self
            .folded_warnings()
            .into_iter()
            .map(|warning| format!("- **Warning:** {}\n", markdown_text(&warning.message)));
        blocks.push(failures.chain(warnings).collect());
        let engines = Vec::from_iter(self.engines.iter().map(|engine| {
            let commit = engine
                .lineage
                .as_ref()
                .and_then(|lineage| lineage.commit.clone());
            let digest = engine.sha256.map(|sha256| sha256.short());
            [
                engine.label.clone(),
                engine.describe(),
                commit.unwrap_or_default(),
                digest.unwrap_or_default(),
            ]
        }));
        blocks.push(table(
            ["ENGINE", "BUILT FROM", "COMMIT", "SHA-256"],
            engines.iter(),
            &[],
        ));
        let nodes = Vec::from_iter(self.nodes.iter().map(Node::line));
        blocks.extend((!nodes.is_empty()).then(|| table(Node::HEADING, nodes.iter(), &[])));
        blocks.extend((!comparisons.is_empty()).then(|| self.footing() + "\n"));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }
}

fn table<'a, const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = &'a [String; N]>,
    right: &[usize],
) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let rule = std::array::from_fn(|column| {
        if right.contains(&column) {
            "---:"
        } else {
            "---"
        }
        .to_owned()
    });
    let rows = rows.map(|row| row.each_ref().map(|cell| markdown_text(cell)));
    [heading.map(String::from), rule]
        .into_iter()
        .chain(rows)
        .map(line)
        .collect()
}

/// Keeps a text from being taken for markup, or from breaking a table's row.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
