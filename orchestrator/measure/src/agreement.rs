//! Holds engines and variants to each other's output, where none is expected.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Warning;
use etalon_support::{IoContext, Result};

use crate::Engine;
use crate::expected::first_difference;

/// The files of a guest's standard output and error.
pub(crate) type Printed = [PathBuf; 2];

const STREAMS: [&str; 2] = ["output", "error"];

pub(crate) struct Agreement {
    /// The first engine that ran the benchmark.
    witness: Option<Engine>,
    /// Copies of what it printed.
    reference: Printed,
}

pub(crate) enum Finding {
    Differs(String),
    Varies(Warning),
}

impl Agreement {
    /// Its files' names begin with `stem`.
    pub(crate) fn new(stem: &Path) -> Self {
        Self {
            witness: None,
            reference: STREAMS.map(|stream| stem.with_added_extension(stream)),
        }
    }

    /// A stream that the witness itself does not repeat, as when it holds a time, can show nothing.
    /// It is marked in `varies`. To find that out, `run_again` has an engine print once more.
    pub(crate) fn check(
        &mut self,
        benchmark: &str,
        engine: &Engine,
        printed: &Printed,
        varies: &mut [bool; 2],
        run_again: impl Fn(&Engine) -> Result<Option<Printed>>,
    ) -> Result<Vec<Finding>> {
        let Some(witness) = &self.witness else {
            for (file, copy) in printed.iter().zip(&self.reference) {
                fs::copy(file, copy).writing(copy)?;
            }
            self.witness = Some(engine.clone());
            return Ok(Vec::new());
        };
        let label = &witness.identity.label;
        let difference = |a: &Path, b: &Path| first_difference(a, b).reading(b);
        let mut findings = Vec::new();
        for (index, stream) in STREAMS.into_iter().enumerate() {
            let reference = &self.reference[index];
            if varies[index] {
                continue;
            }
            let Some(place) = difference(reference, &printed[index])? else {
                continue;
            };
            varies[index] = *label == engine.identity.label
                || match run_again(witness)? {
                    Some(again) => difference(reference, &again[index])?.is_some(),
                    None => false,
                };
            if !varies[index] {
                findings.push(Finding::Differs(format!(
                    "its standard {stream} differs from that of {label} {place}\n  \
                     if only one stream is meant to agree, give that one an .expected file"
                )));
                break;
            }
            let message = format!(
                "{benchmark} prints something else on standard {stream} each time, so that is not compared; \
                 print no times, addresses or random numbers there"
            );
            findings.push(Finding::Varies(Warning::new("unchecked-output", message)));
        }
        Ok(findings)
    }
}
