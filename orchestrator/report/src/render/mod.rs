//! The tables that every format for people shows, in the same words.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use etalon_model::{Event, Phase, Schedule};
use etalon_stats::{Judgement, Verdict};
use itertools::{Itertools, iproduct};
use serde::Serialize;

use crate::document::{Comparison, Report};
use crate::engine::Engine;
use crate::units::readable;
use crate::words;

mod csv;
mod html;
mod markdown;
mod plots;
mod rankings;
mod scatter;
mod sizes;
mod text;

pub use self::markdown::{markdown_table, markdown_text};

const GEOMEAN: &str = "(geomean)";

/// Which events get tables.
#[derive(Default)]
pub enum Shown {
    /// The deciding event, and the others that the run was asked to measure.
    #[default]
    Usual,
    Named(Vec<String>),
    All,
}

#[derive(Default)]
pub struct View {
    pub shown: Shown,
    /// Summarise each engine, even where a comparison shows it.
    pub summaries: bool,
    pub hide_instantiation: bool,
    /// Count the rows that show no change, instead of listing them.
    pub changes_only: bool,
    pub colour: bool,
    /// Its readers did not start the run, so they are not told how to continue it.
    pub is_posted: bool,
    /// The function whose machine code the page shows, in place of those that changed most.
    pub function: Option<String>,
}

/// One candidate against the baseline, in one event.
#[derive(Serialize)]
struct Comparisons {
    title: String,
    /// The order is slower, faster, unsure, tolerated and same, with the largest first within
    /// each. The modules' sizes follow, and the geomeans come last.
    lines: Vec<Line>,
    /// The count of each verdict, such as "1 slower, 5 same".
    tally: String,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    /// Phase, benchmark, both medians, verdict, interval and rounds.
    cells: [String; 7],
    judgement: Judgement,
    is_geomean: bool,
    is_size: bool,
}

/// One engine alone, in one event.
#[derive(Serialize)]
struct Summaries {
    title: String,
    lines: Vec<[String; 9]>,
    notes: Vec<String>,
}

const COMPARISON_HEADING: [&str; 7] = [
    "PHASE",
    "BENCHMARK",
    "BASELINE",
    "CANDIDATE",
    "VERDICT",
    "INTERVAL",
    "N",
];
const SUMMARY_HEADING: [&str; 9] = [
    "PHASE",
    "BENCHMARK",
    "MEDIAN",
    "MEAN",
    "MIN",
    "MAX",
    "MEMORY",
    "CODE",
    "N",
];

impl Line {
    fn is_change(&self) -> bool {
        self.judgement.verdict.is_change()
    }
}

impl Report {
    pub fn events(&self) -> BTreeSet<&Event> {
        self.summaries
            .iter()
            .map(|summary| &summary.event)
            .collect()
    }

    /// The events that get tables, with the deciding event first.
    fn shown_events(&self, view: &View) -> Vec<&Event> {
        let mut events: Vec<_> = self.events().into_iter().collect();
        events.sort_by_key(|event| **event != self.deciding_event);
        let is_usual =
            |event: &Event| *event == self.deciding_event || self.measures.contains(event);
        let lacks_usual = !events.iter().any(|event| is_usual(event));
        events.retain(|event| match &view.shown {
            Shown::Usual => is_usual(event) || lacks_usual,
            Shown::Named(names) => names.iter().any(|name| name == event.name()),
            Shown::All => true,
        });
        events
    }

    fn comparison_tables(&self, view: &View) -> Vec<Comparisons> {
        let mut events = self.shown_events(view);
        // Variants have sizes even if nothing was measured.
        events.extend(events.is_empty().then_some(&self.deciding_event));
        iproduct!(events, self.engines.iter().skip(1))
            .filter_map(|(event, candidate)| self.comparison_table(view, event, candidate))
            .collect()
    }

