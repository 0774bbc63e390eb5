//! A profile's hottest functions.

use etalon_model::{Cost, Event, Phase, Profile};
use etalon_support::columns;
use serde::Serialize;

use crate::symbol::shorten;
use crate::units::readable;

/// The other cells leave this much of 100 columns for the name.
const NAME_WIDTH: usize = 62;

/// Costs are for one iteration, in the event.
#[derive(Debug, Serialize)]
pub struct Hottest {
    benchmark: String,
    engine: String,
    phase: Phase,
    event: Event,
    total: f64,
    samples: u64,
    functions: Vec<Cost>,
}

impl Hottest {
    pub(crate) const HEADING: [&str; 5] = ["SHARE", "SELF", "TOTAL", "ORIGIN", "FUNCTION"];

    pub fn of(profile: &Profile, count: usize) -> Self {
        Self {
            benchmark: profile.benchmark.clone(),
            engine: profile.engine.clone(),
            phase: profile.phase,
            event: profile.event.clone(),
            total: profile.total(),
            samples: profile.samples(),
            functions: profile.hottest().into_iter().take(count).collect(),
        }
    }

    pub(crate) fn title(&self) -> String {
        let total = readable(self.total, &self.event);
        let amount = if self.event == Event::CPU_NANOSECONDS {
            format!("{total} of CPU time, from {} samples", self.samples)
        } else {
            format!("{total} instructions")
        };
        format!(
            "Profile of {} on {}, {}: {amount}",
            self.benchmark, self.engine, self.phase
        )
    }

    pub(crate) fn lines(&self) -> Vec<[String; 5]> {
        let line = |cost: &Cost| {
            [
                format!("{:.1}%", 100.0 * cost.share),
                readable(cost.self_cost, &self.event),
                readable(cost.total, &self.event),
                cost.function.origin.to_string(),
                cost.function.name.clone(),
            ]
        };
        let spent = self.functions.iter().filter(|cost| cost.self_cost > 0.0);
        spent.map(line).collect()
    }

    pub fn text(&self) -> String {
        let mut rows = [vec![Self::HEADING.map(String::from)], self.lines()].concat();
        for [.., name] in &mut rows {
            *name = shorten(name, NAME_WIDTH);
        }
        columns(&[[self.title()]], &[]) + &columns(&rows, &[0, 1, 2])
    }
}
