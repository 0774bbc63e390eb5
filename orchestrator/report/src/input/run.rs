//! Adds a run file to the observations.

use std::collections::HashMap;
use std::path::Path;

use etalon_model::{Finding, Record, Status, Warning};
use etalon_workspace::Result;
use etalon_workspace::run_file::{Reader, Text};

use crate::observations::{Observations, Run};

impl Observations {
    pub(crate) fn add_run(&mut self, path: &Path, text: Text) -> Result<()> {
        let (header, mut records) = Reader::new(path, text)?;
        let names = Vec::from_iter(
            header
                .benchmarks
                .iter()
                .map(|benchmark| benchmark.name.as_str()),
        );
        let mut run = Run::of(
            header.host.arch.clone(),
            header.risk_plan(),
            Some(header.clone()),
        );
        let engines = header.engines.iter().map(|engine| {
            (
                engine.label.as_str(),
                self.place_engine(engine.into(), &mut run, &names, path),
            )
        });
        let engines: HashMap<&str, usize> = engines.collect();
        let rows: HashMap<&str, usize> = names
            .iter()
            .map(|name| (*name, self.place_benchmark(name)))
            .collect();
        run.identities = header
            .benchmarks
            .iter()
            .map(|own| (rows[own.name.as_str()], own.clone()))
            .collect();
        self.note_findings(&header.findings);
        let (mut numbers, mut is_interrupted, mut is_resumed) = (0.., false, false);
        while let Some(record) = records.next().transpose()? {
            let unknown = |name: &str| {
                records.refuse(&format!("the header has no {name:?}; restore the file"))
            };
            match record {
                Record::Profile(mut profile) => {
                    let &row = (rows.get(profile.benchmark.as_str()))
                        .ok_or_else(|| unknown(&profile.benchmark))?;
                    let &column = (engines.get(profile.engine.as_str()))
                        .ok_or_else(|| unknown(&profile.engine))?;
                    profile.engine.clone_from(&self.engines[column].label);
                    self.profiles.insert((row, column, profile.phase), *profile);
                }
                Record::Round(round) => {
                    let &row = rows
                        .get(round.benchmark.as_str())
                        .ok_or_else(|| unknown(&round.benchmark))?;
                    // A resumption that adds no round is no further look.
                    run.plan.resumptions += u32::from(std::mem::take(&mut is_resumed));
                    let number = numbers.next().unwrap_or_default();
                    for trial in &round.trials {
                        let &column = engines
                            .get(trial.engine.as_str())
                            .ok_or_else(|| unknown(&trial.engine))?;
                        let cell = self.cell(row, column);
                        for (&phase, events) in &trial.samples {
                            for (event, counts) in
                                events.iter().filter(|(_, counts)| !counts.is_empty())
                            {
                                cell.series
                                    .entry((phase, event.clone()))
                                    .or_default()
                                    .add(number, counts);
                            }
                        }
                    }
                    run.together.insert(row, round.together);
                    if let Some(timing) = round.timing {
                        let (seconds, count) = run.spent.entry(row).or_default();
                        (*seconds, *count) =
                            (*seconds + timing.nanoseconds as f64 / 1e9, *count + 1);
                    }
                }
                Record::Failure(mut failure) => {
                    if let Some(&column) = failure
                        .engine
                        .as_deref()
                        .and_then(|label| engines.get(label))
                    {
                        failure.engine = Some(self.engines[column].label.clone());
                    }
                    self.failures.push(failure);
                }
                Record::Skip(mut skip) => {
                    if let Some(&column) = engines.get(skip.engine.as_str()) {
                        skip.engine.clone_from(&self.engines[column].label);
                    }
                    self.warnings.push(skip.warning());
                    self.skipped.push(skip);
                }
                Record::Node {
                    benchmark,
                    host,
                    findings,
                } => {
                    let &row = rows
                        .get(benchmark.as_str())
                        .ok_or_else(|| unknown(&benchmark))?;
                    self.note_findings(&findings);
                    run.nodes.insert(row, host);
                }
                Record::Warning(warning) => self.warnings.push(warning),
                Record::Resume { findings, .. } => {
                    is_resumed = true;
                    self.note_findings(&findings);
                }
                Record::End { interrupted } => is_interrupted = interrupted,
                Record::Header(_) => {}
            }
        }
        let interruption =
            is_interrupted.then(|| format!("{}: the run was interrupted", path.display()));
        if let Some(message) = records.shortfall().or(interruption) {
            let message = format!("{message}; repeat its command with --resume to continue");
            self.warnings.push(Warning::new("unfinished", message));
        }
        self.runs.push(run);
        Ok(())
    }

    fn note_findings(&mut self, findings: &[Finding]) {
        let noisy = findings
            .iter()
            .filter(|finding| finding.status == Status::Noisy);
        self.noise.extend(noisy.clone().cloned());
        self.warnings.extend(noisy.filter_map(Finding::warning));
    }
}
