//! What `--fail-on` objects to.

use etalon_model::Phase;
use etalon_stats::Verdict;

use crate::{Comparison, Report};

impl Report {
    /// A line for each row of the deciding event that is slower, or with `also_unsure` is unsure.
    pub fn objections(&self, also_unsure: bool) -> Vec<String> {
        let rows: Vec<_> = self
            .comparisons
            .iter()
            .filter(|row| row.is_deciding)
            .collect();
        if rows.is_empty() && self.unjudged.is_empty() && !self.has_identical_variant() {
            return vec![
                "--fail-on has no comparison to judge; measure two engines or variants on one benchmark".into(),
            ];
        }
        // Sampling waits for instantiation only when that is the last phase.
        let executes = rows.iter().any(|row| row.phase == Phase::Execution);
        let objection = |row: &&Comparison| {
            let is_awaited = row.phase != Phase::Instantiation || !executes;
            let word = match row.verdict() {
                Verdict::Slower => "slower",
                Verdict::Unsure if also_unsure && is_awaited => "unsure",
                _ => return None,
            };
            Some(format!(
                "{} on {}: {} is {word}",
                row.benchmark, row.candidate, row.phase
            ))
        };
        let verdicts = rows.iter().filter_map(objection);
        verdicts.chain(self.unjudged.iter().cloned()).collect()
    }
}
