//! A report for a pull request: the changes, with the rest folded away.

use etalon_support::one_line;
use itertools::{Itertools, chain};

use super::rankings::{RANKING_HEADING, RANKING_NUMBERS};
use super::{COMPARISON_HEADING, Line, SUMMARY_HEADING, View};
use crate::differences::DifferenceTables;
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;

impl Report {
    pub fn markdown(&self, view: &View) -> String {
        let mut blocks = Vec::new();
        for section in self.ranking_tables(view) {
            blocks.push(format!("### {}\n", markdown_text(&section.title)));
            blocks.push(markdown_table(
                RANKING_HEADING,
                section.lines.iter(),
                &RANKING_NUMBERS,
            ));
            blocks.extend(section.notes.iter().map(|note| markdown_text(note) + "\n"));
        }
        let comparisons = self.comparison_tables(view);
        for section in &comparisons {
            blocks.push(format!(
                "### {}\n\n{}.\n",
                markdown_text(&section.title),
                section.tally
            ));
            let has_changes = section.lines.iter().any(Line::is_change);
            let (shown, folded): (Vec<_>, Vec<_>) = section.lines.iter().partition(|line| {
                line.is_change() || line.is_geomean || line.is_size || !has_changes
            });
            let of = |lines: &[&Line]| {
                let rows = lines.iter().map(|line| &line.cells);
                markdown_table(COMPARISON_HEADING, rows, &[2, 3, 6])
            };
            blocks.push(of(&shown));
            if !folded.is_empty() {
                blocks.push(format!(
                    "<details><summary>{} more, with no change found</summary>\n\n{}\n</details>\n",
                    folded.len(),
                    of(&folded)
                ));
            }
            blocks.extend(section.notes.iter().map(|note| markdown_text(note) + "\n"));
        }
        for section in self.summary_tables(view) {
            blocks.push(format!("### {}\n", markdown_text(&section.title)));
            let numbers = [2, 3, 4, 5, 6, 7, 8];
            blocks.push(markdown_table(
                SUMMARY_HEADING,
                section.lines.iter(),
                &numbers,
            ));
            blocks.extend(section.notes.iter().map(|note| markdown_text(note) + "\n"));
        }
        blocks.extend(self.profiles.iter().map(|profile| {
            format!(
                "<details><summary>Hottest functions</summary>\n\n{}\n\n{}\n</details>\n",
                markdown_text(&profile.title()),
                markdown_table(Hottest::HEADING, profile.lines().iter(), &[0, 1, 2])
            )
        }));
        for tables in self.differences.iter().map(DifferenceTables::of) {
            let mut parts = vec![
                markdown_text(&tables.title) + "\n",
                markdown_table(
                    DifferenceTables::HEADING,
                    tables.lines.iter(),
                    &DifferenceTables::NUMBERS,
                ),
            ];
            parts.extend(tables.size_title.map(|title| markdown_text(&title) + "\n"));
            if !tables.size_lines.is_empty() {
                parts.push(markdown_table(
                    DifferenceTables::SIZE_HEADING,
                    tables.size_lines.iter(),
                    &[0, 1, 2],
                ));
            }
            blocks.push(format!(
                "<details><summary>Functions that changed most</summary>\n\n{}\n</details>\n",
                parts.join("\n")
            ));
        }
        let failures = self.failure_texts().map(|(heading, message)| {
            let text = markdown_text(&format!("{heading}: {message}"));
            format!("- **Failed:** {text}\n")
        });
        let warnings = self
            .folded_warnings()
            .into_iter()
            .map(|warning| format!("- **Warning:** {}\n", markdown_text(&warning.message)));
        blocks.push(failures.chain(warnings).collect());
        let engines = self.distinct_engines().map(|(label, engine)| {
            let commit = engine.lineage.clone().and_then(|lineage| lineage.commit);
            let digest = engine.sha256.map(|sha256| sha256.short());
            [
                label.clone(),
                engine.describe(),
                commit.unwrap_or_default(),
                digest.unwrap_or_default(),
            ]
        });
        let heading = ["ENGINE", "BUILT FROM", "COMMIT", "SHA-256"];
        blocks.push(markdown_table(heading, engines.collect_vec().iter(), &[]));
        let nodes: Vec<_> = self.nodes.iter().map(Node::line).collect();
        if !nodes.is_empty() {
            blocks.push(markdown_table(Node::HEADING, nodes.iter(), &[]));
        }
        if !self.comparisons.is_empty() {
            blocks.push(self.footnote() + "\n");
        }
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }
}

/// Each cell stays text. The columns listed in `right` are aligned to the right.
pub fn markdown_table<'a, const N: usize>(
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
    chain!([heading.map(String::from), rule], rows)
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
