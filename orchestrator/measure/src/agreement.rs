//! Holds engines and variants to each other's output, where none is expected.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Warning;
use etalon_support::{IoContext, Result};

use crate::expected::first_difference;

/// The files of a guest's standard output and error.
pub(crate) type Printed = [PathBuf; 2];

const STREAMS: [&str; 2] = ["output", "error"];

pub(crate) struct Agreement {
    /// The label of the first engine that ran the benchmark.
    witness: Option<String>,
    /// Copies of what it printed.
    reference: Printed,
    /// A stream that one engine does not repeat, as when it holds a time, can show nothing.
    varies: [bool; 2],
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
            varies: [false; 2],
        }
    }

    /// `run_again` has the same engine print once more, and is called only if the output differs.
    pub(crate) fn check(
        &mut self,
        benchmark: &str,
        label: &str,
        printed: &Printed,
        run_again: impl Fn() -> Result<Option<Printed>>,
    ) -> Result<Vec<Finding>> {
        let Some(witness) = &self.witness else {
            for (file, copy) in printed.iter().zip(&self.reference) {
                fs::copy(file, copy).writing(copy)?;
            }
            self.witness = Some(label.to_owned());
            return Ok(Vec::new());
        };
        let difference = |a: &Path, b: &Path| first_difference(a, b).writing(b);
        let mut findings = Vec::new();
        for (index, stream) in STREAMS.into_iter().enumerate() {
            let reference = &self.reference[index];
            if self.varies[index] {
                continue;
            }
            let Some(place) = difference(reference, &printed[index])? else {
                continue;
            };
            self.varies[index] = witness == label
                || match run_again()? {
                    // An engine that is right only now and then is wrong.
                    Some(again) => {
                        difference(&printed[index], &again[index])?.is_some()
                            && difference(reference, &again[index])?.is_some()
                    }
                    None => false,
                };
            if !self.varies[index] {
                findings.push(Finding::Differs(format!(
                    "its standard {stream} differs from that of {witness} {place}\n  \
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
