//! What a report lacks, so that no check passes on what it did not see.

use etalon_model::{NATIVE, Warning};

use crate::document::Report;
use crate::observations::Observations;

impl Report {
    /// Whether a failure or a skip says why this benchmark lacks a result.
    pub fn has_failure_or_skip(&self, benchmark: &str) -> bool {
        self.failures
            .iter()
            .any(|failure| failure.benchmark == benchmark)
            || self.skipped.iter().any(|skip| skip.benchmark == benchmark)
    }

    /// Lists what could not be judged. Failures are left out, since they fail any check anyway.
    pub(crate) fn find_unjudged(&self, all: &Observations, baseline: usize) -> Vec<String> {
        let unfinished = self
            .warnings
            .iter()
            .filter(|warning| warning.kind == Warning::UNFINISHED);
        let mut gaps: Vec<_> = unfinished.map(|warning| warning.message.clone()).collect();
        let mut pairings = all.pairings(baseline);
        // A run on another machine may have a baseline of its own, which is then no candidate.
        let baselines: Vec<_> = pairings.iter().map(|columns| columns[0]).collect();
        pairings.retain(|[_, candidate]| !baselines.contains(candidate));
        for (row, benchmark) in all.benchmarks.iter().enumerate() {
            let has_result = all.cells.range((row, 0)..(row + 1, 0)).next().is_some();
            let is_identical = |&columns: &[usize; 2]| all.is_identical(row, columns);
            let is_known = has_result || pairings.iter().any(is_identical);
            if !is_known && !self.has_failure_or_skip(benchmark) {
                gaps.push(format!(
                    "{benchmark} has no result; finish the run with --resume"
                ));
            }
            for &columns in pairings.iter().filter(|columns| !is_identical(columns)) {
                gaps.extend(self.gap(all, row, columns));
            }
        }
        let lone = self
            .comparisons
            .iter()
            .filter(|row| row.is_deciding && row.observations < 2);
        gaps.extend(lone.map(|row| {
            format!(
                "{} on {} has one round, which judges nothing; raise --processes or --time-limit",
                row.benchmark, row.candidate
            )
        }));
        gaps.dedup();
        gaps
    }

    /// Why the baseline's result on this benchmark is not compared with the candidate's, if it is not.
    fn gap(&self, all: &Observations, row: usize, columns: [usize; 2]) -> Option<String> {
        let benchmark = &all.benchmarks[row];
        let [baseline, candidate] = columns.map(|column| &all.engines[column]);
        let Some(before) = all.cells.get(&(row, columns[0])) else {
            // `--baseline` can name a variant that was left out for having another's bytes.
            let was_left_out = all.compares_variants(columns[0])
                && all.cells.contains_key(&(row, columns[1]))
                && !self.has_failure_or_skip(benchmark);
            return was_left_out.then(|| {
                format!(
                    "{benchmark} was not measured on {}; name another --baseline",
                    baseline.label
                )
            });
        };
        let has_failed = self.failures.iter().any(|failure| {
            failure.benchmark == *benchmark && failure.engine.as_ref() == Some(&candidate.label)
        });
        // Losing a feature is a regression too.
        let skip = self
            .skipped
            .iter()
            .find(|skip| skip.benchmark == *benchmark && skip.engine == candidate.label);
        let after = match (all.comparable_cells(row, columns), skip) {
            (Ok([_, after]), _) => after,
            _ if has_failed => return None,
            (Err(_), Some(skip)) => return Some(skip.warning().message),
            (Err(why), None) => {
                return Some(format!(
                    "{benchmark} on {} cannot be judged: {why}",
                    candidate.label
                ));
            }
        };
        let deciding = &all.runs[before.run].plan.deciding;
        let mut wanted = before
            .series
            .keys()
            .filter(|(_, event)| event == deciding)
            .peekable();
        if wanted.peek().is_none() {
            return Some(format!(
                "{benchmark} on {} has no count of {deciding}; measure it where that can be counted",
                baseline.label
            ));
        }
        let (phase, _) = wanted
            .filter(|(phase, _)| candidate.name != NATIVE || phase.runs_guest())
            .find(|key| !after.series.contains_key(key))?;
        Some(format!(
            "{benchmark} on {} has no count of {deciding} in {phase}; measure it as the baseline was",
            candidate.label
        ))
    }
}
