//! A report as tables for a terminal.

use std::collections::{BTreeSet, HashMap};

use etalon_model::{EngineIdentity, Event, Phase};
use etalon_stats::Verdict;

use crate::document::{Judgement, Report, Summary};
use crate::table::{columns, one_line};
use crate::units::{digits, readable};

/// Which events get tables. JSON always has them all.
pub enum Shown {
    WallTime,
    Named(Vec<String>),
    All,
}

impl Report {
    pub fn events(&self) -> BTreeSet<&Event> {
        self.summaries
            .iter()
            .map(|summary| &summary.event)
            .collect()
    }

    pub fn text(&self, shown: &Shown) -> String {
        let is_shown = |event: &&Event| match shown {
            Shown::WallTime => **event == Event::NANOSECONDS,
            Shown::Named(names) => names.iter().any(|name| name == event.name()),
            Shown::All => true,
        };
        let mut blocks = vec![self.legend()];
        for event in self.events().into_iter().filter(is_shown) {
            blocks.extend(
                self.engines
                    .iter()
                    .skip(1)
                    .filter_map(|candidate| self.comparison_table(candidate, event)),
            );
            blocks.extend(self.summary_table(event));
        }
        if self.summaries.is_empty() {
            blocks.push("Nothing was measured.\n".into());
        }
        blocks.extend(self.failures.iter().map(|failure| {
            let engine = failure
                .engine
                .as_ref()
                .map(|engine| format!(" on {engine}"))
                .unwrap_or_default();
            let heading = one_line(&format!("{}{engine}", failure.benchmark));
            let message = failure
                .message
                .replace(|c: char| c.is_control() && c != '\n', " ");
            format!("FAILED {heading}: {message}\n")
        }));
        blocks.join("\n")
    }

    fn legend(&self) -> String {
        let rows = self.engines.iter().map(|engine| {
            [
                engine.label.clone(),
                engine.sha256.short(),
                engine.describe(),
            ]
        });
        let heading = ["ENGINE", "SHA-256", "BUILT FROM"].map(String::from);
        columns(&Vec::from_iter([heading].into_iter().chain(rows)), &[])
    }

    fn comparison_table(&self, candidate: &EngineIdentity, event: &Event) -> Option<String> {
        let mut own = Vec::from_iter(
            self.comparisons
                .iter()
                .filter(|row| row.candidate == candidate.label && row.event == *event),
        );
        own.sort_by_key(|row| row.phase);
        let baseline = &own.first()?.baseline;
        let heading = [
            "PHASE",
            "BENCHMARK",
            "BASELINE",
            "CANDIDATE",
            "VERDICT",
            "INTERVAL",
            "ROUNDS",
        ];
        let mut rows = vec![heading.map(String::from)];
        for group in own.chunk_by(|a, b| a.phase == b.phase) {
            let mut phase = group[0].phase.to_string();
            rows.extend(group.iter().map(|row| {
                [
                    std::mem::take(&mut phase),
                    row.benchmark.clone(),
                    readable(row.baseline_median, event),
                    readable(row.candidate_median, event),
                    verdict(row.judgement),
                    interval(row.judgement),
                    row.observations.to_string(),
                ]
            }));
            let means = self.geomeans.iter().filter(|mean| {
                (&mean.candidate, mean.phase, &mean.event)
                    == (&candidate.label, group[0].phase, event)
                    && mean.benchmarks > 1
            });
            rows.extend(means.map(|mean| {
                [
                    "",
                    "(geomean)",
                    "",
                    "",
                    &verdict(mean.judgement),
                    &interval(mean.judgement),
                    "",
                ]
                .map(String::from)
            }));
        }
        let title = format!(
            "{}: {} against {baseline}, with a threshold of {}%",
            title(event),
            candidate.label,
            self.threshold_percent.percent()
        );
        Some(format!(
            "{}\n{}",
            one_line(&title),
            columns(&rows, &[2, 3, 6])
        ))
    }

