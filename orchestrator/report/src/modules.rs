//! The modules of a report, and how their sizes differ between variants.

use etalon_model::{BenchmarkIdentity, BuildIdentity, Digest, EngineIdentity, NATIVE, Warning};
use itertools::Itertools;
use serde::Serialize;

use crate::document::Report;
use crate::observations::Observations;
use crate::words;

const SAME_BYTES: &str = "same-bytes";

#[derive(Debug, Serialize)]
pub(crate) struct Module {
    benchmark: String,
    variant: Option<String>,
    sha256: Digest,
    rewritten_sha256: Option<Digest>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Size {
    pub(crate) benchmark: String,
    pub(crate) baseline: String,
    pub(crate) candidate: String,
    pub(crate) baseline_bytes: u64,
    pub(crate) candidate_bytes: u64,
    pub(crate) ratio: f64,
    /// Whether the two run the same bytes on the same inputs, and so were not measured.
    pub(crate) identical: bool,
}

impl Observations {
    pub(crate) fn modules(&self) -> Vec<Module> {
        let mut modules = Vec::new();
        let headers = self.runs.iter().filter_map(|run| run.header.as_ref());
        for benchmark in headers.flat_map(|header| &header.benchmarks) {
            let module = |variant: Option<&String>, build: &BuildIdentity| Module {
                benchmark: benchmark.name.clone(),
                variant: variant.cloned(),
                sha256: build.sha256,
                rewritten_sha256: build.rewritten_sha256,
            };
            if benchmark.variants.is_empty() {
                modules.push(module(None, &benchmark.build));
            }
            let variants = benchmark.variants.iter();
            modules.extend(variants.map(|variant| module(Some(&variant.name), &variant.build)));
        }
        modules
    }

    /// A benchmark and two engines as one run describes them, if they are two of its variants.
    fn variants(
        &self,
        row: usize,
        columns: [usize; 2],
    ) -> Option<(&BenchmarkIdentity, [&EngineIdentity; 2])> {
        let run = &self.runs[self.run_of(row, columns[1])?];
        let identity = |column| {
            let position = run.engines.iter().position(|&other| other == column)?;
            run.header.as_ref()?.engines.get(position)
        };
        let engines = [identity(columns[0])?, identity(columns[1])?];
        (engines[0].variant_name() != engines[1].variant_name())
            .then_some((run.identities.get(&row)?, engines))
    }

    pub(crate) fn is_identical(&self, row: usize, columns: [usize; 2]) -> bool {
        let variants = self.variants(row, columns);
        variants.is_some_and(|(benchmark, [a, b])| benchmark.is_identical(a, b))
    }

    fn size(&self, row: usize, columns: [usize; 2]) -> Option<Size> {
        let (benchmark, engines) = self.variants(row, columns)?;
        let bytes =
            |engine: &EngineIdentity| Some(benchmark.variant(engine.variant_name()?)?.bytes);
        let baseline_bytes = bytes(engines[0])?;
        let candidate_bytes = bytes(engines[1])?;
        // Native code runs no module.
        (engines[0].name != NATIVE).then(|| Size {
            benchmark: benchmark.name.clone(),
            baseline: self.engines[columns[0]].label.clone(),
            candidate: self.engines[columns[1]].label.clone(),
            baseline_bytes,
            candidate_bytes,
            ratio: candidate_bytes.max(1) as f64 / baseline_bytes.max(1) as f64,
            identical: baseline_bytes == candidate_bytes && self.is_identical(row, columns),
        })
    }
}

impl Report {
    pub(crate) fn compare_sizes(&mut self, all: &Observations, columns: [usize; 2]) {
        let rows = 0..all.benchmarks.len();
        self.sizes
            .extend(rows.clone().filter_map(|row| all.size(row, columns)));
        let identical = rows.filter(|&row| all.is_identical(row, columns));
        let names = identical
            .map(|row| all.benchmarks[row].clone())
            .collect_vec();
        if let Some(names) = words::list(&names) {
            let [baseline, candidate] = columns.map(|column| &all.engines[column].label);
            let message = format!(
                "{candidate} gives the same bytes as {baseline} for {names}, so that is not measured; \
                 if a variable was to change them, the recipe most likely ignores it, or it changes only debug information"
            );
            self.warnings.push(Warning::new(SAME_BYTES, message));
        }
    }

    pub fn has_identical_variant(&self) -> bool {
        self.warnings
            .iter()
            .any(|warning| warning.kind == SAME_BYTES)
    }
}
