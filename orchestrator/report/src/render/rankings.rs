//! The table that opens a report on more than two engines.

use etalon_model::Event;
use serde::Serialize;

use super::View;
use crate::document::Report;
use crate::ranking::{Ranked, Ranking};
use crate::units::{digits, readable};
use crate::words;

pub(super) const RANKING_HEADING: [&str; 6] =
    ["PHASE", "ENGINE", "RANK", "GEOMEAN", "RATIO", "INTERVAL"];
pub(super) const RANKING_NUMBERS: [usize; 3] = [2, 3, 4];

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
        let mut lines = Vec::new();
        let mut notes = Vec::new();
        for ranking in self.rankings.iter().filter(is_shown) {
            let phase = ranking.phase;
            lines.extend(ranking.engines.iter().enumerate().map(|(index, row)| {
                [
                    phase.to_string(),
                    row.engine.clone(),
                    row.rank.to_string(),
                    readable(row.geomean, event),
                    format!("{}x", digits(row.ratio)),
                    if index == 0 {
                        String::new()
                    } else {
                        interval(row)
                    },
                ]
            }));
            notes.extend(match ranking.benchmarks {
                0 => Some(format!(
                    "No benchmark's {phase} was measured alike on every engine."
                )),
                _ => words::left_out(phase, &ranking.left_out),
            });
        }
        if lines.is_empty() {
            return None;
        }
        notes.push("Ratios are to each phase's first engine. Engines that cannot be told apart share a rank.".into());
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

fn interval(row: &Ranked) -> String {
    match row.low.zip(row.high) {
        Some((low, high)) if low == high => "exact".into(),
        Some((low, high)) if high / low < 1e4 => format!("{}x to {}x", digits(low), digits(high)),
        _ => "too few rounds".into(),
    }
}
