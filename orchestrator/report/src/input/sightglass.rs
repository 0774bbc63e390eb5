//! Adds Sightglass's rows to the observations, each process as one.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use etalon_model::{Event, Phase, RiskPlan, Warning};
use etalon_stats::{RUN_RISK, Stopping, median};
use etalon_workspace::run_file::Text;
use etalon_workspace::{Failure, Result};

use crate::document::Engine;
use crate::observations::{Observations, Run, Series};
use crate::sightglass::{self, Format, Row};

struct Sample {
    process: u32,
    iteration: u32,
    /// Its place among the file's rows.
    order: usize,
    count: u64,
}

/// The rows that differ only in process, iteration and count.
struct Group {
    arch: String,
    engine: (String, String),
    wasm: String,
    key: (Phase, Event),
    samples: Vec<Sample>,
}

#[derive(Default)]
pub(crate) struct Groups {
    all: Vec<Group>,
    places: HashMap<String, usize>,
    name: String,
    rows: usize,
}

impl Groups {
    fn of(&mut self, row: &Row) -> &mut Group {
        self.name.clear();
        for part in [
            &row.arch,
            &row.engine,
            row.flags(),
            &row.wasm,
            row.phase.name(),
        ] {
            self.name.extend([part, "\0"]);
        }
        let event = self.name.len();
        self.name += row.event.trim();
        self.name[event..].make_ascii_lowercase();
        let place = self.places.get(&self.name).copied().unwrap_or_else(|| {
            self.places.insert(self.name.clone(), self.all.len());
            self.all.push(Group {
                arch: row.arch.to_string(),
                engine: (row.engine.to_string(), row.flags().to_owned()),
                wasm: row.wasm.to_string(),
                key: (row.phase, Event::named(&self.name[event..])),
                samples: Vec::new(),
            });
            self.all.len() - 1
        });
        &mut self.all[place]
    }

    /// Gives whether the row was taken.
    pub(crate) fn add(&mut self, row: &Row) -> bool {
        let (
            order,
            &Row {
                process,
                iteration,
                count,
                ..
            },
        ) = (self.rows, row);
        self.rows += 1;
        let samples = &mut self.of(row).samples;
        // A number that lost a digit is a tenth of itself, which its fellows would show.
        let is_whole = || {
            median(samples.iter().map(|sample| sample.count as f64))
                .is_some_and(|usual| count as f64 >= 0.5 * usual)
        };
        let is_taken = !row.may_be_cut || is_whole();
        samples.extend(is_taken.then_some(Sample {
            process,
            iteration,
            order,
            count,
        }));
        is_taken
    }
}

impl Group {
    /// A process id can recur, so the second row with one id and iteration is a second process's.
    fn into_series(mut self) -> Series {
        self.samples
            .sort_unstable_by_key(|sample| (sample.process, sample.iteration, sample.order));
        let repeats = self
            .samples
            .chunk_by(|a, b| (a.process, a.iteration) == (b.process, b.iteration));
        let mut numbered = Vec::from_iter(repeats.flat_map(|same| same.iter().enumerate()));
        numbered.sort_by_key(|(repeat, sample)| (sample.process, *repeat));
        let mut processes =
            Vec::from_iter(numbered.chunk_by(|a, b| (a.0, a.1.process) == (b.0, b.1.process)));
        processes.sort_by_key(|samples| samples[0].1.order);
        let (mut series, mut counts) = (Series::default(), Vec::new());
        for (number, samples) in processes.iter().enumerate() {
            counts.clear();
            counts.extend(samples.iter().map(|(_, sample)| sample.count));
            series.add(number, &counts);
        }
        series
    }
}

impl Observations {
    pub(crate) fn add_sightglass(&mut self, path: &Path, format: Format, text: Text) -> Result<()> {
        let (mut groups, mut doubt) = (Groups::default(), None);
        let cut = sightglass::read(path, format, text, &mut |row| {
            doubt = (!groups.add(row)).then_some(row.line);
            Ok(())
        })?;
        let cut = cut
            .or(doubt)
            .map(|line| sightglass::cut_message(path, line));
        groups.all.retain(|group| !group.samples.is_empty());
        if groups.all.is_empty() {
            return Err(Failure::input(cut.unwrap_or_else(|| {
                format!("{} holds no sample; measure again", path.display())
            })));
        }
        self.warnings
            .extend(cut.map(|message| Warning::new("unfinished", message)));
        // Each architecture is a run of its own, and so is compared with no other.
        while let Some(arch) = groups.all.first().map(|group| group.arch.clone()) {
            let own = Vec::from_iter(groups.all.extract_if(.., |group| group.arch == arch));
            self.add_groups(path, arch, own);
        }
        Ok(())
    }

    fn add_groups(&mut self, path: &Path, arch: String, groups: Vec<Group>) {
        let events = BTreeSet::from_iter(groups.iter().map(|group| &group.key.1));
        let usual = [
            Event::NANOSECONDS,
            Event::CYCLES,
            Event::INSTRUCTIONS_RETIRED,
        ]
        .into_iter()
        .find(|event| events.contains(event));
        let plan = RiskPlan {
            total: RUN_RISK,
            deciding: usual.unwrap_or_else(|| groups[0].key.1.clone()),
            events: events.len(),
            phases: BTreeSet::from_iter(groups.iter().map(|group| group.key.0)).len(),
            stopping: Stopping::Fixed,
            resumptions: 0,
        };
        let (mut run, mut columns) = (Run::of(arch, plan, None), HashMap::new());
        // Only Callgrind gives virtual cycles, and it gives every event of such a file.
        let is_callgrind = events.contains(&Event::named("virtual-cycles"));
        let exact = events
            .into_iter()
            .filter(|&event| is_callgrind || *event == Event::INSTRUCTIONS_RETIRED);
        run.exact_events = exact.cloned().collect();
        let names = Vec::from_iter(groups.iter().map(|group| group.wasm.as_str()));
        for (name, flags) in groups.iter().map(|group| &group.engine) {
            columns
                .entry((name.clone(), flags.clone()))
                .or_insert_with(|| {
                    let engine = Engine {
                        label: format!("{name} {flags}").trim_end().to_owned(),
                        name: name.clone(),
                        flags: Some(flags.clone()).filter(|flags| !flags.is_empty()),
                        ..Engine::default()
                    };
                    self.place_engine(engine, &mut run, &names, path)
                });
        }
        for group in groups {
            let (row, column) = (self.place_benchmark(&group.wasm), columns[&group.engine]);
            self.cell(row, column)
                .series
                .insert(group.key.clone(), group.into_series());
        }
        self.runs.push(run);
    }
}
