//! Adds a run file to the observations.

use std::collections::HashMap;
use std::path::Path;

use etalon_model::run_file::Reader;
use etalon_model::{Finding, Record, Status, Warning};
use etalon_support::{Result, Text};

use crate::observations::{Observations, Run};

impl Observations {
    pub(crate) fn add_run(&mut self, path: &Path, text: Text) -> Result<()> {
        let (header, mut records) = Reader::new(path, text)?;
        let names: Vec<_> = header
            .benchmarks
            .iter()
            .map(|benchmark| benchmark.name.as_str())
            .collect();
        let mut run = Run::of(
            header.host.arch.clone(),
            header.risk_plan(),
            Some(header.clone()),
        );
        let mut engines = HashMap::new();
        for engine in &header.engines {
            let column = self.place_engine(engine.into(), &mut run, &names, path);
            engines.insert(engine.label.as_str(), column);
        }
        let rows: HashMap<&str, usize> = names
            .iter()
            .map(|name| (*name, self.place_benchmark(name)))
            .collect();
        run.identities = header
            .benchmarks
            .iter()
            .map(|benchmark| (rows[benchmark.name.as_str()], benchmark.clone()))
            .collect();
        self.note_findings(&header.findings);
        let mut numbers = 0..;
        let mut is_interrupted = false;
        while let Some(record) = records.next().transpose()? {
            let find = |indices: &HashMap<&str, usize>, name: &str| {
                let unknown =
                    || records.refuse(&format!("the header has no {name:?}; restore the file"));
                indices.get(name).copied().ok_or_else(unknown)
            };
            match record {
                Record::Profile(mut profile) => {
                    let row = find(&rows, &profile.benchmark)?;
                    let column = find(&engines, &profile.engine)?;
                    profile.engine.clone_from(&self.engines[column].label);
                    self.profiles.insert((row, column, profile.phase), *profile);
                }
                Record::Round(round) => {
                    let row = find(&rows, &round.benchmark)?;
                    run.plan.resumptions.note_round();
                    let number = numbers.next().unwrap_or_default();
                    for trial in &round.trials {
                        let column = find(&engines, &trial.engine)?;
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
                        *seconds += timing.nanoseconds as f64 / 1e9;
                        *count += 1;
                    }
                }
                Record::Failure(mut failure) => {
                    if let Some(label) = &mut failure.engine
                        && let Some(&column) = engines.get(label.as_str())
                    {
                        label.clone_from(&self.engines[column].label);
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
                    let row = find(&rows, &benchmark)?;
                    self.note_findings(&findings);
                    run.nodes.insert(row, host);
                }
                Record::Warning(warning) => self.warnings.push(warning),
                Record::Resume { findings, .. } => {
                    run.plan.resumptions.note_resume();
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
            self.warnings
                .push(Warning::new(Warning::UNFINISHED, message));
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
