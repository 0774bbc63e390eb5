//! The table that opens a report on more than two engines.

use etalon_model::Event;
use itertools::Itertools;
use serde::Serialize;

use super::View;
use crate::document::Report;
use crate::ranking::{Ranked, Ranking};
use crate::units::{digits, readable};
use crate::words;

pub(super) const RANKING_HEADING: [&str; 6] =
    ["PHASE", "ENGINE", "RANK", "GEOMEAN", "RATIO", "INTERVAL"];
pub(super) const RANKING_NUMBERS: [usize; 3] = [2, 3, 4];

const LEGEND: &str = "Ratios are to each phase's first engine. A rank counts only the engines that are surely ahead.";

/// Every phase's ranking, in one event.
#[derive(Serialize)]
pub(super) struct Rankings {
    pub(super) title: String,
    pub(super) lines: Vec<[String; 6]>,
    pub(super) notes: Vec<String>,
}

impl Report {
    pub(super) fn ranking_tables(&self, view: &View) -> Vec<Rankings> {
        let events = self.shown_events(view).into_iter();
        events
            .filter_map(|event| self.ranking_table(view, event))
            .collect()
    }

    fn ranking_table(&self, view: &View, event: &Event) -> Option<Rankings> {
        let is_shown = |ranking: &&Ranking| ranking.event == *event && view.shows(ranking.phase);
        let rankings: Vec<_> = self.rankings.iter().filter(is_shown).collect();
        let lines: Vec<_> = rankings.iter().flat_map(|ranking| lines(ranking)).collect();
        let mut notes = Vec::new();
        for alike in rankings.chunk_by(|a, b| a.left_out == b.left_out) {
            let phases = alike.iter().map(|ranking| ranking.phase).join(", ");
            notes.extend(match alike[0].benchmarks {
                0 => Some(format!(
                    "No benchmark was measured alike on every engine in {phases}."
                )),
                _ => words::left_out(phases, &alike[0].left_out),
            });
        }
        if lines.is_empty() {
            return None;
        }
        notes.push(LEGEND.into());
        Some(Rankings {
            title: format!(
                "{}: ranking, over the benchmarks that every engine ran",
                words::title(event)
            ),
            lines,
            notes,
        })
    }
}

fn lines(ranking: &Ranking) -> impl Iterator<Item = [String; 6]> {
    ranking.engines.iter().enumerate().map(|(index, row)| {
        [
            ranking.phase.to_string(),
            row.engine.clone(),
            row.rank.to_string(),
            readable(row.geomean, &ranking.event),
            format!("{}x", digits(row.ratio)),
            if index == 0 {
                String::new()
            } else {
                interval(row)
            },
        ]
    })
}

fn interval(row: &Ranked) -> String {
    match row.low.zip(row.high) {
        Some((low, high)) if low == high => "exact".into(),
        Some((low, high)) if high / low < words::TOO_WIDE => {
            format!("{}x to {}x", digits(low), digits(high))
        }
        _ => "too few rounds".into(),
    }
}
