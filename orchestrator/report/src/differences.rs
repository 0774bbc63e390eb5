//! Which profiles are compared, and their differences as tables.

use etalon_model::{Event, Profile};
use etalon_profile::Difference;
use etalon_stats::Threshold;
use etalon_support::{columns, table};
use itertools::Itertools;
use serde::Serialize;

use crate::{Hottest, Report, readable, readable_bytes, shorten, words};

/// The other cells leave this much of 100 columns for the name.
const NAME_WIDTH: usize = 40;

impl Report {
    /// The profiles in order of benchmark, and then of engine.
    pub fn whole_profiles(&self) -> impl Iterator<Item = &Profile> {
        self.observations.profiles.values()
    }

    /// Groups the profiles that were taken in the same rounds, with the baseline's first.
    pub fn profile_groups(&self) -> Vec<Vec<&Profile>> {
        let all = &self.observations;
        let position = |label: &str| self.engines.iter().position(|engine| engine.label == label);
        let keyed = all.profiles.iter().map(|(&(row, column, phase), profile)| {
            let run = all.run_of(row, column);
            let engine = all
                .compares_variants(column)
                .then_some(&all.engines[column].engine_label);
            ((row, run, phase, engine), profile)
        });
        let groups = keyed.into_group_map().into_values().map(|mut group| {
            // Within each engine, the baseline is the variant that the report's own baseline has.
            group.sort_by_key(|profile| {
                let index = position(&profile.engine).unwrap_or_default();
                (
                    self.engines[index].variant != self.engines[0].variant,
                    index,
                )
            });
            group
        });
        let order = |group: &Vec<&Profile>| {
            let row = all
                .benchmarks
                .iter()
                .position(|name| *name == group[0].benchmark);
            (row, position(&group[0].engine), group[0].phase)
        };
        groups.sorted_by_cached_key(order).collect()
    }

    /// Each candidate's profile with its baseline's.
    pub(crate) fn profile_pairs(&self) -> Vec<[&Profile; 2]> {
        let groups = self.profile_groups();
        let pairs = groups
            .iter()
            .flat_map(|group| group[1..].iter().map(|&candidate| [group[0], candidate]));
        pairs.collect()
    }

    /// Lists this many functions of each profile, and of each difference.
    pub(crate) fn describe_profiles(&mut self, top: usize) {
        let pairs = self.profile_pairs().into_iter();
        self.differences = pairs
            .map(|pair| top_difference(pair, self.threshold_percent, top))
            .collect();
        self.profiles = self
            .whole_profiles()
            .map(|profile| Hottest::of(profile, top))
            .collect();
    }
}

/// The `top` functions that differ most between a baseline's profile and a candidate's.
pub fn top_difference(profiles: [&Profile; 2], threshold: Threshold, top: usize) -> Difference {
    let mut difference = Difference::of(profiles, threshold);
    difference.keep_largest(top);
    difference
}

/// A difference in the words that every format shows.
#[derive(Serialize)]
pub(crate) struct DifferenceTables {
    pub(crate) title: String,
    pub(crate) lines: Vec<[String; 7]>,
    pub(crate) size_title: Option<String>,
    pub(crate) size_lines: Vec<[String; 4]>,
}

fn growth(baseline: u64, candidate: u64) -> String {
    let sign = if candidate < baseline { '-' } else { '+' };
    format!("{sign}{}", readable_bytes(baseline.abs_diff(candidate)))
}

impl DifferenceTables {
    pub(crate) const HEADING: [&str; 7] = [
        "CHANGE",
        "BASELINE",
        "CANDIDATE",
        "VERDICT",
        "CODE",
        "ORIGIN",
        "FUNCTION",
    ];
    pub(crate) const NUMBERS: [usize; 4] = [0, 1, 2, 4];
    pub(crate) const SIZE_HEADING: [&str; 4] = ["CHANGE", "BASELINE", "CANDIDATE", "FUNCTION"];

    pub(crate) fn of(difference: &Difference) -> Self {
        let Difference {
            benchmark,
            phase,
            event,
            baseline,
            candidate,
            ..
        } = difference;
        let unit = if *event == Event::CPU_NANOSECONDS {
            "of CPU time"
        } else {
            "instructions"
        };
        let before = readable(difference.baseline_total, event);
        let after = readable(difference.candidate_total, event);
        let lines = difference.functions.iter().map(|row| {
            let sign = if row.difference < 0.0 { '-' } else { '+' };
            let verdict = match (row.baseline, row.candidate) {
                (0.0, _) => "new",
                (_, 0.0) => "gone",
                _ => words::name(row.verdict, event),
            };
            let sizes = row.baseline_bytes.zip(row.candidate_bytes);
            [
                format!("{sign}{}", readable(row.difference.abs(), event)),
                readable(row.baseline, event),
                readable(row.candidate, event),
                verdict.into(),
                sizes.map_or_else(String::new, |(before, after)| growth(before, after)),
                row.function.origin.to_string(),
                row.function.name.clone(),
            ]
        });
        let size_lines = difference.sizes.iter().map(|row| {
            [
                growth(row.baseline_bytes, row.candidate_bytes),
                readable_bytes(row.baseline_bytes),
                readable_bytes(row.candidate_bytes),
                row.name.clone(),
            ]
        });
        let size_title = match [difference.baseline_bytes, difference.candidate_bytes]
            .map(|bytes| bytes.map(readable_bytes))
        {
            [Some(before), Some(after)] => Some(format!(
                "Machine code: {before} on {baseline}, and {after} on {candidate}"
            )),
            [Some(_), None] => Some(words::no_code(candidate)),
            [None, Some(_)] => Some(words::no_code(baseline)),
            [None, None] => None,
        };
        Self {
            title: format!(
                "Profile of {benchmark}, {phase}: {before} {unit} on {baseline}, and {after} on {candidate}"
            ),
            lines: lines.collect(),
            size_title,
            size_lines: size_lines.collect(),
        }
    }
}

pub fn difference_text(difference: &Difference) -> String {
    let mut tables = DifferenceTables::of(difference);
    let names = tables.lines.iter_mut().map(|[.., name]| name);
    for name in names.chain(tables.size_lines.iter_mut().map(|[.., name]| name)) {
        *name = shorten(name, NAME_WIDTH);
    }
    let mut text = columns(&[[tables.title]], &[]);
    text += &table(
        DifferenceTables::HEADING,
        tables.lines,
        &DifferenceTables::NUMBERS,
    );
    text.extend(tables.size_title.map(|title| columns(&[[title]], &[])));
    if !tables.size_lines.is_empty() {
        text += &table(
            DifferenceTables::SIZE_HEADING,
            tables.size_lines,
            &[0, 1, 2],
        );
    }
    text
}
