//! Turns a run file into the lines of a note.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etalon_model::run_file::Reader;
use etalon_model::{EngineIdentity, Event, Phase, Record, RunHeader, RunSettings};
use etalon_stats::median;
use etalon_support::{Failure, Result};

use crate::note::Key;

/// The usual events are the deciding one, those that were asked for, and the code's size. Others
/// are too noisy to judge unasked.
pub(crate) fn is_usual_event(settings: &RunSettings, event: &Event) -> bool {
    *event == settings.deciding()
        || *event == Event::CODE_BYTES
        || settings.measures.contains(event)
}

/// Each trial's median, by phase and event.
type Medians = BTreeMap<(Phase, Event), Vec<f64>>;

pub(crate) struct RunMedians {
    pub header: RunHeader,
    /// What the run lacks.
    pub gaps: Vec<String>,
    /// The key is the engine and the benchmark.
    medians: BTreeMap<(String, String), Medians>,
}

impl RunMedians {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let (header, mut records) = Reader::open(path)?;
        let mut medians = BTreeMap::<_, Medians>::new();
        let mut gaps = Vec::new();
        let mut first_node = None;
        for record in records.by_ref() {
            match record? {
                Record::Round(round) => {
                    for trial in round.trials {
                        let by_metric = medians
                            .entry((trial.engine, round.benchmark.clone()))
                            .or_default();
                        for (phase, events) in trial.samples {
                            for (event, counts) in events {
                                let value = median(counts.into_iter().map(|count| count as f64));
                                by_metric.entry((phase, event)).or_default().extend(value);
                            }
                        }
                    }
                }
                Record::Failure(failure) if failure.kind.is_final() => {
                    // The rounds before a failure must not let the benchmark pass the gate.
                    if let Some(engine) = &failure.engine {
                        medians.remove(&(engine.clone(), failure.benchmark.clone()));
                    }
                    gaps.push(format!("{} failed, and is not recorded", failure.place()));
                }
                Record::Skip(skip) => {
                    gaps.push(skip.warning().message);
                }
                Record::Node { host, .. }
                    if !host.is_like(first_node.get_or_insert(host.clone())) =>
                {
                    return Err(Failure::input(format!(
                        "{} is from unlike nodes, which one environment would mix; measure with `slurm.constraint`",
                        path.display()
                    )));
                }
                _ => {}
            }
        }
        gaps.extend(records.shortfall());
        Ok(Self {
            header,
            gaps,
            medians,
        })
    }

    /// Gives a line with the median of the rounds for each metric, and the number of metrics.
    pub(crate) fn note(
        &self,
        env: &str,
        engines: &[&EngineIdentity],
        is_wanted: impl Fn(&Event) -> bool,
    ) -> (String, usize) {
        let mut text = String::new();
        let mut count = 0;
        let conditions = self.header.conditions();
        for engine in engines {
            for benchmark in &self.header.benchmarks {
                let medians = self
                    .medians
                    .get(&(engine.label.clone(), benchmark.name.clone()));
                let wanted = medians
                    .into_iter()
                    .flatten()
                    .filter(|((_, event), _)| is_wanted(event));
                let values = wanted.filter_map(|((phase, event), values)| {
                    let key = Key::new(env, &benchmark.name, engine, &conditions, *phase, event);
                    Some((key, median(values.iter().copied())?))
                });
                let mut ways = BTreeSet::new();
                for (key, value) in values {
                    if ways.insert(key.way.clone()) {
                        text += &key.digest_line(self.header.benchmark_digest(benchmark));
                    }
                    text += &key.line(value);
                    count += 1;
                }
            }
        }
        (text, count)
    }
}
