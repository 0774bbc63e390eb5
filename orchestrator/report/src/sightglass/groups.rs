//! Reads a file's rows, and groups them into series.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use etalon_model::{Event, Phase};
use etalon_stats::median;
use etalon_support::{Result, Text};
use itertools::Itertools;

use super::row::{Format, Row, Visit};
use super::{csv, json};
use crate::observations::Series;

/// Visits each whole row. Gives the groups, and a warning if the file is cut short.
pub(crate) fn read(
    path: &Path,
    format: Format,
    text: Text,
    visit: Visit,
) -> Result<(Vec<Group>, Option<String>)> {
    let mut groups = Groups::default();
    let mut dropped_line = None;
    let mut add = |row: &Row| {
        dropped_line = (!groups.add(row)).then_some(row.line);
        if dropped_line.is_some() {
            Ok(())
        } else {
            visit(row)
        }
    };
    let cut_line = match format {
        Format::Json => json::read(path, text, &mut add)?,
        Format::Csv => csv::read(path, text, &mut add)?,
    };
    let warning = cut_line.or(dropped_line).map(|line| format!(
            "{}:{line}: the file is cut in this line, so its last row is left out; copy it again, or end the line",
            path.display()
        ));
    groups.all.retain(|group| !group.samples.is_empty());
    Ok((groups.all, warning))
}

struct Sample {
    process: u32,
    iteration: u32,
    /// Its place among the file's rows.
    order: usize,
    count: u64,
}

/// The rows that differ only in process, iteration and count.
pub(crate) struct Group {
    pub(crate) arch: String,
    /// The name and the flags.
    pub(crate) engine: (String, String),
    pub(crate) wasm: String,
    pub(crate) key: (Phase, Event),
    samples: Vec<Sample>,
}

#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    places: HashMap<String, usize>,
    name: String,
    rows: usize,
}

/// Sightglass names a module by its path as it was typed, so `./a.wasm` and `a.wasm` are one.
fn without_current_folder(path: &str) -> Cow<'_, str> {
    if !path.contains("./") {
        return path.into();
    }
    let path = path.split('/').filter(|part| *part != ".").join("/");
    path.into()
}

impl Groups {
    fn of(&mut self, row: &Row) -> &mut Group {
        let wasm = without_current_folder(&row.wasm);
        self.name.clear();
        for part in [&row.arch, &row.engine, row.flags(), &wasm, row.phase.name()] {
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
                wasm: wasm.to_string(),
                key: (row.phase, Event::named(&self.name[event..])),
                samples: Vec::new(),
            });
            self.all.len() - 1
        });
        &mut self.all[place]
    }

    /// Gives whether the row was taken.
    fn add(&mut self, row: &Row) -> bool {
        let order = self.rows;
        self.rows += 1;
        let samples = &mut self.of(row).samples;
        // A count that lost a digit is a tenth of its size, so it is far below the group's median.
        let is_whole = || {
            median(samples.iter().map(|sample| sample.count as f64))
                .is_some_and(|usual| row.count as f64 >= 0.5 * usual)
        };
        let is_taken = !row.may_be_cut || is_whole();
        if is_taken {
            samples.push(Sample {
                process: row.process,
                iteration: row.iteration,
                order,
                count: row.count,
            });
        }
        is_taken
    }
}

impl Group {
    /// A process id can recur, so the second row with one id and iteration is a second process's.
    pub(crate) fn into_series(mut self) -> Series {
        self.samples
            .sort_unstable_by_key(|sample| (sample.process, sample.iteration, sample.order));
        let repeats = self
            .samples
            .chunk_by(|a, b| (a.process, a.iteration) == (b.process, b.iteration));
        let mut numbered: Vec<_> = repeats.flat_map(|same| same.iter().enumerate()).collect();
        numbered.sort_by_key(|(repeat, sample)| (sample.process, *repeat));
        let mut processes: Vec<_> = numbered
            .chunk_by(|a, b| (a.0, a.1.process) == (b.0, b.1.process))
            .collect();
        processes.sort_by_key(|samples| samples[0].1.order);
        let mut series = Series::default();
        let mut counts = Vec::new();
        for (number, samples) in processes.iter().enumerate() {
            counts.clear();
            counts.extend(samples.iter().map(|(_, sample)| sample.count));
            series.add(number, &counts);
        }
        series
    }
}
