//! A report as tables for a terminal of 100 columns.

use etalon_model::{Warning, one_line, printable};
use etalon_stats::Verdict;
use unicode_width::UnicodeWidthStr;

use super::{COMPARISON_HEADING, SUMMARY_HEADING, View};
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;
use crate::table::columns;

const WIDTH: usize = 100;

impl Report {
    /// Ends with the warnings, less those that the reader has `seen`.
    pub fn text(&self, view: &View, seen: &[Warning]) -> String {
        let legend = self.engines.iter().map(|engine| {
            let digest = engine.sha256.map_or("-".into(), |sha256| sha256.short());
            [engine.label.clone(), digest, engine.describe()]
        });
        let mut blocks = Vec::new();
        if self.engines.iter().any(|engine| engine.sha256.is_some()) {
            let heading = ["ENGINE", "SHA-256", "BUILT FROM"].map(String::from);
            let table = columns(&Vec::from_iter([heading].into_iter().chain(legend)), &[]);
            blocks.push(table.lines().map(wrap).collect());
        }
        if !self.nodes.is_empty() {
            let rows = [Node::HEADING.map(String::from)]
                .into_iter()
                .chain(self.nodes.iter().map(Node::line));
            blocks.push(
                columns(&Vec::from_iter(rows), &[])
                    .lines()
                    .map(wrap)
                    .collect(),
            );
        }
        let comparisons = self.comparison_tables(view);
        for table in &comparisons {
            let rows = fit(
                COMPARISON_HEADING,
                table.lines.iter().map(|line| &line.cells),
                &[2, 3, 6],
            );
            let verdicts = [None]
                .into_iter()
                .chain(table.lines.iter().map(|line| Some(line.judgement.verdict)));
            let painted = rows.into_iter().zip(verdicts).map(|(row, verdict)| {
                match verdict.filter(|_| view.colour) {
                    Some(Verdict::Slower) => format!("\x1b[31m{}\x1b[0m\n", row.trim_end()),
                    Some(Verdict::Faster) => format!("\x1b[32m{}\x1b[0m\n", row.trim_end()),
                    _ => row,
                }
            });
            let painted = painted.filter(|_| !table.lines.is_empty());
            let notes = table.notes.iter().map(|note| wrap(note));
            blocks.push(
                [wrap(&format!("{}: {}", table.title, table.tally))]
                    .into_iter()
                    .chain(painted)
                    .chain(notes)
                    .collect(),
            );
        }
        for table in self.summary_tables(view) {
            let rows = fit(SUMMARY_HEADING, table.lines.iter(), &[2, 3, 4, 5, 6, 7, 8]);
            let notes = table.notes.iter().map(|note| wrap(note));
            blocks.push(
                [wrap(&table.title)]
                    .into_iter()
                    .chain(rows)
                    .chain(notes)
                    .collect(),
            );
        }
        blocks.extend((!comparisons.is_empty()).then(|| wrap(&self.footing())));
        blocks.extend(self.profiles.iter().map(Hottest::text));
        blocks.extend(
            (self.summaries.is_empty() && self.profiles.is_empty())
                .then(|| "Nothing was measured.\n".into()),
        );
        blocks.extend(self.failure_texts().map(|(heading, message)| {
            let message = printable(message);
            format!("FAILED {}: {message}", one_line(&heading))
                .lines()
                .map(wrap)
                .collect()
        }));
        let warnings = self
            .folded_warnings()
            .into_iter()
            .filter(|warning| !seen.contains(warning));
        blocks.push(
            warnings
                .map(|warning| wrap(&format!("warning: {}", warning.message)))
                .collect(),
        );
        blocks.retain(|block: &String| !block.is_empty());
        blocks.join("\n")
    }
}

/// The text of the heading and of each row. A benchmark's name that would make the table too wide
/// goes on a line of its own, above its numbers.
fn fit<'a, const N: usize>(
    heading: [&str; N],
    lines: impl Iterator<Item = &'a [String; N]>,
    right: &[usize],
) -> Vec<String> {
    let mut rows = Vec::from_iter(
        [heading.map(String::from)]
            .into_iter()
            .chain(lines.cloned()),
    );
    let widest = |column: usize| {
        rows.iter()
            .map(|row| one_line(&row[column]).width())
            .max()
            .unwrap_or(0)
    };
    let room = WIDTH.saturating_sub(
        (0..N)
            .filter(|&column| column != 1)
            .map(|column| widest(column) + 2)
            .sum(),
    );
    let above = |row: &mut [String; N]| match one_line(&row[1]).width() > room {
        true => wrap(&format!("{}:", std::mem::take(&mut row[1]))),
        false => String::new(),
    };
    let names = Vec::from_iter(rows.iter_mut().map(above));
    let table = columns(&rows, right);
    names
        .into_iter()
        .zip(table.lines())
        .map(|(name, line)| format!("{name}{line}\n"))
        .collect()
}

fn wrap(line: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .subsequent_indent("    ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&one_line(line), options) + "\n"
}
