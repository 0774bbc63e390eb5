//! Profiles and their differences, as text.

use etalon_model::{Event, Profile};
use etalon_profile::Difference;
use etalon_stats::Threshold;
use etalon_support::{columns, table};

use crate::{Report, readable, shorten, words};

/// The other cells leave this much of 100 columns for the name.
const NAME_WIDTH: usize = 50;

impl Report {
    /// The profiles in order of benchmark, and then of engine.
    pub fn whole_profiles(&self) -> impl Iterator<Item = &Profile> {
        self.observations.profiles.values()
    }

    /// Groups the profiles that differ only in their engine.
    pub fn profile_groups(&self) -> Vec<Vec<&Profile>> {
        let mut groups = Vec::<Vec<&Profile>>::new();
        for profile in self.whole_profiles() {
            let is_alike = |group: &&mut Vec<&Profile>| {
                (&group[0].benchmark, group[0].phase, &group[0].event)
                    == (&profile.benchmark, profile.phase, &profile.event)
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.push(profile),
                None => groups.push(vec![profile]),
            }
        }
        groups
    }
}

/// The `top` functions that differ most between a baseline's profile and a candidate's.
pub fn top_difference(profiles: [&Profile; 2], threshold: Threshold, top: usize) -> Difference<'_> {
    let mut difference = Difference::of(profiles, threshold);
    difference.keep_largest(top);
    difference
}

pub fn difference_text(difference: &Difference) -> String {
    let Difference {
        benchmark,
        phase,
        event,
        baseline,
        candidate,
        ..
    } = difference;
    let unit = if **event == Event::CPU_NANOSECONDS {
        "of CPU time"
    } else {
        "instructions"
    };
    let before = readable(difference.baseline_total, event);
    let after = readable(difference.candidate_total, event);
    let title = format!(
        "Profile of {benchmark}, {phase}: {before} {unit} on {baseline}, and {after} on {candidate}"
    );
    let heading = [
        "CHANGE",
        "BASELINE",
        "CANDIDATE",
        "VERDICT",
        "ORIGIN",
        "FUNCTION",
    ];
    let lines = difference.functions.iter().map(|row| {
        let sign = if row.difference < 0.0 { '-' } else { '+' };
        let verdict = match (row.baseline, row.candidate) {
            (0.0, _) => "new",
            (_, 0.0) => "gone",
            _ => words::name(row.verdict, event),
        };
        [
            format!("{sign}{}", readable(row.difference.abs(), event)),
            readable(row.baseline, event),
            readable(row.candidate, event),
            verdict.into(),
            row.function.origin.to_string(),
            shorten(&row.function.name, NAME_WIDTH),
        ]
    });
    columns(&[[title]], &[]) + &table(heading, lines, &[0, 1, 2])
}
