//! Adds Sightglass's rows to the observations, each process as one.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use etalon_model::{Event, Resumptions, RiskPlan, Warning};
use etalon_stats::{RUN_RISK, Stopping};
use etalon_support::{Failure, Result, Text};

use crate::engine::Engine;
use crate::observations::{Observations, Run};
use crate::sightglass::Format;
use crate::sightglass::groups::{self, Group};

impl Observations {
    pub(crate) fn add_sightglass(&mut self, path: &Path, format: Format, text: Text) -> Result<()> {
        let (mut groups, cut) = groups::read(path, format, text, &mut |_| Ok(()))?;
        if groups.is_empty() {
            return Err(Failure::input(cut.unwrap_or_else(|| {
                format!("{} holds no sample; measure again", path.display())
            })));
        }
        self.warnings
            .extend(cut.map(|message| Warning::new(Warning::UNFINISHED, message)));
        // Each architecture is a run of its own, and so is compared with no other.
        while let Some(arch) = groups.first().map(|group| group.arch.clone()) {
            let of_arch: Vec<_> = groups.extract_if(.., |group| group.arch == arch).collect();
            self.add_groups(path, arch, of_arch);
        }
        Ok(())
    }

    fn add_groups(&mut self, path: &Path, arch: String, groups: Vec<Group>) {
        let events: BTreeSet<_> = groups.iter().map(|group| &group.key.1).collect();
        let usual = [
            Event::NANOSECONDS,
            Event::CYCLES,
            Event::INSTRUCTIONS_RETIRED,
        ]
        .into_iter()
        .find(|event| events.contains(event));
        let phases: BTreeSet<_> = groups.iter().map(|group| group.key.0).collect();
        let plan = RiskPlan {
            total: RUN_RISK,
            deciding: usual.unwrap_or_else(|| groups[0].key.1.clone()),
            events: events.len(),
            phases: phases.len(),
            stopping: Stopping::Fixed,
            resumptions: Resumptions::default(),
        };
        let mut run = Run::of(arch, plan, None);
        let mut columns = HashMap::new();
        // Only Callgrind gives virtual cycles, and it gives every event of such a file.
        let is_callgrind = events.contains(&Event::named("virtual-cycles"));
        let exact = events
            .into_iter()
            .filter(|&event| is_callgrind || *event == Event::INSTRUCTIONS_RETIRED);
        run.exact_events = exact.cloned().collect();
        let names: Vec<_> = groups.iter().map(|group| group.wasm.as_str()).collect();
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
            let row = self.place_benchmark(&group.wasm);
            let column = columns[&group.engine];
            self.cell(row, column)
                .series
                .insert(group.key.clone(), group.into_series());
        }
        self.runs.push(run);
    }
}