    /// For what no comparison shows.
    fn summary_table(&self, event: &Event) -> Option<String> {
        let compared = self.comparisons.iter().filter(|row| row.event == *event);
        let compared: BTreeSet<_> = compared
            .flat_map(|row| {
                [&row.baseline, &row.candidate].map(|engine| (&row.benchmark, engine, row.phase))
            })
            .collect();
        fn place(row: &Summary) -> (&String, &String, Phase) {
            (&row.benchmark, &row.engine, row.phase)
        }
        let medians: HashMap<_, _> = self
            .summaries
            .iter()
            .map(|row| ((place(row), &row.event), row.median))
            .collect();
        let mut own = Vec::from_iter(
            self.summaries
                .iter()
                .filter(|row| row.event == *event && !compared.contains(&place(row))),
        );
        own.sort_by_key(|row| {
            (
                self.engines
                    .iter()
                    .position(|engine| engine.label == row.engine),
                row.phase,
            )
        });
        let tables = own.chunk_by(|a, b| a.engine == b.engine).map(|group| {
            let heading = [
                "PHASE",
                "BENCHMARK",
                "MEDIAN",
                "MIN",
                "MAX",
                "PEAK MEMORY",
                "CODE",
                "ROUNDS",
            ];
            let mut rows = vec![heading.map(String::from)];
            for (index, row) in group.iter().enumerate() {
                let beside = |event: Event| {
                    medians
                        .get(&(place(row), &event))
                        .map(|&value| readable(value, &event))
                        .unwrap_or_default()
                };
                let is_first = index == 0 || group[index - 1].phase != row.phase;
                rows.push([
                    if is_first {
                        row.phase.to_string()
                    } else {
                        String::new()
                    },
                    row.benchmark.clone(),
                    readable(row.median, event),
                    readable(row.min, event),
                    readable(row.max, event),
                    beside(Event::PEAK_MEMORY_BYTES),
                    beside(Event::CODE_BYTES),
                    row.observations.to_string(),
                ]);
            }
            let title = one_line(&format!("{}: {}", title(event), group[0].engine));
            format!("{title}\n{}", columns(&rows, &[2, 3, 4, 5, 6, 7]))
        });
        Some(Vec::from_iter(tables).join("\n")).filter(|text| !text.is_empty())
    }
}

fn title(event: &Event) -> &str {
    if *event == Event::NANOSECONDS {
        "Wall time"
    } else {
        event.name()
    }
}

/// Both directions get a factor above 1, so that equal changes read as equal.
fn factor(ratio: f64) -> String {
    format!("{}x", digits(ratio.max(ratio.recip())))
}

fn change(ratio: f64) -> String {
    format!(
        "{} {}",
        factor(ratio),
        if ratio < 1.0 { "faster" } else { "slower" }
    )
}

fn verdict(judgement: Judgement) -> String {
    match (judgement.verdict, judgement.ratio) {
        (Verdict::Slower | Verdict::Faster, Some(ratio)) => change(ratio),
        (Verdict::Same, _) => "same".into(),
        _ => "unsure".into(),
    }
}

fn interval(judgement: Judgement) -> String {
    let Some((low, high)) = judgement.low.zip(judgement.high) else {
        return "unknown".into();
    };
    let reach = 100.0 * (high.max(low.recip()) - 1.0);
    match judgement.verdict {
        Verdict::Slower => format!("{} to {}", factor(low), factor(high)),
        Verdict::Faster => format!("{} to {}", factor(high), factor(low)),
        // Rounded up, since it is a bound.
        _ if reach < 10.0 => format!("within ±{:.1}%", (reach * 10.0).ceil() / 10.0),
        _ if reach < 100.0 => format!("within ±{:.0}%", reach.ceil()),
        _ if high / low > 1e4 => "too few rounds".into(),
        _ => format!("{} to {}", change(low), change(high)),
    }
}
