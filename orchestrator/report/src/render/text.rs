//! A report as tables for a terminal of 100 columns.

use etalon_model::Warning;
use etalon_stats::Verdict;
use etalon_support::{columns, one_line, printable, table};
use itertools::chain;
use unicode_width::UnicodeWidthStr;

use super::rankings::{RANKING_HEADING, RANKING_NUMBERS};
use super::{COMPARISON_HEADING, SUMMARY_HEADING, View};
use crate::difference_text;
use crate::document::Report;
use crate::hottest::Hottest;
use crate::nodes::Node;

const WIDTH: usize = 100;

impl Report {
    /// Ends with the warnings, less those that the reader has `seen`.
    pub fn text(&self, view: &View, seen: &[Warning]) -> String {
        let legend = self.distinct_engines().map(|(label, engine)| {
            let digest = engine.sha256.map_or("-".into(), |sha256| sha256.short());
            [label.clone(), digest, engine.describe()]
        });
        let mut blocks = Vec::new();
        for table in self.ranking_tables(view) {
            let rows = fit(RANKING_HEADING, table.lines.iter(), &RANKING_NUMBERS);
            let mut block = wrap(&table.title) + &rows.concat();
            block.extend(table.notes.iter().map(|note| wrap(note)));
            blocks.push(block);
        }
        if self.engines.iter().any(|engine| engine.sha256.is_some()) {
            let legend = table(["ENGINE", "SHA-256", "BUILT FROM"], legend, &[]);
            blocks.push(wrap_lines(&legend));
        }
        if !self.nodes.is_empty() {
            let nodes = table(Node::HEADING, self.nodes.iter().map(Node::line), &[]);
            blocks.push(wrap_lines(&nodes));
        }
        let comparisons = self.comparison_tables(view);
        for table in &comparisons {
            let cells = table.lines.iter().map(|line| &line.cells);
            let rows = fit(COMPARISON_HEADING, cells, &[2, 3, 6]);
            let verdicts = chain!(
                [None],
                table.lines.iter().map(|line| Some(line.judgement.verdict))
            );
            let painted = rows.into_iter().zip(verdicts).map(|(row, verdict)| {
                match verdict.filter(|_| view.colour) {
                    Some(Verdict::Slower) => format!("\x1b[31m{}\x1b[0m\n", row.trim_end()),
                    Some(Verdict::Faster) => format!("\x1b[32m{}\x1b[0m\n", row.trim_end()),
                    _ => row,
                }
            });
            let mut block = wrap(&format!("{}: {}", table.title, table.tally));
            if !table.lines.is_empty() {
                block.extend(painted);
            }
            block.extend(table.notes.iter().map(|note| wrap(note)));
            blocks.push(block);
        }
        for table in self.summary_tables(view) {
            let rows = fit(SUMMARY_HEADING, table.lines.iter(), &[2, 3, 4, 5, 6, 7, 8]);
            let mut block = wrap(&table.title) + &rows.concat();
            block.extend(table.notes.iter().map(|note| wrap(note)));
            blocks.push(block);
        }
        if !self.comparisons.is_empty() {
            blocks.push(wrap(&self.footnote()));
        }
        blocks.extend(self.profiles.iter().map(Hottest::text));
        blocks.extend(self.differences.iter().map(difference_text));
        if self.summaries.is_empty() && self.profiles.is_empty() {
            blocks.push("Nothing was measured.\n".into());
        }
        for (heading, message) in self.failure_texts() {
            let text = format!("FAILED {}: {}", one_line(&heading), printable(message));
            blocks.push(wrap_lines(&text));
        }
        let mut warnings = self.folded_warnings();
        warnings.retain(|warning| !seen.contains(warning));
        let line = |warning: &Warning| wrap(&format!("warning: {}", warning.message));
        blocks.push(warnings.iter().map(line).collect());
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
    let mut rows: Vec<_> = chain!([heading.map(String::from)], lines.cloned()).collect();
    let widest = |column: usize| rows.iter().map(|row| one_line(&row[column]).width()).max();
    let others = (0..N).filter(|&column| column != 1).filter_map(widest);
    let room = WIDTH.saturating_sub(others.map(|width| width + 2).sum());
    let above = |row: &mut [String; N]| {
        if one_line(&row[1]).width() > room {
            wrap(&format!("{}:", std::mem::take(&mut row[1])))
        } else {
            String::new()
        }
    };
    let names: Vec<_> = rows.iter_mut().map(above).collect();
    let table = columns(&rows, right);
    names
        .into_iter()
        .zip(table.lines())
        .map(|(name, line)| format!("{name}{line}\n"))
        .collect()
}

fn wrap_lines(text: &str) -> String {
    text.lines().map(wrap).collect()
}

fn wrap(line: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .subsequent_indent("    ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&one_line(line), options) + "\n"
}