    fn comparison_table(
        &self,
        view: &View,
        event: &Event,
        candidate: &Engine,
    ) -> Option<Comparisons> {
        let is_shown = |label: &str, phase, row_event: &Event| {
            label == candidate.label && row_event == event && view.shows(phase)
        };
        let mut rows: Vec<_> = self
            .comparisons
            .iter()
            .filter(|row| is_shown(&row.candidate, row.phase, &row.event))
            .collect();
        let is_first = self
            .shown_events(view)
            .first()
            .is_none_or(|first| *first == event);
        let sizes = self
            .sizes
            .iter()
            .filter(|size| is_first && size.candidate == candidate.label);
        let sizes: Vec<_> = sizes.collect();
        let baseline =
            (rows.first().map(|row| &row.baseline)).or(sizes.first().map(|size| &size.baseline))?;
        let names = words::shortener(&self.observations.benchmarks);
        let rank = |row: &Comparison| match row.verdict() {
            Verdict::Slower => 0,
            Verdict::Faster => 1,
            Verdict::Unsure => 2,
            Verdict::Same if row.tolerated => 3,
            Verdict::Same => 4,
        };
        rows.sort_by_cached_key(|row| {
            let ratio = row.judgement.estimate().ratio;
            let size = ratio
                .filter(|_| row.verdict().is_change())
                .map_or(0.0, |ratio| ratio.ln().abs());
            (rank(row), Reverse(size.to_bits()), row.phase)
        });
        let mut tally: Vec<_> = rows
            .chunk_by(|a, b| rank(a) == rank(b))
            .map(|alike| match alike[0] {
                row if row.tolerated => format!("{} tolerated", alike.len()),
                row => format!("{} {}", alike.len(), words::name(row.verdict(), event)),
            })
            .collect();
        if let count @ 1.. = sizes.iter().filter(|size| size.identical).count() {
            tally.push(format!("{count} with the same bytes"));
        }
        let verdict = |judgement: Judgement, is_tolerated| match judgement.ratio {
            Some(ratio) if is_tolerated => format!("{} tolerated", words::percent(ratio)),
            _ => words::verdict(judgement, event),
        };

        let mut lines: Vec<_> = rows
            .iter()
            .map(|row| Line {
                cells: [
                    row.phase.to_string(),
                    names(&row.benchmark),
                    readable(row.baseline_median, event),
                    readable(row.candidate_median, event),
                    verdict(row.judgement, row.tolerated) + &words::wait(row),
                    words::interval(row.judgement),
                    row.observations.to_string(),
                ],
                judgement: row.judgement,
                is_geomean: false,
                is_size: false,
            })
            .collect();
        lines.extend(
            sizes
                .iter()
                .map(|size| Line::of_size(size, names(&size.benchmark))),
        );
        let mut notes = Vec::new();
        if rows.iter().any(|row| row.more_seconds.is_some()) && !view.changes_only {
            let next = if view.is_posted {
                ""
            } else if self.nodes.is_empty() {
                "; to continue, repeat the run with --resume, and raise any --processes"
            } else {
                "; raise --time-limit or --processes in a new run"
            };
            notes.push(format!("An unsure verdict says about how much more time on that benchmark would decide it{next}."));
        }
        let is_interleaved = |row: &&Comparison| row.schedule == Some(Schedule::Interleaved);
        let in_turn = rows
            .iter()
            .filter(|row| !is_interleaved(row) && row.phase != Phase::Instantiation)
            .map(|row| format!("{} of {}", row.phase, names(&row.benchmark)))
            .join(", ");
        if self.observations.is_interleaved() && !in_turn.is_empty() {
            let is_all = self.observations.benchmarks.len() > 1 && !rows.iter().any(is_interleaved);
            notes.push(format!(
                "In lock-step, since it is short, an engine waits in it, or the engines are far apart: {}.",
                if is_all { "every row" } else { &in_turn }
            ));
        }
        for mean in self
            .geomeans
            .iter()
            .filter(|mean| is_shown(&mean.candidate, mean.phase, &mean.event))
        {
            notes.extend(words::left_out(mean.phase, &mean.left_out));
            let cells = [
                mean.phase.name(),
                GEOMEAN,
                "",
                "",
                &verdict(mean.judgement, mean.tolerated),
                &words::interval(mean.judgement),
                "",
            ];
            if mean.benchmarks + mean.left_out.len() > 1 {
                lines.push(Line {
                    cells: cells.map(String::from),
                    judgement: mean.judgement,
                    is_geomean: true,
                    is_size: false,
                });
            }
        }
        lines.extend(Line::of_mean_size(&sizes));
        lines.retain(|line| !view.changes_only || line.is_change() || line.is_geomean);
        let title = format!(
            "{}: {} against {baseline}",
            words::title(event),
            candidate.label
        );
        Some(Comparisons {
            title,
            lines,
            tally: tally.join(", "),
            notes,
        })
    }

    /// Summarises what no comparison shows, or everything if the view asks for that.
    fn summary_tables(&self, view: &View) -> Vec<Summaries> {
        let compared = self.comparisons.iter().filter(|_| !view.summaries);
        let compared: HashSet<_> = compared
            .flat_map(|row| {
                row.place
                    .1
                    .map(|column| ((row.place.0, column), row.phase, &row.event))
            })
            .collect();
        let names = words::shortener(&self.observations.benchmarks);
        let table = |event: &Event, engine: &Engine| {
            let is_shown = |label: &str, phase, row_event: &Event| {
                label == engine.label && row_event == event && view.shows(phase)
            };
            let rows = self
                .summaries
                .iter()
                .filter(|row| is_shown(&row.engine, row.phase, &row.event));
            let mut rows: Vec<_> = rows
                .filter(|row| !compared.contains(&(row.place, row.phase, event)))
                .collect();
            rows.sort_by_key(|row| row.phase);
            let mut lines = Vec::new();
            let mut notes = Vec::new();
            for group in rows.chunk_by(|a, b| a.phase == b.phase) {
                let phase = group[0].phase;
                lines.extend(group.iter().map(|row| {
                    let beside = |event: Event| {
                        let summary =
                            self.summary(row.place.0, row.place.1, &(phase, event.clone()));
                        summary.map_or_else(String::new, |summary| readable(summary.median, &event))
                    };
                    [
                        phase.to_string(),
                        names(&row.benchmark),
                        readable(row.median, event),
                        readable(row.mean, event),
                        readable(row.min, event),
                        readable(row.max, event),
                        beside(Event::PEAK_MEMORY_BYTES),
                        beside(Event::CODE_BYTES),
                        row.observations.to_string(),
                    ]
                }));
                let level = self.levels.iter().find(|level| {
                    level.phase == phase && is_shown(&level.engine, phase, &level.event)
                });
                if let Some(level) = level.filter(|_| group.len() > 1) {
                    let bounds = level
                        .low
                        .zip(level.high)
                        .filter(|(low, high)| high / low < words::TOO_WIDE);
                    let interval = bounds.map(|(low, high)| {
                        format!("{} to {}", readable(low, event), readable(high, event))
                    });
                    let interval =
                        interval.unwrap_or_else(|| "too few rounds for an interval".into());
                    notes.push(format!(
                        "Geomean of {phase}: {} ({interval})",
                        readable(level.geomean, event)
                    ));
                    notes.extend(words::left_out(phase, &level.left_out));
                }
            }
            let title = format!("{}: {}", words::title(event), engine.label);
            (!lines.is_empty()).then_some(Summaries {
                title,
                lines,
                notes,
            })
        };
        iproduct!(self.shown_events(view), &self.engines)
            .filter_map(|(event, engine)| table(event, engine))
            .collect()
    }

    /// Each engine once, however many variants it ran, with the label that it has alone.
    fn distinct_engines(&self) -> impl Iterator<Item = (&String, &Engine)> {
        let labelled = self.engines.iter().map(|engine| match engine.variant {
            Some(_) => (&engine.engine_label, engine),
            None => (&engine.label, engine),
        });
        labelled.unique_by(|(label, engine)| (*label, engine.sha256))
    }

    /// What the verdicts mean, in a line.
    fn footnote(&self) -> String {
        let confidence = (1e6 * (1.0 - self.risk)).round() / 1e4;
        let words = if self.comparisons.iter().any(|row| row.tolerated) {
            "`same` and `tolerated` are"
        } else {
            "`same` is"
        };
        format!(
            "Medians of N rounds. All intervals hold together at {confidence}%; {words} within {}%.",
            self.threshold_percent.percent()
        )
    }

    /// Each failure's heading and message.
    fn failure_texts(&self) -> impl Iterator<Item = (String, &str)> {
        self.failures
            .iter()
            .map(|failure| (failure.place(), failure.message.as_str()))
    }
}

impl View {
    fn shows(&self, phase: Phase) -> bool {
        !(self.hide_instantiation && phase == Phase::Instantiation)
    }
}
